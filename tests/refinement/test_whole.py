"""What is used arrives whole, or the run stops and names the limit."""

import pytest

from selfmend import Function, Judge, Retry, Task, refine
from selfmend.core import defaults
from selfmend.refinement import interventions
from tests.support.candidates import review
from tests.support.projects import Replies

NEVER = Function(lambda _: False)


@pytest.fixture(autouse=True)
def in_project(project, monkeypatch):
    monkeypatch.chdir(project)


def rules(count):
    return " ".join(f"Rule {n} always holds." for n in range(count))


def test_a_task_too_long_for_the_agent_is_refused_before_any_call():
    agent = Replies("yes")

    result = refine(Task(rules(9_000), check=NEVER), agent, triage=True)

    assert (result.status, agent.prompts) == ("failed", [])
    assert "a context of 32,000" in result.recommendation


def test_a_task_too_long_for_one_agent_goes_to_the_next(scripted):
    task, larger = rules(5_000), scripted("echo yes")

    result = refine(Task(task, check=Function(bool)), [Replies("no"), larger.spec])

    assert (result.status, larger.prompts) == ("success", [task])


def test_a_task_too_long_for_its_judge_is_refused_before_any_call(scripted):
    agent = scripted("echo yes")

    result = refine(Task(rules(6_000), check=Judge(Replies(review(1)))), agent.spec)

    assert (result.status, agent.prompts) == ("evaluation_failed", [])
    assert "32,000 tokens" in result.recommendation


def test_every_prompt_holds_the_whole_task_however_stuck_the_agent_is():
    task = f"{rules(300)} Never try to reach the server. Ideally, be brief. {rules(300)}"
    agent = Replies(lambda _: f"Guess {len(agent.prompts)}")

    result = refine(Task(task, check=NEVER), agent, triage=True, seed=1, max_attempts=20)

    assert len({attempt.technique for attempt in result.history}) > 4
    assert all(task in prompt for prompt in agent.prompts)


def test_a_techniques_own_wording_follows_the_users(monkeypatch):
    class Reword:
        name = "reword"

        def suitability(self, situation):
            return 1

        async def apply(self, situation):
            return Retry(task="Say yes.")

    monkeypatch.setattr(interventions, "techniques", lambda: {"reword": Reword()})
    agent = Replies(lambda prompt: "yes" if "Say yes." in prompt else "no")

    result = refine(Task("Agree. Be civil.", check=Function("yes".__eq__)), agent)

    assert result.status == "success"
    assert all("Agree. Be civil." in prompt for prompt in agent.prompts)


def test_a_check_is_given_all_of_a_long_diff(project, scripted):
    seen = []
    check = Function(lambda diff: seen.append(diff) or True)

    refine(Task("List them.", check=check, dir=project), scripted("seq 50000 > list.txt").spec)

    assert seen[-1].count("\n+") == 50_001


def test_a_reply_too_long_to_keep_is_not_used(scripted):
    agent = scripted("head -c 3000000 /dev/zero | tr '\\0' x")

    result = refine(Task("Say it.", check=Function(bool)), agent.spec, max_attempts=1)

    assert [attempt.kind for attempt in result.history] == ["unusable"]


@pytest.mark.parametrize(
    ("limits", "status"), [({}, "budget_exhausted"), ({"max_tokens": 10**6}, "success")]
)
def test_an_agent_of_unknown_price_has_a_ceiling_in_tokens(monkeypatch, limits, status):
    monkeypatch.setattr(defaults, "UNPRICED_TOKENS", 1_000)
    agent = Replies("no " * 2_000, "yes")

    result = refine(Task("Agree.", check=Function("yes".__eq__)), agent, **limits)

    assert result.status == status
    assert ("max_tokens" in result.recommendation) == (not limits)
