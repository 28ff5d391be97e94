"""What a step costs: beside the peers, late in a long run, and among many runs."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median

from benchmarks.cost.harnesses import BASELINE, CLEW_8K, CLEW_WHOLE, HARNESSES
from benchmarks.cost.model import ScriptedServer
from benchmarks.cost.report import Target, print_table
from benchmarks.cost.trial import Contender, Trial
from benchmarks.cost.work import RESULTS, Job, Kind

SHORT, LONG, VERY_LONG = 20, 200, 2000
_SPAN = 100  # one step alone would say little: some compact, and some collect garbage
_CROWD, _CROWD_JOB = 100, Job("prose", 5)


def beside_peers(server: ScriptedServer, repeats: int) -> Iterator[Target]:
    with ExitStack() as stack:
        contenders = [stack.enter_context(Contender(name, server)) for name in HARNESSES]
        for kind in RESULTS:
            trials: dict[tuple[str, int], list[Trial]] = defaultdict(list)
            # They take turns, so that a slow spell of the machine falls on all alike.
            for steps in [SHORT, SHORT, SHORT, LONG] * repeats:
                for contender in contenders:
                    trials[contender.name, steps].append(contender.measure(Job(kind, steps)))
            yield from _compare(kind, trials)


def _compare(kind: Kind, trials: dict[tuple[str, int], list[Trial]]) -> Iterator[Target]:
    cpu = {(name, steps): median(t.cpu for t in each) / steps for (name, steps), each in trials.items()}
    stored = {key: median(t.stored for t in each) / 1e6 for key, each in trials.items()}
    traffic = {name: trials[name, LONG][0].traffic for name in HARNESSES}

    def row(name: str) -> list[str]:
        return [
            name,
            *(f"{cpu[name, steps] * 1000:.1f}" for steps in (SHORT, LONG)),
            *(f"{stored[name, steps]:.2f}" if stored[name, steps] else "none" for steps in (SHORT, LONG)),
            f"{traffic[name].sent / 1e6:.1f}",
            f"{traffic[name].prefix_share:.0%}",
        ]

    header = [f"{what}, {steps} steps" for what in ("CPU ms a step", "Store MB") for steps in (SHORT, LONG)]
    header += [f"Sent MB, {LONG} steps", "Repeated prefix"]
    print_table(f"Results that are {kind}", ["", *header], map(row, HARNESSES))
    for name, steps, bound in ((CLEW_8K, SHORT, 0.7), (CLEW_8K, LONG, 0.3)):
        what = f"CPU against create_agent, {steps} steps, {name.removeprefix('clew, ')}, {kind}"
        yield Target(what, cpu[name, steps] / cpu[BASELINE, steps], bound)
    yield Target(f"Store, {LONG} steps, 8k window, {kind}", stored[CLEW_8K, LONG], 2, " MB")
    own, peers = (trials[name, SHORT][0].traffic.fresh for name in (CLEW_WHOLE, BASELINE))
    yield Target(f"Input read afresh against create_agent, {SHORT} steps, no compaction, {kind}", own / peers, 1.15)


def long_run(server: ScriptedServer, repeats: int) -> Iterator[Target]:
    """One run of each kind, however many repeats: it is long enough."""
    rows = []
    for kind in RESULTS:
        with Contender(CLEW_8K, server) as contender:
            trial = contender.measure(Job(kind, VERY_LONG))
        early, late = ((trial.cpu_at[at + _SPAN] - trial.cpu_at[at]) / _SPAN for at in (SHORT - 1, -1 - _SPAN))
        small, large = trial.memory_at[SHORT - 1], trial.memory_at[-1]
        answering = trial.cpu - trial.cpu_at[-1]
        figures = (early * 1000, late * 1000, small / 1e6, large / 1e6, trial.stored / 1e6, answering)
        rows.append([kind, *(f"{figure:.1f}" for figure in figures)])
        yield Target(f"CPU of step {VERY_LONG:,} against step {SHORT}, {kind}", late / early, 1.2)
        yield Target(f"Memory at step {VERY_LONG:,} against step {SHORT}, {kind}", large / small, 1.2)
    header = [f"{what}, step {step:,}" for what in ("CPU ms", "Memory MB") for step in (SHORT, VERY_LONG)]
    print_table(f"A run of {VERY_LONG:,} steps", ["8k window", *header, "Store MB", "CPU s to check the answer"], rows)


def many_at_once(server: ScriptedServer, repeats: int) -> Iterator[Target]:
    with Contender(CLEW_8K, server) as contender:
        alone = contender.measure(_CROWD_JOB, reply_seconds=1)
        crowds = [contender.measure(_CROWD_JOB, _CROWD, reply_seconds=1) for _ in range(repeats)]
    seconds, cpu = median(t.seconds for t in crowds), median(t.cpu for t in crowds)
    rows = [["1", f"{alone.seconds:.1f}", f"{alone.cpu:.1f}"], [str(_CROWD), f"{seconds:.1f}", f"{cpu:.1f}"]]
    print_table(f"Runs of {_CROWD_JOB.steps} steps at once, at 1 s a reply", ["Runs", "Seconds", "CPU s"], rows)
    yield Target(f"Time of {_CROWD} runs at once against one", seconds / alone.seconds, 2)
