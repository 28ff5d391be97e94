"""clew trace: send a stored run to LangSmith."""

from clew.cli.options import Arguments
from clew.cli.reporting import EXIT_CODES, send_traces
from clew.config import load
from clew.errors import ConfigError
from clew.views.tracing.destination import Destination
from clew.views.tracing.session import send_again


def main(args: Arguments) -> int:
    """Send the run as a new trace, with the run's own `[langsmith]` settings under those that are given now."""
    store = args.open_store()
    ledger = store.open(store.find(args.id))
    its_own = {"langsmith": ledger.settings.get("langsmith", {})}
    config = load.validate(load.merge(its_own, load.explicit(args.config)))
    if not any(Destination.of(config.langsmith)[:2]):
        raise ConfigError("clew trace needs a key. Set LANGSMITH_API_KEY.")
    is_whole = send_again(ledger, config)
    send_traces()
    return 0 if is_whole else EXIT_CODES["failed"]
