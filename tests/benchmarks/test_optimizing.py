import pytest

from benchmarks.optimizing import Scenario, by_evidence, naively, simulate

RUNS = 200


@pytest.mark.parametrize("scenario", [Scenario(), Scenario(drift=0.01, outliers=0.1)])
def test_neutral_candidates_rarely_end_as_a_gain_unlike_under_the_naive_rule(scenario):
    assert simulate(by_evidence, scenario, RUNS)[0] <= 0.05 * RUNS
    assert simulate(naively, scenario, RUNS)[0] > 0.8 * RUNS


def test_a_gain_of_twice_the_noise_is_found():
    assert simulate(by_evidence, Scenario(gain=0.1, noise=0.05), RUNS)[0] >= 0.9 * RUNS
