"""The intervals of evaluations: known values, and a short run of the simulation in benchmarks/intervals.py."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clew.evals import statistics

simulation = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "intervals.py")))
TRIALS = 600


def samples(*values):
    return st.lists(st.lists(st.sampled_from(values), min_size=1, max_size=12), min_size=1, max_size=8)


@pytest.mark.parametrize(("right", "interval"), [(0, (0, 0.326)), (5, (0.238, 0.762)), (10, (0.674, 1))])
def test_one_task_has_the_plus_four_interval(right, interval):
    estimate = statistics.rate([[1] * right + [0] * (10 - right)])
    assert estimate.these_tasks == pytest.approx(interval, abs=0.001)
    assert estimate.similar_tasks is None


def test_repeats_say_little_about_other_tasks():
    few, many = (statistics.rate([[1] * repeats] * 3) for repeats in (10, 1000))
    assert few.these_tasks[0] < 0.9 < 0.99 < many.these_tasks[0]
    assert few.similar_tasks == many.similar_tasks
    assert many.similar_tasks[0] < 0.5


def test_a_task_with_more_runs_weighs_no_more():
    assert statistics.rate([[1] * 9, [0]]).value == 0.5


def test_pass_k_is_the_share_of_sets_that_are_all_right():
    assert statistics.pass_k([[1, 1, 1, 0], [1, 1, 0, 0]], 2).value == pytest.approx((3 / 6 + 1 / 6) / 2)


def test_right_answers_bear_the_cost_of_wrong_ones():
    assert statistics.per_right([[100, 300, 200, 200]], [[1, 0, 0, 1]]).value == 400
    assert statistics.per_right([[100]], [[0]]) is None


@given(samples(0, 0.5, 1), samples(-1, 0, 1))
def test_an_interval_holds_its_value_and_is_never_a_point(shares, gains):
    for estimate in (statistics.rate(shares), statistics.difference(gains)):
        low, high = estimate.these_tasks
        lowest, highest = estimate.similar_tasks or (low, high)
        assert lowest <= low <= estimate.value <= high <= highest
        assert low < high


@given(samples(-1, 0, 1))
def test_what_is_within_noise_needs_more_runs_than_it_has(gains):
    gains = [pairs[: min(map(len, gains))] for pairs in gains]
    low, high = statistics.difference(gains).these_tasks
    assert not low <= 0 <= high or statistics.pairs_needed(gains) > sum(map(len, gains))


@pytest.mark.parametrize("chances", [[0.5], [0.95], [0.1, 0.5, 0.9], [0, 1]])
@pytest.mark.parametrize("tasks", [1, 3])
def test_intervals_cover(chances, tasks):
    assert min(simulation.coverage(chances, tasks, 10, TRIALS).values()) > 0.9


@pytest.mark.parametrize(("tasks", "repeats"), [(3, 10), (20, 3)])
def test_false_alarms_are_near_five_percent(tasks, repeats):
    assert 0.02 < 1 - simulation.comparison([(0.5, 0.5)], tasks, repeats, TRIALS)["difference, these"] < 0.075


@pytest.mark.parametrize("tasks", [3, 4, 20])
def test_a_gain_on_some_tasks_is_not_taken_for_one_on_all(tasks):
    assert simulation.comparison([(0, 1), (1, 0)], tasks, 10, TRIALS)["difference, similar"] > 0.925


def test_the_advised_repeats_show_a_real_gain():
    assert 0.75 < simulation.power(0.4, 0.7, 3, TRIALS)[1] < 0.92
