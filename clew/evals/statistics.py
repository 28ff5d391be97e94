"""95% intervals that hold with few tasks and few runs.

A sample is one list of values for each task, and every task weighs the same. Each figure gets two intervals. The one
for *these tasks* takes the runs as the independent draws. The one for *similar tasks* is clustered: it takes the
tasks' means as the draws, so repeats cannot narrow it for ever.

Both are normal intervals after adding a few made-up draws at each end of the scale, as in Agresti and Coull's
interval for a proportion. Those stand for what a small sample may have missed: 10 of 10 is not certainty.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist, fmean, variance

from pydantic import BaseModel

Sample = Sequence[Sequence[float]]
Interval = tuple[float, float]

_Z = NormalDist().inv_cdf(0.975)
_Z_WITH_POWER = _Z + NormalDist().inv_cdf(0.8)
SMALLEST_GAP = 0.05
"""A difference below this is not worth planning runs for."""


class Estimate(BaseModel):
    """A measured value with its two 95% intervals."""

    value: float
    these_tasks: Interval
    """Where the value would end up with endless repeats."""
    similar_tasks: Interval | None
    """Where it would end up with endless tasks like these. None for a single task."""


@dataclass(frozen=True)
class _Draws:
    """Independent values between `lowest` and 1, and how many made-up ones to add at each end."""

    count: float
    mean: float
    mean_square: float
    lowest: int = 0
    padding: float = 2

    def interval(self, z: float = _Z) -> Interval:
        count = self.count + 2 * self.padding
        mean = (self.count * self.mean + self.padding * (self.lowest + 1)) / count
        mean_square = (self.count * self.mean_square + self.padding * (self.lowest**2 + 1)) / count
        margin = z * math.sqrt((mean_square - mean**2) / count)
        return max(self.lowest, mean - margin), min(1, mean + margin)

    def needed(self) -> int:
        """Return how many such draws would tell their mean from zero, four times in five."""
        gap = max(abs(self.mean), SMALLEST_GAP)
        draws = replace(self, count=1, mean=gap, mean_square=self.mean_square + gap - abs(self.mean))
        while draws.interval(_Z_WITH_POWER)[0] <= 0:
            draws = replace(draws, count=draws.count + 1)
        return int(draws.count)


def rate(sample: Sample) -> Estimate:
    """Estimate the mean of values from 0 to 1."""
    mean = fmean(map(fmean, sample))
    # The variance is greatest if each value is 0 or 1, so assume that. Their mean square is then their mean.
    return _estimate(_Draws(_runs(sample), mean, mean), _tasks(sample, lowest=0))


def pass_k(sample: Sample, k: int) -> Estimate:
    """Estimate the chance that k runs of a task are all right. Every task must have k runs or more."""
    chances = [math.comb(int(sum(runs)), k) / math.comb(len(runs), k) for runs in sample]
    # Averaging over all sets of k runs is at least as exact as over those that share no run.
    return rate([[chance] * (len(runs) // k) for chance, runs in zip(chances, sample, strict=True)])


def per_right(spent: Sample, right: Sample) -> Estimate | None:
    """Estimate total spending divided by the right runs. An interval has no upper end while the rate might be zero."""
    share, means = rate(right), [fmean(runs) for runs in spent]
    if not share.value:
        return None
    mean = fmean(means)

    def interval(draws: list[float], shares: Interval) -> Interval:
        # Wrong runs often spend the most, so the two errors are taken to add up.
        factor = _uncertain_by(draws)
        return mean / factor / shares[1], mean * factor / shares[0] if shares[0] else math.inf

    these = interval([value for runs in spent for value in runs], share.these_tasks)
    similar = share.similar_tasks and _hull(these, interval(means, share.similar_tasks))
    return Estimate(value=mean / share.value, these_tasks=these, similar_tasks=similar)


def difference(sample: Sample) -> Estimate:
    """Estimate the mean of paired differences, each from -1 to 1."""
    return _estimate(_pairs(sample), _tasks(sample, lowest=-1))


def pairs_needed(sample: Sample) -> int:
    """Return how many pairs in all would show a difference of the observed size to be real on these tasks."""
    return _pairs(sample).needed()


def tasks_needed(sample: Sample) -> int:
    """Return how many tasks in all would show a difference of the observed size to hold on similar tasks."""
    return _tasks(sample, lowest=-1).needed()


def _uncertain_by(amounts: list[float]) -> float:
    """Return the factor by which a mean of amounts may be off. Spending has a long upper tail and is never negative."""
    count, mean = len(amounts), fmean(amounts)
    if count < 2 or not mean:
        return 1
    student = _Z + (_Z**3 + _Z) / (4 * (count - 1))  # the first term of Fisher's series for t
    return math.exp(student * math.sqrt(variance(amounts) / count) / mean)


def _runs(sample: Sample) -> float:
    """Return the effective number of runs. It is below the real number if some tasks have more runs than others."""
    return len(sample) ** 2 / sum(1 / len(runs) for runs in sample)


def _pairs(sample: Sample) -> _Draws:
    mean_square = fmean(fmean(value**2 for value in pairs) for pairs in sample)
    # With two at each end, false alarms fall far below 5%, and real differences are missed.
    return _Draws(_runs(sample), fmean(map(fmean, sample)), mean_square, lowest=-1, padding=1)


def _tasks(sample: Sample, lowest: int) -> _Draws:
    means = [fmean(runs) for runs in sample]
    return _Draws(len(means), fmean(means), fmean(mean**2 for mean in means), lowest)


def _estimate(runs: _Draws, tasks: _Draws) -> Estimate:
    these = runs.interval()
    similar = _hull(these, tasks.interval()) if tasks.count > 1 else None
    return Estimate(value=runs.mean, these_tasks=these, similar_tasks=similar)


def _hull(first: Interval, second: Interval) -> Interval:
    return min(first[0], second[0]), max(first[1], second[1])
