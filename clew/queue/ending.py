"""Ending a run that no worker will see through."""

from clew.evidence.index import Evidence
from clew.ledger.entries import MAIN, End
from clew.ledger.ledger import Ledger
from clew.nodes.open_writes import open_writes
from clew.plain import clean
from clew.result import Result


def fail(ledger: Ledger, reason: str) -> Result:
    """Record it as failed, with the writes that are left open. It can be resumed."""
    calls = [record for record in ledger.calls.values() if record.turn > ledger.main.began]
    evidence = Evidence([ledger.main.task])
    evidence.update(calls)
    problems, reason = open_writes(calls, ledger, evidence, lambda record: None), clean(reason)
    answer = "\n- ".join((f"The run did not finish: {reason.rstrip('.')}.", *map(str, problems)))
    result = Result(
        run_id=ledger.run_id,
        status="failed",
        reason=reason,
        answer=answer,
        problems=problems,
        pending=ledger.pending,
        usage=ledger.usage.model_copy(),
    )
    ledger.append(MAIN, End(result=result))
    assert ledger.main.result
    return ledger.main.result
