"""The attempt loop without interventions, on tasks without files."""

import asyncio
import threading
from pathlib import Path

import pytest

from selfmend import Command, Function, Judge, Task, UsageError, Verdict, arefine, refine
from selfmend.api import runs
from selfmend.api.launch import Watcher
from tests.support.projects import Replies

SCORED = Task("Name a score.", check=Function(float))
REVIEW = (
    '{{"weaknesses": [], "correctness": {0}, "completeness": {0}, "quality": {0},'
    ' "testability": {0}, "clarity": {0}}}'
)


@pytest.fixture(autouse=True)
def plain_loop(monkeypatch):
    monkeypatch.setenv("SELFMEND_INTERVENTIONS", "false")


def test_a_pass_ends_the_run_with_its_reply():
    result = refine(SCORED, Replies("0.5", "1.0", "0.7"))

    assert (result.status, result.solution, result.score) == ("success", "1.0", 1.0)
    assert [attempt.score for attempt in result.history] == [0.5, 1.0]
    assert result.usage.calls == 2


def test_the_best_attempt_is_delivered_rather_than_the_last():
    result = refine(SCORED, Replies("0.4", "0.8", "0.2"), max_attempts=3)

    assert result.status == "max_iterations_reached"
    assert (result.solution, result.score, result.best_iteration) == ("0.8", 0.8, 2)
    for advice in ("attempt 2, scored 0.80", "max_attempts=N", "split the task"):
        assert advice in result.recommendation


def test_an_agent_that_never_answers_is_blamed_rather_than_the_task():
    result = refine(SCORED, Replies(ValueError("broken")), max_attempts=2)

    assert "agent=SPEC" in result.recommendation
    assert "split the task" not in result.recommendation


def test_two_attempts_without_progress_are_a_plateau():
    result = refine(SCORED, Replies("0.6", "0.5", "0.60", "1.0"))

    assert result.status == "plateau_detected"
    assert result.plateau_details.stuck_at_score == 0.6
    assert result.plateau_details.iterations_without_improvement == 2
    assert result.plateau_details.attempted_approaches == ("0.6", "0.5", "0.60")
    assert result.best_iteration == 1


def test_steady_progress_stops_at_five_attempts():
    result = refine(SCORED, Replies(*(f"0.{n}" for n in range(1, 9))))

    assert (result.status, len(result.history)) == ("max_iterations_reached", 5)


def test_a_repeated_candidate_is_not_checked_again_unless_a_comment_differs():
    seen = []
    task = Task("Write f.", check=Function(lambda code: seen.append(code) or 0.5))

    result = refine(task, Replies("def f():\n    return 1", "def f():  # again\n    return (1)"))

    assert [attempt.kind for attempt in result.history] == ["checked", "checked", "repeat"]
    assert len(seen) == 2


def test_feedback_reaches_the_next_prompt():
    agent = Replies("left", "right")
    check = Function(lambda reply: Verdict(float(reply == "right"), "Go the other way."))

    refine(Task("Which way?", check=check), agent)

    assert ["Go the other way." in prompt for prompt in agent.prompts] == [False, True]


def test_a_failing_agent_costs_an_attempt_and_a_call():
    result = refine(SCORED, Replies(KeyError("oops"), "1"))

    assert [attempt.kind for attempt in result.history] == ["unusable", "checked"]
    assert result.usage.calls == 2


def test_unknown_cost_is_not_zero():
    usage = refine(SCORED, Replies("1")).usage

    assert (usage.cost_usd, usage.input_tokens) == (None, None)


def test_a_cost_limit_is_refused_for_an_agent_of_unknown_price():
    agent = Replies("1")
    with pytest.raises(UsageError, match="--max-cost"):
        refine(SCORED, agent, max_cost=1)
    assert not agent.prompts


def test_a_token_limit_holds_by_estimate_where_an_agent_counts_none():
    result = refine(SCORED, Replies("0.5" + "0" * 400, "1"), max_tokens=100)

    assert (result.status, result.usage.calls, result.score) == ("budget_exhausted", 1, 0.5)
    assert result.recommendation.endswith("max_tokens. The best so far: 0.50 (attempt 1).")


def test_the_time_limit_ends_a_call_and_keeps_the_best_attempt():
    never = threading.Event()
    result = refine(SCORED, Replies("0.5", lambda _: never.wait()), max_time=8)
    never.set()

    assert (result.status, result.solution, result.usage.calls) == ("budget_exhausted", "0.5", 2)
    assert "The best so far: 0.50" in result.recommendation


def test_a_check_that_raises_is_an_evaluation_failure_with_the_best_attempt():
    result = refine(SCORED, Replies("0.5", "many"))

    assert (result.status, result.solution) == ("evaluation_failed", "0.5")
    assert result.error.type == "evaluation_error"
    assert "many" in result.error.message
    assert result.error.suggestion in result.recommendation


def test_a_stuck_agent_hands_over_to_the_next_on_the_ladder():
    cheap, strong = Replies("0.2"), Replies("1")

    assert refine(SCORED, [cheap, strong]).status == "success"
    assert (len(cheap.prompts), len(strong.prompts)) == (3, 1)


def test_an_agent_may_say_that_the_task_cannot_be_done():
    result = refine(SCORED, Replies("0.1", "CANNOT: the requirements contradict each other"))

    assert result.status == "human_needed"
    assert "the requirements contradict each other" in result.recommendation


def test_a_command_finds_the_reply_in_a_file():
    task = Task("Greet.", check=[Command("grep -q hello solution.txt"), Function(str.islower)])

    result = refine(task, Replies("bye", "hello THERE", "hello"))

    assert (result.status, result.best_iteration) == ("success", 3)


def test_a_judge_never_overrides_a_failing_check():
    judge = Replies(REVIEW.format(1))

    result = refine(Task("Name a score.", check=[Function(float), Judge(judge)]), Replies("0.3"))

    assert result.status == "plateau_detected"
    assert not judge.prompts


def test_a_judges_calls_count_against_the_budget():
    judge = Replies(REVIEW.format(0.6), REVIEW.format(0.9))

    result = refine(Task("Write a haiku.", check=Judge(judge)), Replies("one", "two"))

    assert (result.status, result.solution, result.usage.calls) == ("success", "two", 4)


def test_each_attempt_keeps_its_approach_and_the_judges_ratings():
    judge, agent = Replies(REVIEW.format(0.89), REVIEW.format(0.9)), Replies("one", "two")

    first, second = refine(Task("Write a haiku.", check=Judge(judge)), agent).history

    assert [(one.approach, one.passed) for one in (first, second)] == [
        ("one", False),
        ("two", True),
    ]
    ratings = ("correctness", "completeness", "quality", "testability", "clarity")
    assert first.breakdown == dict.fromkeys(ratings, 0.89)
    assert "completeness 0.89" in agent.prompts[1]


async def test_once_the_check_is_repaired_the_same_reply_is_judged_again(tmp_path):
    task = Task("Write a haiku.", check=Judge(f"cmd:cat {tmp_path}/review"))
    broken = await arefine(task, f"cmd:echo one | tee -a {tmp_path}/replies")
    (tmp_path / "review").write_text(REVIEW.format(1))

    resumed = await runs.resume(Path(), broken.run_id, None, {}, Watcher())

    assert (broken.status, resumed.status) == ("evaluation_failed", "success")
    assert (tmp_path / "replies").read_text() == "one\n"


def test_a_judge_that_keeps_failing_leaves_the_unjudged_attempt():
    result = refine(Task("Write a haiku.", check=Judge(Replies("Lovely!"))), Replies("one"))

    assert (result.status, result.solution, result.score) == ("evaluation_failed", "one", None)


def test_experts_are_chosen_by_the_check_and_then_by_votes():
    answers = iter(["wrong", "right A", "right B", "right  B"])
    check = Function(lambda reply: Verdict(float("right" in reply), reply[-1]))

    result = refine(
        Task("Answer.", check=check), lambda _: next(answers), experts=4, max_attempts=1
    )

    assert result.solution.split() == ["right", "B"]
    assert "2 of 4 experts got this behaviour." in result.notes


async def test_experts_work_at_the_same_time():
    all_asked = asyncio.Barrier(3)

    async def agent(_prompt):
        await all_asked.wait()
        return "1"

    result = await arefine(SCORED, agent, experts=3)

    assert sorted(attempt.expert for attempt in result.history) == [1, 2, 3]


@pytest.mark.parametrize(
    ("assessment", "attempts"),
    [('{"complexity": 1}', 1), ('{"complexity": 5}', 3), ('{"complexity": 9}', 9), ("Hmm.", 3)],
)
def test_triage_chooses_the_effort_and_falls_back_to_a_rule(assessment, attempts):
    result = refine(SCORED, Replies(assessment, "0.5"), triage=True)

    assert (len(result.history), result.usage.calls) == (attempts, attempts + 1)


async def test_the_blocking_call_works_inside_a_running_loop():
    assert refine(SCORED, Replies("1")).status == "success"


def test_a_watcher_that_raises_does_not_end_the_run():
    with pytest.warns(RuntimeWarning, match="ZeroDivisionError"):
        result = refine(SCORED, Replies("1"), on_event=lambda _: 1 / 0)

    assert result.status == "success"


def test_an_empty_reply_is_never_scored():
    task = Task("Say something polite.", check=Function(lambda reply: "rude" not in reply))

    result = refine(task, Replies(" \n", "Thanks."))

    assert [attempt.kind for attempt in result.history] == ["unusable", "checked"]
