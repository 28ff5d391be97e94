"""How often evaluations' intervals cover, and comparisons raise a false alarm: `python benchmarks/intervals.py`.

Each world is a set of equally likely kinds of task. A trial draws its tasks from them, so the truth is known both for
the tasks that were drawn and for all. The tests run a few of these settings with fewer trials.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from random import Random
from statistics import fmean

from clew.evals import statistics
from clew.evals.statistics import Estimate

Kinds = list[tuple[float, float]]
"""For each kind of task, the chance of a right run in the cells A and B."""
Rates = dict[str, float]

SIZES = [(1, 10), (3, 10), (3, 30), (20, 3), (20, 10)]
CHANCES = [[0.02], [0.1], [0.3], [0.5], [0.8], [0.95], [0.1, 0.5, 0.9], [0, 1], [0, 0.5, 1], [0, 1, 1, 1, 1]]
SAME: list[Kinds] = [[(chance, chance) for chance in world] for world in CHANCES]
# B gains on some tasks what it loses on others.
TRADES: list[Kinds] = [[(0, 1), (1, 0)], [(0.2, 0.8), (0.8, 0.2)], [(0, 1), (1, 0), (0, 0), (1, 1)]]
GAINS: list[Kinds] = [[(0.4, 0.7)], [(0.05, 0.95)], [(0, 1), (0.5, 0.5), (1, 1)], [(0.1, 0.2), (0.7, 0.9)]]


def runs(random: Random, chance: float, repeats: int) -> list[float]:
    return [float(random.random() < chance) for _ in range(repeats)]


def differences(random: Random, drawn: Kinds, repeats: int) -> list[list[float]]:
    pairs = (zip(runs(random, a, repeats), runs(random, b, repeats), strict=True) for a, b in drawn)
    return [[b - a for a, b in task] for task in pairs]


def covers(name: str, estimate: Estimate, these: float, similar: float) -> Rates:
    truths = {"these": (estimate.these_tasks, these), "similar": (estimate.similar_tasks, similar)}
    return {f"{name}, {key}": ends[0] <= truth <= ends[1] for key, (ends, truth) in truths.items() if ends}


def simulate(trial: Callable[[Random], Rates], trials: int) -> Rates:
    random, hits, counts = Random(1), Counter[str](), Counter[str]()
    for _ in range(trials):
        found = trial(random)
        hits.update(found)
        counts.update(found.keys())
    return {name: hits[name] / counts[name] for name in counts}


def coverage(chances: list[float], tasks: int, repeats: int, trials: int) -> Rates:
    def per_right(of: list[float]) -> float:
        """A wrong run spends three times as much as a right one, on average."""
        return fmean(3 - 2 * chance for chance in of) / fmean(of) if any(of) else math.inf

    def trial(random: Random) -> Rates:
        drawn = random.choices(chances, k=tasks)
        right = [runs(random, chance, repeats) for chance in drawn]
        spent = [[(3 - 2 * hit) * random.expovariate(1) for hit in task] for task in right]
        cubes = [fmean(chance**3 for chance in of) for of in (drawn, chances)]
        found = covers("rate", statistics.rate(right), fmean(drawn), fmean(chances))
        found |= covers("pass^3", statistics.pass_k(right, 3), *cubes)
        if spending := statistics.per_right(spent, right):
            found |= covers("spend per right", spending, per_right(drawn), per_right(chances))
        return found

    return simulate(trial, trials)


def comparison(kinds: Kinds, tasks: int, repeats: int, trials: int) -> Rates:
    """Where the true difference is zero, a miss is a false alarm."""

    def trial(random: Random) -> Rates:
        drawn = random.choices(kinds, k=tasks)
        truths = [fmean(b - a for a, b in of) for of in (drawn, kinds)]
        return covers("difference", statistics.difference(differences(random, drawn, repeats)), *truths)

    return simulate(trial, trials)


def power(a: float, b: float, tasks: int, trials: int) -> tuple[int, float]:
    """The repeats that are advised for a gain, and how often they show it."""
    # One large sample with the shares of wins and losses that these chances give.
    wins, losses = round(1000 * b * (1 - a)), round(1000 * a * (1 - b))
    repeats = math.ceil(statistics.pairs_needed([[1] * wins + [-1] * losses + [0] * (1000 - wins - losses)]) / tasks)

    def trial(random: Random) -> Rates:
        return {"shown": statistics.difference(differences(random, [(a, b)] * tasks, repeats)).these_tasks[0] > 0}

    return repeats, simulate(trial, trials)["shown"]


def shared_luck(share: float, trials: int) -> Rates:
    """Against the intervals' assumption: in that share of the repeats, the seed decides all three tasks alike."""

    def trial(random: Random) -> Rates:
        repeats = [runs(random, 0.5, 1) * 3 if random.random() < share else runs(random, 0.5, 3) for _ in range(10)]
        return covers("rate", statistics.rate(list(zip(*repeats, strict=True))), 0.5, 0.5)

    return simulate(trial, trials)


def _summary(results: Iterable[Rates], title: str, turn: Callable[[float], float] = float) -> None:
    results = list(results)
    for name in dict.fromkeys(name for rates in results for name in rates):
        found = [rates[name] for rates in results if name in rates]
        print(f"{title:14}{name:26} worst {turn(min(found)):6.1%}   mean {turn(fmean(found)):6.1%}", flush=True)


def main(trials: int = 2000) -> None:
    _summary((coverage(world, *size, trials) for world in CHANCES for size in SIZES), "covers")
    _summary((comparison(world, *size, trials) for world in GAINS + TRADES for size in SIZES), "covers")
    _summary((comparison(world, *size, trials) for world in SAME for size in SIZES), "false alarms", lambda x: 1 - x)
    _summary([shared_luck(0.25, trials)], "shared luck")
    for a, b in ((0.4, 0.7), (0.5, 0.6), (0.1, 0.9), (0.8, 0.95)):
        repeats, shown = power(a, b, 3, trials)
        print(f"{a:.0%} against {b:.0%} on 3 tasks: the advised {repeats} repeats show it in {shown:.0%}")


if __name__ == "__main__":
    main()
