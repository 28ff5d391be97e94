"""An expenses service with 300 claims, which gives them only one at a time."""

from random import Random

from clew import ToolError, tool

_dice = Random(1)
_CLAIMS = {
    f"C-{number}": {"team": _dice.choice(["design", "sales", "support"]), "amount": _dice.randint(8, 900)}
    for number in range(4001, 4301)
}


@tool(reads=True)
def list_claims() -> list[str]:
    """List the ids of the open expense claims."""
    return list(_CLAIMS)


@tool(reads=True)
def get_claim(claim_id: str) -> dict[str, object]:
    """Get one claim's team and amount."""
    if claim_id not in _CLAIMS:
        raise ToolError("claim_not_found", hint="Use list_claims to get an id.")
    return _CLAIMS[claim_id]
