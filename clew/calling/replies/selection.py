"""Writing out a constrained answer, in which the model only selects its facts."""

from typing import Any

from clew.plain import to_text

OWN_WORDS = 400
"""How many characters a constrained answer may add to the facts that it selects."""


def assemble(reply: dict[str, Any], choices: list[str]) -> str:
    """A draft from a constrained reply: the model's own words, then, whole, the facts that it began."""
    facts = reply.get("facts")
    heads = filter(None, map(to_text, facts)) if isinstance(facts, list) else ()
    whole = (head if head in choices else next((c for c in choices if c.startswith(head)), head) for head in heads)
    lines = list(dict.fromkeys(whole))
    words = to_text(reply.get("answer") if reply.get("answer") is not None else "").strip()
    if lines and len(words) in range(OWN_WORDS - 20, OWN_WORDS + 1):  # the schema cut them off in mid-sentence
        words = ""
    listed = "\n".join(f"- {line}" for line in lines) if len(lines) > 1 or words else "".join(lines)
    return f"{words}\n\n{listed}".strip()
