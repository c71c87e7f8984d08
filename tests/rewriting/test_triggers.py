"""What calls for an analysis, and what does not."""

import pytest

from selfmend import Supervisor, UsageError
from selfmend.api import runs
from selfmend.api.launch import Watcher
from selfmend.rewriting import trials
from selfmend.rewriting.monitor import Monitor
from selfmend.rewriting.records import PlanMetrics
from tests.support.supervised import MEND, ONCE, UNATTENDED

NO = '{"rewrite": false, "reason": "The disk is full."}'
LOOP = 'While("loop", Shell("tick", "echo x >> effects"), max_iterations=4)'


async def test_an_analysis_that_advises_no_rewrite_is_kept(site):
    site.write()
    site.analyses_with(NO)

    result = await site.run(MEND)

    (analysis,) = result.analyses
    assert (result.status, site.prompts(), site.changes) == ("failed", [], [])
    assert (analysis.rewrite, analysis.reason) == (False, "The disk is full.")
    assert (analysis.frame, analysis.metrics.seconds > 0) == (result.frames, True)


async def test_an_outage_a_question_and_a_refusal_trigger_nothing(site):
    site.write('Approve("go", "Go?"), Agent("a", "Go.", agent="cmd:echo 429 rate limit; exit 1")')

    ends = [await site.run(MEND, max_wait=0)]
    for answer in ("no", None, "yes"):
        going_on = answer and runs.answer(site.folder, "last", "go", answer, {}, Watcher())
        ends.append(await (going_on or site.resume()))

    assert [end.status for end in ends] == ["human_needed", "failed", "human_needed", "paused"]
    assert ends[-1].analyses == ()


async def test_a_stalled_node_is_cancelled_for_the_switch(site):
    site.write(
        f'{ONCE}, Shell("make", "sleep 600", repeatable=True)', f"{UNATTENDED}, stall_after=1"
    )

    result = await site.run("sed -i 's/sleep 600/touch made/' plan.py")

    assert (result.status, result.analyses[0].trigger, site.effects) == ("success", "stall", 1)


async def test_a_stalled_node_that_is_not_rewritten_runs_on(site):
    wait = "until ls ../analyze.*; do sleep 0.1; done 2>/dev/null; sleep 0.6; touch made"
    site.write(f'Shell("slow", "{wait}")', f"{UNATTENDED}, stall_after=0.2")
    site.analyses_with(NO)

    assert ((await site.run(MEND)).status, site.changes) == ("success", [])


async def test_a_custom_trigger_switches_between_nodes_and_counts_anew(site):
    custom = "rewrite_if=lambda seen: seen.metrics.iterations > 1 and 'loop' in seen.tree"
    site.write(LOOP.replace("=4", "=500"), f"require_approval=False, cooldown=0, {custom}")

    result = await site.run("sed -i 's/=500/=1/' plan.py")

    assert (result.status, site.statuses, len(result.analyses)) == ("success", ["verified"], 1)
    assert result.analyses[0].metrics.iterations <= site.effects < 10


@pytest.mark.parametrize(
    ("settings", "triggers"),
    [
        ("observe_on=(), interval=0.01, time_over=0.01", ["time"]),
        ("observe_on='complete', interval=None, time_over=0.01", ["time"]),
        ("observe_on='iteration', interval=None, time_over=0.01", []),
    ],
    ids=["interval", "complete", "neither"],
)
async def test_a_slow_plan_is_noticed_only_when_it_is_observed(site, settings, triggers):
    site.write('Shell("slow", "sleep 0.05"), Shell("next", "true")', settings)
    site.analyses_with(NO)

    result = await site.run(MEND)

    assert (result.status, [one.trigger for one in result.analyses]) == ("success", triggers)


async def test_a_failure_is_left_alone_where_errors_are_not_observed(site):
    site.write(settings=f"{UNATTENDED}, observe_on='stall'")

    result = await site.run(MEND)

    assert (result.status, result.analyses) == ("failed", ())


async def test_the_rewriter_and_its_system_prompt_are_the_supervisors(site):
    own = f"cmd:cat > {site.folder.parent}/$SELFMEND_ROLE.own"
    site.write(settings=f"{UNATTENDED}, rewriter={own!r}, system='Keep it short.'")

    await site.run(MEND, max_attempts=1)

    (prompt,) = site.prompts()
    assert "Keep it short." in prompt
    assert "Used by this version so far" in prompt


@pytest.mark.parametrize("analysis", [NO, "Unusable."])
async def test_errors_that_are_over_cost_no_rewrite_unless_the_plan_is_blamed(site, analysis):
    code = """
    replies = iter(["?", "??", "???", "7"])
    def flaky(prompt):
        return next(replies)
    """
    site.write('Agent("a", "Go.", agent=flaky, output=int), Shell("b", "true")', "", code)
    site.analyses_with(analysis)

    result = await site.run("sed -i s/Go./Count./ plan.py", interventions=False, plateau=9)

    assert [(one.trigger, one.node) for one in result.analyses] == [("errors", "a")]
    assert "The run got past it" in site.prompts("analyze")[0]
    assert (result.status, site.prompts()) == ("unchecked", [])


async def test_a_rewrite_for_performance_is_written_only_after_a_trial(site, monkeypatch):
    def measured(_watch):
        return PlanMetrics(tokens=int((site.folder / "tokens").read_text()))

    monkeypatch.setattr(Monitor, "metrics", property(measured))
    code = "def work(ctx):\n    Path('tokens').write_text('900')"
    original = site.write('Call("work", work)', "require_approval=False, tokens_over=500", code)

    await site.run("sed -i s/900/300/ plan.py")
    for _ in range(13):
        await site.run()
    assert (site.statuses, site.file.read_text()) == (["applied"], original)
    await site.run()

    (change,) = site.changes
    assert (change.status, "300" in site.file.read_text()) == ("verified", True)
    assert [change.evidence[side]["tokens"] for side in ("before", "after")] == [900, 300]


@pytest.mark.parametrize(("new", "verdict"), [(50, "better"), (98, "undecided"), (200, "worse")])
def test_a_trial_needs_more_than_a_small_difference(new, verdict):
    assert trials.compare([100] * 30, [new] * 30).verdict == verdict


@pytest.mark.parametrize(
    "setting",
    [{"require_approval": "no"}, {"observe_on": "eror"}, {"stall_after": "x"}, {"on_error": 3}],
    ids=str,
)
def test_a_wrong_setting_is_named(setting):
    with pytest.raises(UsageError, match=f"Supervisor's {next(iter(setting))} must be"):
        Supervisor(**setting)


async def test_a_run_that_got_past_its_errors_is_not_interrupted(site):
    code = """
    replies = iter(["?", "??", "???", "7"])
    def flaky(prompt):
        return next(replies)
    """
    site.write(f'Agent("a", "Go.", agent=flaky, output=int), {ONCE}', "", code)
    site.analyses_with('{"rewrite": true, "reason": "The task names no format."}')

    result = await site.run("sed -i 's/Go\\./Say 7./' plan.py", interventions=False, plateau=9)

    assert (result.status, site.effects, site.statuses) == ("unchecked", 1, ["proposed"])
    assert any("saved for the next run" in note for note in result.notes)
    assert result.analyses[0].metrics.cost_usd is None


@pytest.mark.parametrize(
    ("cost", "unpriced", "shown"),
    [(0.0, 0, "cost $0.00"), (0.0, 2, "cost unknown"), (1.5, 1, "cost at least $1.50")],
)
def test_metrics_never_show_an_unknown_cost_as_zero(cost, unpriced, shown):
    assert shown in str(
        PlanMetrics(cost_usd=cost, calls=2, unpriced_calls=unpriced) - PlanMetrics()
    )
