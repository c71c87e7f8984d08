import random
import tomllib
from dataclasses import replace

from selfmend.bench.comparison import Ladder, best_ladder, comparisons, record_of, results_of
from selfmend.bench.trials import Trial
from selfmend.core.usage import Usage

OUTCOMES = {"+": "solved", "-": "failed", "?": "held", " ": "void"}
BLANK = Trial("", "", "", "void", "success", "", 1, 0, (), Usage(), 1, None)


def results(**agents):
    """Each agent's outcomes by task, what a task costs it, and how long one takes."""
    trials = [
        replace(BLANK, commit=str(task), agent=name, outcome=OUTCOMES[mark], **spend)
        for name, (marks, cost, seconds) in agents.items()
        for spend in [{"usage": Usage(1, cost_usd=cost), "seconds": seconds}]
        for task, mark in enumerate(marks)
    ]
    return results_of(list(agents), trials)


def test_a_held_pass_is_no_solution_and_a_void_run_no_loss():
    record = record_of("a", results(a=("++?- ", 0.5, 3)))
    assert (record.solved, record.held, record.tasks, record.cost_per_solved) == (2, 1, 4, 1)
    assert [round(end, 2) for end in record.interval] == [0.15, 0.85]


def test_a_proof_takes_eight_tasks_that_only_one_solves():
    for wins, proven in ((7, False), (8, True)):
        (pair,) = comparisons(
            results(a=("-" * 9 + " ", 1, 1), b=("-" * (9 - wins) + "+" * 9, 1, 1))
        )
        assert (pair.first, pair.tasks, pair.only_first, pair.proven) == ("b", 9, wins, proven)


def test_equal_agents_are_seldom_told_apart_however_many_they_are():
    chance = random.Random(0)

    def errs():
        equal = {name: (chance.choices("+-", k=60), 1, 1) for name in "abcd"}
        return any(pair.proven for pair in comparisons(results(**equal)))

    assert sum(errs() for _ in range(100)) <= 5


def test_the_ladder_solves_the_most_at_the_least_cost():
    found = results(dear=("++++-", 10, 1), cheap=("++---", 1, 9), idle=("-----", 0.1, 1))
    assert best_ladder(found) == Ladder(("cheap", "dear"), 5, 4, 35, 48)


def test_without_every_price_the_ladder_is_the_quickest():
    assert best_ladder(results(slow=("++", 0, 9), quick=("++", None, 1))).agents == ("quick",)
    assert best_ladder(results(a=("--", 1, 1))) is None


def test_any_spec_survives_as_toml():
    spec = "cmd:sh -c \"a\\b\" 'é😀'\n\x7f"
    assert tomllib.loads(Ladder((spec,), 1, 1, None, 1).toml) == {"agent": [spec]}
