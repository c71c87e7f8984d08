import random

import pytest

from selfmend import PairedTest, UsageError
from selfmend.core.paired import alpha_for


def share_of(verdict, old, new, pairs, runs=400):
    chance = random.Random(1).random
    tests = [PairedTest(alpha=0.05) for _ in range(runs)]
    for test in tests:
        while test.verdict == "undecided" and test.pairs < pairs:
            test.add(old=chance() < old, new=chance() < new)
    return sum(test.verdict == verdict for test in tests) / runs


def test_reading_it_after_every_pair_promotes_few_neutral_changes():
    assert share_of("better", 0.5, 0.5, pairs=300) <= 0.05


def test_it_finds_a_real_gain_and_a_real_loss():
    assert share_of("better", 0.5, 0.7, pairs=200) >= 0.9
    assert share_of("worse", 0.7, 0.5, pairs=200) >= 0.9


def test_ties_are_no_evidence():
    test = PairedTest()
    for _ in range(1_000):
        test.add(old=1, new=1)

    assert (test.verdict, test.pairs) == ("undecided", 1_000)


def test_a_decision_is_final():
    test = PairedTest()
    for old in [0] * 20 + [1] * 2_000:
        test.add(old=old, new=1 - old)

    assert test.verdict == "better"


@pytest.mark.parametrize("score", [-0.1, 2, float("nan"), "1", None])
def test_a_score_outside_the_range_is_refused_and_not_counted(score):
    test = PairedTest()

    with pytest.raises(UsageError, match="new must be a score from 0 to 1"):
        test.add(old=0, new=score)
    assert test.pairs == 0


@pytest.mark.parametrize("alpha", [0, 1, float("nan"), "0.05"])
def test_alpha_must_be_a_probability(alpha):
    with pytest.raises(UsageError, match="alpha"):
        PairedTest(alpha)


def test_any_number_of_fruitless_tests_share_one_alpha():
    assert 0.049 < sum(alpha_for(0.05, earlier, 0) for earlier in range(10_000)) <= 0.05
