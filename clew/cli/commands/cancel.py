"""clew cancel: stop runs, wherever they are at work."""

from clew.cli.options import Arguments
from clew.cli.reporting import say
from clew.errors import RunError
from clew.graph.cancelling import cancel
from clew.queue.client import Queue
from clew.queue.submitted import queued_settings


def main(args: Arguments) -> None:
    """Cancel each named run, and say how it ended."""
    store, mistakes = args.open_store(), []
    for name in args.ids:
        try:
            ledger = store.open(run_id := store.find(name, strict=True))
            if queued_settings(ledger) is None:
                cancel(store, run_id, may_wait=True)
                result = store.open(run_id).main.result
            else:
                result = Queue(args.config).cancel(run_id)
        except RunError as error:  # one wrong id must not keep the other runs from being cancelled
            mistakes.append(str(error))
            continue
        is_cancelled = result and result.reason == "cancelled"
        ended = f"had ended, as {result.status}" if result else "was not at work"
        print(f"Cancelled {run_id}." if is_cancelled else f"{run_id} {ended}.")
        for problem in result.problems if result and is_cancelled else ():
            say(problem.message, "yellow")
    if mistakes:
        raise RunError("\n".join(mistakes))
