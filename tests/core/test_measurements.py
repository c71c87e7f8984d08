import math
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.core.measurements import LARGEST, Proof, is_better, noise_of, summarise


def decided(pairs, noise, *, maximize=False, proof=None):
    """The decision, and how many of the pairs it took."""
    for count in range(1, len(pairs) + 1):
        better = is_better(pairs[:count], noise, maximize=maximize, proof=proof)
        if better is not None:
            return better, count
    return None, len(pairs)


def noisy(old, new, seed, count=40):
    random = Random(seed)
    return [(random.gauss(old, 1), random.gauss(new, 1)) for _ in range(count)]


@pytest.mark.parametrize(("old", "new"), [(100, 99), (1, 0), (0, -1), (-5, -6), (3, -3)])
def test_a_number_without_noise_takes_few_runs_whatever_its_sign(old, new):
    assert noise_of([old] * 3) == 0
    assert decided([(old, new)] * 9, 0) == (True, 2)
    assert decided([(old, new)] * 9, 0, maximize=True) == (False, 1)
    assert decided([(old, old)] * 9, 0) == (False, 1)
    assert decided([(old, new)] * 9, 0, proof=Proof()) == (True, 3)


def test_a_clear_loser_is_dropped_after_two_pairs():
    assert decided(noisy(20, 30, seed=0), 1) == (False, 2)


def test_a_coarse_timer_that_seemed_steady_gets_the_whole_test():
    pairs = [(2, 1), (2, 1), (1, 2), (1, 1), (1, 1)] * 4

    assert decided(pairs, 0, proof=Proof()) == (False, 20)


def test_each_further_final_test_of_a_job_is_stricter():
    def false_gains(earlier):
        proof = Proof(earlier)
        return sum(decided(noisy(20, 20, seed, 70), 1, proof=proof)[0] for seed in range(300))

    assert false_gains(2) < false_gains(0) <= 0.05 * 300


@pytest.mark.parametrize(("old", "new"), [(20, 18), (-20, -22)])
def test_the_interval_holds_the_true_ratio_95_times_in_100(old, new):
    runs = (noisy(old, new, seed, 60) for seed in range(300))
    found = [summarise(pairs[: decided(pairs, 1, proof=Proof())[1]]) for pairs in runs]

    assert 0.92 <= sum(one.low <= new / old <= one.high for one in found) / 300 < 0.99


def test_nothing_has_a_ratio_to_zero():
    found = summarise([(0, -4)] * 3)

    assert (found.before, found.after, found.low, found.high) == (0, -4, None, None)


@given(st.lists(st.tuples(*[st.floats(-LARGEST, LARGEST)] * 2), min_size=1, max_size=9))
def test_a_summary_of_any_values_is_finite(pairs):
    found = summarise(pairs)

    assert all(math.isfinite(one or 0) for one in (found.after, found.low, found.high))
