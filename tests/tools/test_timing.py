"""The timing rules, on a clock that the test moves."""

import itertools

import pytest

from tools.timing import measure


def timed(durations, budget):
    now, numbered = [0.0], enumerate(durations)

    def call():
        index, seconds = next(numbered)
        now[0] += seconds
        return index

    return measure(call, budget, lambda: now[0])


def test_the_median_leaves_out_compilation_and_outliers():
    timing = timed(itertools.chain([2.0], itertools.cycle([30e-6] * 9 + [300e-6])), 0.08)
    assert timing.seconds == pytest.approx(30e-6)
    assert timing.first_seconds == 2.0
    assert timing.repeats > 1000


@pytest.mark.parametrize(("seconds", "repeats"), [(0.06, 3), (0.3, 2), (4.0, 1)])
def test_slow_calls_are_repeated_less(seconds, repeats):
    assert timed(itertools.repeat(seconds), 0.1).repeats == repeats


def test_the_result_is_that_of_the_last_timed_call():
    assert timed(itertools.repeat(0.125), 0.1).result == 3
