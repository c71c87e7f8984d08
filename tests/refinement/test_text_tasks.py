"""What `refine()` offers for a task without files."""

import json

import pytest

from selfmend import Command, Function, Judge, Task, UsageError, Verdict, refine
from selfmend.core.check import Fault
from selfmend.intervention.diagnosis import by_rules, question
from tests.support.projects import Replies

LONG = Function(lambda reply: Verdict(min(1, len(reply) / 10), "Make it longer."))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_start_is_shown_to_the_agent_and_outlasts_a_worse_reply():
    agent = Replies("no")

    result = refine(Task("Write.", LONG, start="eight ch"), agent, max_attempts=1)

    (prompt,) = agent.prompts
    assert ("eight ch" in prompt, "Make it longer." in prompt) == (True, True)
    assert (result.status, result.solution) == ("max_iterations_reached", "eight ch")


def test_a_start_that_passes_costs_no_call():
    result = refine(Task("Write.", LONG, start="long enough"), Replies("no"))

    assert (result.status, result.solution, result.usage.calls) == ("success", "long enough", 0)


@pytest.mark.parametrize(
    "holdout",
    [
        Function(lambda reply: Verdict(float("y" in reply), "zebra")),
        Command("echo zebra; grep -q y solution.txt"),
    ],
)
def test_a_holdout_must_pass_and_tells_the_agent_nothing(holdout):
    agent = Replies("x" * 5, "x" * 10, "y" * 10)

    result = refine(Task("Write.", LONG, holdout=holdout), agent)

    assert [attempt.score for attempt in result.history] == [0.5, 0.99, 1.0]
    assert "in general" in agent.prompts[-1]
    assert "zebra" not in "".join(agent.prompts)


def test_a_run_that_fails_only_its_holdout_says_so():
    task = Task("Write.", LONG, holdout=Function(lambda _: False))

    result = refine(task, Replies("x" * 10), max_attempts=1)

    assert "passed the check but failed the holdout" in result.recommendation


def test_a_judge_holds_a_reply_to_each_of_the_callers_criteria():
    judge = Replies(*(json.dumps({"tone": tone, "facts": 1}) for tone in (0.8, 1)))
    criteria = {"tone": "It is polite.", "facts": "It promises no refund."}
    agent = Replies("No.", "No, sorry.")

    result = refine(Task("Answer.", Judge(judge, criteria=criteria)), agent)

    assert [attempt.score for attempt in result.history] == [0.8, 1]
    assert "It promises no refund." in judge.prompts[0]
    assert "testability" not in judge.prompts[0]
    assert "It is polite." in agent.prompts[1]


@pytest.mark.parametrize(
    "make",
    [
        lambda: Task("a", LONG, dir=".", start="b"),
        lambda: Task("a", LONG, holdout="pytest"),
        lambda: Judge("local", criteria=[]),
        lambda: Judge("local", criteria={"tone": 1}),
    ],
)
def test_a_wrong_argument_is_refused_at_once(make):
    with pytest.raises(UsageError):
        make()


def test_a_diagnosis_reads_past_the_feedbacks_heading():
    verdict = Verdict(0.5, "2 cases failed:\n- 'a' gave KeyError: 'a'\n- 'b' gave 3, not 4")

    diagnosis = by_rules("Write.", verdict, [])

    assert diagnosis.trouble == "crash"
    assert "3, not 4" in diagnosis.root_cause
    assert "3, not 4" in question("wrong", verdict)


def test_a_diagnosis_and_a_question_name_a_tracebacks_error():
    traceback = 'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 7'
    verdict = Verdict(0.0, faults=(Fault("python a.py", traceback),))

    assert "KeyError: 7" in by_rules("Write.", verdict, []).root_cause
    assert "still fails: KeyError: 7." in question("wrong", verdict)


@pytest.mark.parametrize(
    ("reply", "advice"),
    [("no", "`refine(..., max_attempts=N)`"), ("CANNOT: why?", "in the task's description")],
)
def test_a_recommendation_names_what_a_program_can_do(reply, advice):
    said = refine(Task("Write.", LONG), Replies(reply), max_attempts=1).recommendation

    assert advice in said
    assert "selfmend " not in said
