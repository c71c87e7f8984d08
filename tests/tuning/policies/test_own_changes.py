"""Changes that the user proposes, late feedback, and models that are listed but untried."""

import time

import pytest

from selfmend import Outcome, RSILoop, UsageError
from selfmend.api import changes
from tests.support.tuning import LIMITED, fails, statuses, work
from tests.support.verbs import InProcess

OLD, NEW = "Name the intent.", "Name the intent.\nUse one word."


def given(loop, field="prompt", tasks=60):
    return {getattr(loop.policy("summarise"), field) for _ in range(tasks)}


def on_trial(loop, world, tasks=120, **start):
    """Proposes the new prompt, and returns the outcomes of its arm."""
    loop.policy("summarise", prompt=OLD, **start)
    loop.propose("summarise", prompt=NEW)
    work(loop, tasks, lambda policy: world(policy.prompt == NEW))
    loop.run_cycle()
    return [one for one in loop.observer.load_outcomes() if one.arm == "new"]


@pytest.mark.parametrize(
    ("world", "finding", "kept"),
    [
        (lambda new: {"success": new}, "more tasks passed", NEW),
        (lambda new: {"quality": 5 if new else 3}, "quality rose", NEW),
        (lambda new: {"cost_usd": 1 if new else 2}, "it cost less", NEW),
        (lambda new: {"duration_ms": 1 if new else 2}, "it took less time", NEW),
        (lambda new: {"success": not new}, "fewer tasks passed", OLD),
        (lambda new: {"quality": 1 if new else 5, "cost_usd": not new}, "quality fell", OLD),
    ],
)
def test_a_users_prompt_is_kept_only_if_it_proves_better(loop, world, finding, kept):
    on_trial(loop, world, tasks=450)

    assert finding in loop.fixes()[0].result
    assert given(loop) == given(RSILoop(loop.config)) == {kept}


def test_proposing_again_adds_nothing_and_another_value_takes_its_place(loop):
    on_trial(loop, lambda new: {"success": new})
    first = loop.fixes()[0]
    assert loop.propose("summarise", prompt=NEW).id == first.id

    ids = [loop.propose("summarise", timeout=seconds).id for seconds in (60, "1m", 90)]

    assert ids[0] == ids[1] != ids[2]
    assert given(loop, "timeout") == {30, 90}


def test_a_proposal_may_come_before_the_starting_values(loop):
    loop.propose("summarise", prompt=NEW, model="b")

    policies = [loop.policy("summarise", prompt=OLD, models=["a", "b"]) for _ in range(40)]
    loop.run_cycle()

    assert {(one.prompt, *one.ladder) for one in policies} == {(OLD, "a", "b"), (NEW, "b", "a")}
    assert statuses(loop) == ["applied"]


def test_a_users_model_goes_first_even_in_a_fixed_order(loop):
    loop.policy("summarise", models=["a", "b"], routing="fixed")

    loop.propose("summarise", model="c")

    assert given(loop, "ladder") == {("a", "b"), ("c", "a", "b")}


@pytest.mark.parametrize(
    ("wrong", "complaint"),
    [
        ({}, "Name what to try"),
        ({"timeout": 30}, "nothing to try"),
        ({"timeout": "soon"}, "timeout cannot be"),
        ({"model": " "}, "model cannot be"),
        ({"prompt": "x" * 100_001}, "at most 100000"),
        ({"prompt": "Use hunter2hunter2."}, "holds a secret"),
    ],
)
def test_a_wrong_proposal_is_refused_and_stores_nothing(loop, monkeypatch, wrong, complaint):
    monkeypatch.setenv("SERVICE_TOKEN", "hunter2hunter2")

    with pytest.raises(UsageError, match=complaint):
        loop.propose("summarise", **wrong)

    assert loop.fixes() == []


def test_the_command_proposes_a_prompt_from_a_file(project):
    (project / "prompt.txt").write_text(f"{NEW}\n", encoding="utf-16")
    selfmend = InProcess(project)

    change = selfmend.json("propose", "intent", "--prompt-file", "prompt.txt", "--timeout", "1m")

    assert change["status"] == "applied"
    assert "+prompt = Name the intent.\n+Use one word.\n" in change["diff"]
    assert change["id"] in selfmend("policy").stdout


def test_feedback_amends_the_outcome_and_the_analysis(loop):
    before = loop.observer.record_simple("summarise", quality=5, cost_usd=0.1)

    after = loop.observer.feedback(before.id, success=False, notes="Wrong total.")

    assert (after.success, after.quality, after.issues) == (False, 2, ["wrong_output"])
    assert (after.timestamp, after.cost_usd) == (before.timestamp, 0.1)
    assert (loop.observer.load_outcomes(), loop.health_score()) == ([after], 0)
    assert loop.observer.feedback(before.id, success=True, quality=4).issues == []
    assert (loop.health_score(), loop.patterns()) == (0.8, [])


@pytest.mark.parametrize(
    ("id_", "news", "complaint"),
    [("b", {"quality": 1}, "no outcome 'b'"), ("a", {}, "needs"), ("a", {"quality": 9}, "1 to 5")],
)
def test_wrong_feedback_is_an_error(loop, id_, news, complaint):
    loop.observer.record(Outcome(id="a"))

    with pytest.raises(UsageError, match=complaint):
        loop.observer.feedback(id_, **news)


@pytest.mark.parametrize(
    ("won", "amended", "status", "prompts"),
    [
        (True, 1, "verified", {NEW}),
        (True, None, "applied", {OLD, NEW}),
        (False, None, "applied", {OLD, NEW}),
    ],
)
def test_a_verdict_that_feedback_overturns_is_reopened(loop, won, amended, status, prompts):
    outcomes = on_trial(loop, lambda new: {"success": new == won}, tasks=80)
    assert statuses(loop)[0] == ("verified" if won else "rolled_back")

    for outcome in outcomes[:amended]:
        loop.observer.feedback(outcome.id, success=not won)
    loop.run_cycle()

    assert (statuses(loop)[0], given(loop)) == (status, prompts)
    assert loop.fixes()[0].result.startswith("Reopened") == (status == "applied")


def test_feedback_never_brings_back_what_the_user_took_back(loop):
    outcomes = on_trial(loop, lambda new: {"success": new})
    loop.observer.feedback(outcomes[0].id, quality=5)
    changes.rollback(loop.config.data_dir, loop.fixes()[0].id)

    loop.observer.feedback(outcomes[1].id, quality=5)
    loop.run_cycle()

    assert (statuses(loop)[0], given(loop)) == ("rolled_back", {OLD})


def test_an_outcome_counts_only_once_its_wait_for_feedback_is_over(loop, monkeypatch):
    on_trial(loop, lambda new: {"success": new}, feedback_wait="1h")
    assert "1h for feedback" in loop.fixes()[0].result

    later = time.time() + 3_601
    monkeypatch.setattr(time, "time", lambda: later)
    loop.run_cycle()

    assert statuses(loop)[0] == "verified"


def priced(quality):
    def world(policy):
        small = policy.model == "small"
        return {"quality": quality if small else 5, "cost_usd": 0.001 if small else 0.01}

    return world


@pytest.mark.parametrize(("quality", "first"), [(5, "small"), (3, "big")])
def test_a_listed_model_is_tried_and_takes_over_if_as_good_and_cheaper(loop, quality, first):
    loop.policy("summarise", models=["big", "small"])
    work(loop, 10, priced(quality))
    loop.run_cycle()
    assert 50 < [loop.policy("summarise").model for _ in range(400)].count("small") < 150

    for _ in range(4):
        work(loop, 250, priced(quality))
        loop.run_cycle()

    assert (len(loop.fixes()), given(loop, "model")) == (1, {first})


def test_an_order_that_the_user_fixed_is_kept(loop):
    loop.policy("summarise", models=["big", "small"], routing="fixed")
    work(loop, 20, priced(5))
    work(loop, 5, fails("wrong answer"))
    work(loop, 5, fails(LIMITED))

    loop.run_cycle()

    assert given(loop, "ladder") == {("big", "small")}
    assert not any("routing" in str(fix.changes) for fix in loop.fixes())
