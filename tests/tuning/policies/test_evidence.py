import random

import pytest

from selfmend.tuning.policies.history import ModelRecord, route
from selfmend.tuning.policies.trials import neighbours, weigh
from selfmend.tuning.policies.tweaks import Sample, TrialDetails, Tweak


def verdict(samples, goal="success"):
    details = TrialDetails(Tweak(), "retry_logic", "p", goal=goal, alpha=0.05)
    return weigh(neighbours(samples), details).verdict


def arms(count, seed=0):
    return random.Random(seed).choices(["old", "new"], k=count)


def test_an_outage_that_ends_does_not_pass_for_a_fix():
    for seed in range(50):
        tasks = [Sample(arm, number > 300) for number, arm in enumerate(arms(600, seed))]

        assert verdict(tasks) == "undecided"


def test_reusing_one_policy_for_many_tasks_is_no_evidence():
    assert verdict([Sample("old", False)] * 500 + [Sample("new", True)] * 500) == "undecided"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ((1.0, 0.8), (1.0, 0.2), "better"),
        ((1.0, 0.8), (0.6, 0.2), "worse"),
        ((1.0, 0.2), (1.0, 0.8), "worse"),
        ((1.0, 0.5), (1.0, 0.5), "undecided"),
        ((1.0, None), (1.0, None), "undecided"),
    ],
)
def test_a_saving_counts_only_at_no_loss_of_success(old, new, expected):
    chance, sides = random.Random(1).random, {"old": old, "new": new}
    tasks = [Sample(arm, chance() < sides[arm][0], sides[arm][1]) for arm in arms(900)]

    assert verdict(tasks, "cost") == expected


RECORDS = {"strong": ModelRecord(200, 180, 1.0), "cheap": ModelRecord(200, 100, 0.1)}


@pytest.mark.parametrize(
    ("routing", "first"), [("fixed", "cheap"), ("success", "strong"), ("cost", "cheap")]
)
def test_the_router_puts_first_what_serves_its_aim(routing, first):
    assert route(["cheap", "strong"], RECORDS, routing, random.Random(0))[0] == first


@pytest.mark.parametrize("routing", ["success", "cost"])
def test_the_router_tries_a_newcomer_and_never_adds_or_drops_a_model(routing):
    chance = random.Random(0)
    ladders = {route(["cheap", "new"], RECORDS, routing, chance) for _ in range(50)}

    assert ("new", "cheap") in ladders
    assert ladders <= {("cheap", "new"), ("new", "cheap")}
