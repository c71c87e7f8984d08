import random

import pytest

from selfmend import Outcome
from selfmend.core.policy import Policy
from selfmend.tuning.policies.evidence import neighbours, weigh
from selfmend.tuning.policies.history import History, ModelRecord, route
from selfmend.tuning.policies.tweaks import Sample


def verdict(samples, goal="success"):
    return weigh(neighbours(samples), goal, 0.05).verdict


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
    tasks = [Sample(arm, chance() < sides[arm][0], 3, sides[arm][1]) for arm in arms(900)]

    assert verdict(tasks, "cost") == expected


@pytest.mark.parametrize("goal", ["success", "cost", "time", "any"])
@pytest.mark.parametrize("ratings", [[1], [4], [3, 5, 5]])
def test_no_gain_is_verified_while_quality_falls(goal, ratings):
    chance = random.Random(2)
    tasks = [
        Sample(arm, True, chance.choice(ratings), 0.1, 10)
        if arm == "new"
        else Sample(arm, chance.random() < 0.7, 5, 1.0, 100)
        for arm in arms(900)
    ]

    assert verdict(tasks, goal) == "worse"


def test_a_change_that_may_win_on_anything_is_seldom_verified_by_chance():
    def neutral(seed):
        chance = random.Random(seed)
        return [
            Sample(arm, chance.random() < 0.9, chance.randint(3, 5), chance.random(), number)
            for number, arm in enumerate(arms(450, -seed - 1))
        ]

    assert sum(verdict(neutral(seed), "any") == "better" for seed in range(100)) <= 5


def test_the_evidence_gives_every_figure_of_both_arms():
    old, new = Sample("old", True, 5, 0.01, 1_250), Sample("new", True, 1, 0.0005, None)

    evidence = weigh([([old], [new])] * 50, "cost", 0.05)

    assert evidence.finding == "quality fell"
    assert evidence.figures == (
        "With it, 7 of 7 tasks passed, quality 1.00, cost $0.000500, time unknown; "
        "without it, 7 of 7 tasks passed, quality 5.00, cost $0.0100, time 1.25 s "
        "(means for a task)."
    )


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


@pytest.mark.parametrize(("cheap", "share"), [((4, 5), (0.7, 1)), ((3, 4, 5), (0, 0.01))])
def test_the_router_keeps_tasks_from_a_cheaper_model_whose_answers_are_worse(cheap, share):
    """Its trial may have ended before it began to favour that model."""
    recent = [Outcome(model="strong", quality=4 + n % 2, cost_usd=1) for n in range(300)]
    recent += [Outcome(model="cheap", quality=q, cost_usd=0.1) for q in cheap * 50]
    chance = random.Random(0)
    for listed in (("strong", "cheap"), ()):
        history = History(Policy("summarise", ladder=listed, routing="cost"), (), recent)
        firsts = [history.assign(chance).model for _ in range(200)]
        assert share[0] <= firsts.count("cheap") / 200 <= share[1]
