from dataclasses import dataclass, field

import pytest
from pydantic import TypeAdapter

from selfmend.checks.combined import AllOf, as_check, members
from selfmend.checks.judge import Judge
from selfmend.core.check import CheckTraits, Fault, Verdict
from selfmend.core.errors import UsageError
from tests.support.candidates import Replies, candidate, review


@dataclass
class Fixed:
    verdict: Verdict
    label: str = "fixed"
    baselines: list = field(default_factory=list)
    traits = CheckTraits()

    async def evaluate(self, candidate):
        self.baselines.append(candidate.baseline)
        return self.verdict


def passing(score=1.0):
    return Fixed(Verdict(score, passed=True))


async def outcome(*checks, ask=None):
    return await AllOf(checks).evaluate(candidate(ask=ask))


async def test_a_judge_is_asked_only_once_the_others_pass():
    ask = Replies(review(1))
    assert not (await outcome(Judge("local"), Fixed(Verdict(0.9)), ask=ask)).passed
    assert ask.requests == []
    assert (await outcome(Judge("local"), passing(), ask=ask)).passed


async def test_no_partial_credit_makes_up_for_a_failed_check():
    nearly = await outcome(Fixed(Verdict(1.0)), Fixed(Verdict(1.0)), Judge("local"))
    one = await outcome(passing(0.5), Fixed(Verdict(0.0)), Judge("local"))
    both = await outcome(passing(0.5), passing(), Judge("local"), ask=Replies(review(0)))
    assert 0 < nearly.score < one.score < both.score < 1


async def test_each_member_gets_its_own_part_of_a_stored_baseline():
    first, second = Fixed(Verdict(0.1, tests={"a": "failed"})), passing()
    check, adapter = AllOf((first, AllOf((second,)))), TypeAdapter(Verdict)
    stored = adapter.dump_json(await check.evaluate(candidate("")))
    await check.evaluate(candidate(baseline=adapter.validate_json(stored)))
    assert (first.baselines, second.baselines) == ([None, first.verdict], [None, second.verdict])


async def test_results_are_merged_and_a_failure_is_never_hidden():
    fault = Fault("a", "got 1")
    failed = Verdict(0, "a failed", tests={"a": "failed"}, faults=(fault,), notes=("n",))
    passed = Verdict(1, "fine", passed=True, tests={"a": "passed", "b": "passed"}, notes=("n",))
    verdict = await outcome(Fixed(failed, "unit"), Fixed(passed, "slow"))
    assert verdict.tests == {"a": "failed", "b": "passed"}
    assert (verdict.feedback, verdict.breakdown) == ("unit: a failed", {"unit": 0, "slow": 1})
    assert (verdict.faults, verdict.notes) == ((fault,), ("n",))


def test_lists_become_one_check_with_judges_last():
    judge, check = Judge("local"), passing()
    assert as_check([check]) is check
    assert members(as_check([judge, [check, check]])) == (check, check, judge)


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ("pytest", r"Command\('pytest'\)"),
        ([len], r"Function\(len\)"),
        (Judge, r"Judge\(\.\.\.\)"),
        ([], "empty"),
        (None, "not a check"),
    ],
)
def test_something_that_is_not_a_check_gets_advice(given, advice):
    with pytest.raises(UsageError, match=advice):
        as_check(given)
