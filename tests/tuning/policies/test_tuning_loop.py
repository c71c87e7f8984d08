import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from selfmend import Config, RSILoop, UsageError
from selfmend.api import changes
from selfmend.tuning.outcomes.observer import store_of
from selfmend.tuning.policies import trials
from selfmend.tuning.policies.fixer import Fixer
from tests.support.tuning import LIMITED, fails, needs_retries, statuses, work

WRONG = "wrong answer: the total is off"


def verified(loop, world):
    work(loop, 5, world)
    loop.run_cycle()
    work(loop, 100, world)
    loop.run_cycle()


def test_a_change_is_applied_to_half_the_tasks_until_it_is_verified(loop):
    work(loop, 5, needs_retries(2))
    loop.run_cycle()
    (fix,) = loop.fixes()
    given = {(p.trial, p.arm, p.retries, p.version) for p in map(loop.policy, ["summarise"] * 50)}
    assert (fix.status, given) == ("applied", {(fix.id, "old", 0, 0), (fix.id, "new", 2, 1)})
    before = loop.health_score()

    work(loop, 100, needs_retries(2))
    loop.run_cycle()

    policy = loop.policy("summarise")
    assert statuses(loop) == ["verified"]
    assert (policy.retries, policy.version, policy.trial) == (2, 1, None)
    assert loop.health_score() > before
    assert loop.policy("translate").retries == 0


def test_a_harmful_change_is_rolled_back_and_not_tried_again(loop):
    def patience_is_punished(policy):
        return fails("timed out")(policy) if policy.retries else {}

    work(loop, 5, fails("Connection refused"))
    for _ in range(3):
        loop.run_cycle()
        work(loop, 100, patience_is_punished)
        work(loop, 5, fails("Connection refused"))

    assert statuses(loop) == ["rolled_back"]
    assert {loop.policy("summarise").retries for _ in range(20)} == {0}


@pytest.mark.parametrize(("bound", "value"), [("MAX_PAIRS", 20), ("MAX_TRIAL_DAYS", 0)])
def test_a_change_that_does_nothing_is_withdrawn_at_a_bound(loop, monkeypatch, bound, value):
    monkeypatch.setattr(trials, bound, value)

    verified(loop, fails(LIMITED))

    (change,) = changes.listed(loop.config.data_dir)
    assert (change.status, change.evidence["verdict"]) == ("rolled_back", "undecided")


def test_each_fruitless_trial_raises_the_bar_for_the_next(loop, monkeypatch):
    monkeypatch.setattr(trials, "MAX_PAIRS", 20)
    verified(loop, fails(LIMITED))
    work(loop, 5, fails(LIMITED))
    loop.run_cycle()

    second, first = changes.listed(loop.config.data_dir)
    assert second.diff != first.diff
    assert second.details["alpha"] < first.details["alpha"] < 0.05


def test_cycles_at_once_or_in_turn_make_one_proposal_for_a_pattern(loop):
    for error in (LIMITED, "Connection refused", WRONG, "401 Unauthorized"):
        work(loop, 3, fails(error))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: RSILoop(loop.config).run_cycle(), range(6)))

    assert sorted(statuses(loop)) == ["applied", "draft", "draft"]


def test_advice_gives_way_once_there_is_something_to_try(loop):
    work(loop, 3, fails("wrong model tier", model="small"))
    loop.run_cycle()
    assert statuses(loop) == ["draft"]

    loop.policy("summarise", models=["small", "large"])
    work(loop, 3, lambda _: {"model": "large"})
    loop.run_cycle()

    assert statuses(loop) == ["rolled_back", "applied"]


def test_successes_bring_no_proposal(loop):
    work(loop, 100, lambda _: {})

    assert (loop.run_cycle(), loop.fixes()) == ([], [])


@pytest.mark.parametrize("cautious", [{"auto_fix_enabled": False}, {"safe_categories": []}])
def test_what_is_not_safe_changes_nothing_until_it_is_approved(tmp_path, cautious):
    loop = RSILoop(Config(tmp_path, **cautious))
    work(loop, 5, fails(LIMITED))
    loop.run_cycle()
    loop.run_cycle()
    assert {loop.policy("summarise").retries for _ in range(50)} == {0}

    changes.approve(tmp_path, loop.fixes()[0].id)

    assert {loop.policy("summarise").retries for _ in range(50)} == {0, 2}


def test_a_rejected_proposal_returns_only_with_as_much_evidence_again(loop):
    work(loop, 10, fails(WRONG))
    loop.run_cycle()
    changes.reject(loop.config.data_dir, loop.fixes()[0].id)

    for more, expected in [(0, ["rejected"]), (9, ["rejected"]), (1, ["rejected", "draft"])]:
        work(loop, more, fails(WRONG))
        loop.run_cycle()
        assert statuses(loop) == expected


def test_an_outside_agents_failures_get_advice_that_quotes_none_of_their_text(loop):
    work(loop, 3, fails(f"{WRONG} for card 4242"))
    loop.observer.record_simple("summarise", notes="Card 4242 was fine.")

    loop.run_cycle()

    (change,) = changes.listed(loop.config.data_dir)
    assert (change.kind, change.diff) == ("advice", "")
    assert "`selfmend propose`" in change.reason
    assert "4242" not in repr(change)


def test_a_rollback_takes_with_it_only_what_built_on_it(loop):
    verified(loop, needs_retries(2))
    verified(loop, needs_retries(4))
    verified(loop, lambda policy: {} if policy.timeout > 30 else fails("timed out")(policy))
    assert loop.policy("summarise").retries == 4

    changes.rollback(loop.config.data_dir, loop.fixes()[0].id)

    policy = loop.policy("summarise")
    assert statuses(loop) == ["rolled_back", "rolled_back", "verified"]
    assert (policy.retries, policy.backoff, policy.timeout, policy.version) == (0, 1, 90, 4)


def test_the_users_own_new_value_beats_a_tuned_one(loop):
    verified(loop, needs_retries(2))

    assert loop.policy("summarise", timeout=5).retries == 2
    assert loop.policy("summarise", retries=1).retries == 1
    assert RSILoop(loop.config).policy("summarise").retries == 1


def test_work_moves_to_a_cheaper_model_that_does_as_well(loop):
    def priced(policy):
        model = policy.model or "dear"
        return {"model": model, "cost_usd": {"dear": 1.0, "cheap": 0.1}[model]}

    work(loop, 20, priced)
    work(loop, 10, lambda _: {"model": "cheap", "cost_usd": 0.1})
    loop.run_cycle()
    changes.approve(loop.config.data_dir, loop.fixes()[0].id)  # No model was listed.
    for policy in [loop.policy("summarise") for _ in range(400)]:
        loop.observer.record_simple("summarise", policy=policy, **priced(policy))
    loop.run_cycle()

    assert statuses(loop) == ["verified"]
    assert loop.policy("summarise").ladder == ("cheap", "dear")
    assert loop.policy("summarise", models=["dear"]).ladder == ("dear",)


@pytest.mark.parametrize(
    "wrong", [{"timeout": 0}, {"retries": -1}, {"models": "a"}, {"routing": "best"}]
)
def test_a_wrong_starting_value_is_named(loop, wrong):
    with pytest.raises(UsageError, match=f"{next(iter(wrong))} cannot be"):
        loop.policy("summarise", **wrong)


def test_a_cycle_looks_only_at_task_types_with_news(loop, monkeypatch):
    looked, answer = [], Fixer._answer
    monkeypatch.setattr(Fixer, "_answer", lambda *args: (looked.append(args[2]), answer(*args)))
    for task_type, tasks in {"busy": 20, "quiet": 20, "rare": 1}.items():
        work(loop, tasks, lambda _: {}, task_type)

    loop.run_cycle()
    loop.run_cycle()
    work(loop, 1, lambda _: {}, "busy")
    RSILoop(loop.config).run_cycle()
    loop.policy("quiet", models=["a", "b"])
    loop.run_cycle()

    assert looked == ["busy", "quiet", "busy", "quiet"]


def test_the_router_learns_from_each_outcome_without_opening_the_ledger(loop, monkeypatch):
    loop.policy("summarise", models=["bad", "good"], routing="success")
    monkeypatch.setattr(store_of(loop.observer), "open", lambda: pytest.fail("It was opened."))

    for model in ["bad", "good"] * 30:
        loop.observer.record_simple("summarise", model == "good", model=model)

    assert {loop.policy("summarise").model for _ in range(20)} == {"good"}


def test_a_broken_ledger_does_not_stop_the_agent(loop, caplog):
    store_of(loop.observer).make_folder()
    (store_of(loop.observer).folder / "ledger.db").write_text("not a database" * 100)

    assert loop.policy("summarise", timeout=7).timeout == 7
    assert "could not be brought up to date" in caplog.text


def test_a_failing_cycle_does_not_end_the_background_loop(loop, monkeypatch):
    cycles = threading.Semaphore(0)

    def failing():
        cycles.release()
        raise RuntimeError("boom")

    monkeypatch.setattr(loop, "run_cycle", failing)
    loop.start_background(0.001)
    loop.start_background(0.001)
    assert all(cycles.acquire(timeout=60) for _ in range(3))
    loop.stop_background()

    assert "selfmend tuning" not in [thread.name for thread in threading.enumerate()]


def test_a_trial_says_when_outcomes_are_recorded_without_their_policy(loop, tmp_path):
    def result():
        loop.run_cycle()
        return changes.listed(tmp_path)[0].result

    def forgetful(tasks):
        for _ in range(tasks):
            loop.observer.record_simple("summarise", success=False, error=LIMITED)

    forgetful(trials.MIN_UNASSIGNED)
    assert "at random" in result()
    forgetful(trials.MIN_UNASSIGNED - 1)
    assert "at random" in result()
    forgetful(1)
    assert "`policy=`" in result()
    work(loop, 10, fails(LIMITED))
    assert "not decided yet" in result()


def test_an_outcome_has_its_policys_model_unless_it_names_another(loop):
    policy = loop.policy("summarise", models=["cheap", "dear"])

    for named in ({}, {"model": "dear"}):
        loop.observer.record_simple("summarise", policy=policy, **named)
        with loop.observer.track("summarise", policy=policy, **named):
            pass

    assert [one.model for one in loop.observer.load_outcomes()] == ["cheap"] * 2 + ["dear"] * 2
