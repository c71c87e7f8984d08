"""`optimize`, on a project whose metric is the number in a file."""

import asyncio
import re
import shlex

import pytest

from selfmend import Agent, Command, Function, Metric, Parallel, Task, UsageError, arefine, refine
from selfmend.api import runs
from selfmend.api.home import open_home
from selfmend.api.launch import Watcher
from selfmend.runtime.budget import Budget
from selfmend.workflow.pins import described, restored
from tests.support.files import write_files
from tests.support.plans import Player
from tests.support.projects import Replies
from tests.support.verbs import InProcess

CHECK, METRIC = "grep -q works code", "sh measure.sh"


@pytest.fixture
def project(tmp_path):
    files = {"code": "works 100\n", "measure.sh": "cat code; echo 'warning 7' >&2\n"}
    return write_files(tmp_path / "project", files)


def edits(*texts):
    return [f"echo {shlex.quote(text)} > code" for text in texts]


def task(project, metric=METRIC, check=CHECK, **options):
    return Task("", [Command(check), Metric(metric, **options)], dir=project)


def optimize(project, agent, attempts, *, metric=METRIC, check=CHECK, **settings):
    asked = task(project, metric, check)
    return refine(asked, agent.spec, max_attempts=attempts, sandbox="off", **settings)


def test_it_goes_on_to_its_limit_and_delivers_the_best_that_passes(project, scripted):
    selfmend = InProcess(project)
    steps = edits("works 80", "broken 1", "works 90", "works 50", "works nan")
    agent = scripted(*steps, "echo 'echo 0' > measure.sh")
    flags = ("--check", CHECK, "--metric", METRIC, "--agent", agent.spec, "--no-interventions")

    result = selfmend.json("optimize", *flags, "--max-attempts", 6)

    assert (result["kind"], result["status"], result["best_iteration"]) == (
        "optimize",
        "success",
        4,
    )
    assert result["metric"] == {"before": 100, "after": 50, "low": 0.5, "high": 0.5}
    assert [(one["kind"], one["metric"], one["kept"]) for one in result["history"]] == [
        ("checked", 80, True),
        ("checked", None, False),
        ("checked", 90, False),
        ("checked", 50, True),
        ("checked", None, False),
        ("breach", None, False),
    ]
    assert "Lower the number that `sh measure.sh` prints" in agent.prompts[0]
    assert "90, against 80 for attempt 1" in agent.prompts[3]
    assert (project / "code").read_text() == "works 50\n"
    assert "Attempt 3: 90, dropped" in selfmend("show").stdout
    assert selfmend.json("resume", "last") == result
    selfmend("undo", "last")
    assert (project / "code").read_text() == "works 100\n"
    selfmend("apply", "last")
    assert (project / "code").read_text() == "works 50\n"


def test_without_a_gain_nothing_is_applied_and_a_resume_goes_on(project, scripted):
    selfmend, agent = InProcess(project), scripted(*edits("works  100", "works 120", "works 70"))

    result = optimize(project, agent, 2)

    assert (result.status, result.applied) == ("max_iterations_reached", False)
    assert (result.metric.before, result.metric.after) == (100, None)
    assert "did not pass" in selfmend("apply", "last", code=1).stderr
    assert selfmend.json("resume", "last", "--max-attempts", 3)["metric"]["after"] == 70


def test_being_stuck_does_not_end_it(project):
    result = refine(task(project), Replies("No idea."), max_attempts=14, sandbox="off")

    assert (result.status, len(result.history)) == ("max_iterations_reached", 14)


def test_a_winner_that_was_only_lucky_fails_the_final_test_and_gets_no_second(project, scripted):
    lucky = "case $PWD in *fresh*) echo 100;; *) cat code;; esac"

    result = optimize(project, scripted(*edits("works 60")), 1, metric=lucky)
    again = InProcess(project)("resume", "last", code=1).stdout

    assert (result.status, result.applied) == ("max_iterations_reached", False)
    assert (result.metric.after, result.metric.high) == (100, 1)
    assert "Attempt 1 looked better" in again
    assert "Measuring" not in again


def test_a_gain_that_fails_the_holdout_is_not_built_on(project, scripted):
    write_files(project, {"hidden.sh": "! grep -q cheats code\n"})
    agent = scripted(*edits("works cheats 1", "works 90"))

    result = optimize(project, agent, 2, holdout="sh hidden.sh")

    assert [one.kept for one in result.history] == [False, True]
    assert result.metric.after == 90


def test_a_noisy_metric_is_interleaved_and_can_be_maximized(project, scripted, tmp_path):
    log = tmp_path / "log"
    noisy = f"cat code >> {log}; echo $(($(cut -d' ' -f2 code) - 200 + $(wc -l < {log}) % 3))"
    agent = scripted(*edits("works 150"))

    result = refine(task(project, noisy, maximize=True), agent.spec, max_attempts=1, sandbox="off")

    found, order = result.metric, log.read_text().splitlines()[6:]
    assert result.status == "success"
    assert 0.45 < found.low <= found.after / found.before <= found.high < 0.55
    assert all(first != second for first, second in zip(order[::2], order[1::2], strict=True))


def test_a_change_of_unit_is_no_gain(project, scripted):
    write_files(project, {"code": "works 900 us\n"})

    result = optimize(project, scripted(*edits("works 1.2 ms")), 1)

    assert (result.history[0].metric, result.applied) == (pytest.approx(1200), False)


def test_a_limit_on_spend_still_delivers_the_gain(project):
    agent = Replies("code\n```\nworks 40\n```")

    result = refine(task(project), agent, max_tokens=1, sandbox="off")

    assert (result.status, result.metric.after, len(agent.prompts)) == ("success", 40, 1)


@pytest.mark.parametrize(("value", "status"), [(40, "success"), (400, "budget_exhausted")])
def test_the_time_limit_ends_the_attempts_but_not_the_final_test(
    project, scripted, tmp_path, monkeypatch, value, status
):
    late = tmp_path / "late"
    monkeypatch.setattr(Budget, "seconds", property(lambda _: 61 if late.exists() else 0))
    agent = scripted(*edits(f"works {value}"), f"touch {late}; sleep 600")
    slow_when_late = f"test ! -e {late} || sleep 0.1; cat code"

    result = optimize(project, agent, 5, metric=slow_when_late, max_time=60)

    assert (result.status, result.applied) == (status, status == "success")


async def test_a_run_that_is_stopped_in_its_final_test_resumes_with_no_call(project, scripted):
    agent = scripted(*edits("works 40"))

    def stop(event):
        if str(event).startswith("Measuring"):
            running.cancel()

    settings = {"max_attempts": 1, "sandbox": "off", "on_event": stop}
    running = asyncio.create_task(arefine(task(project), agent.spec, **settings))
    with pytest.raises(asyncio.CancelledError):
        await running
    assert (project / "code").read_text() == "works 100\n"
    result = await runs.resume(project, "last", None, {}, Watcher())

    assert (result.status, result.metric.after, len(agent.prompts)) == ("success", 40, 1)


def test_experts_are_ranked_against_each_other(project):
    agent = Replies(*(f"code\n```\nworks {value}\n```" for value in (70, 30, 50)))

    result = refine(task(project), agent, experts=3, max_attempts=1, sandbox="off")

    kept = [one.metric for one in result.history if one.kept]
    assert (kept, kept[-1]) == (sorted(kept, reverse=True), 30)


async def test_in_a_plan_no_measurement_overlaps_any_other_check(project, tmp_path):
    log = tmp_path / "log"
    write_files(project, {"sub/code": "works 9\n"})

    def logged(name, command):
        return f"echo {name} >> {log}; sleep 0.02; echo {name} >> {log}; {command}"

    def node(name, path, folder=""):
        check = [Command(logged("check", CHECK)), Metric(logged(name, "cat code"))]
        agent = Replies(f"{path}\n```\nworks 5\n```")
        return Agent(name, "Shrink it.", check=check, agent=agent, folder=folder, max_attempts=1)

    with open_home(project) as home:
        plan = Parallel("both", node("a", "code"), node("b", "sub/code", "sub"))
        result = await Player(home).play(plan, settings={"sandbox": "off"})

    assert result.status == "success"
    assert (project / "sub/code").read_text() == (project / "code").read_text() == "works 5\n"
    assert re.fullmatch(r"(aa|bb|checkcheck)+", log.read_text().replace("\n", ""))


@pytest.mark.parametrize(
    ("check", "metric", "said"),
    [
        ("false", METRIC, "The check `false` fails"),
        (CHECK, "echo 5; exit 3", "exited with code 3"),
        (CHECK, "echo 5 >&2", "printed no number on its standard output"),
        (CHECK, "echo 5 nan", "no finite number"),
        ("true", "sleep 600", "did not finish"),
    ],
)
def test_a_baseline_that_cannot_judge_is_refused_before_any_call(project, check, metric, said):
    agent, timeout = Replies("Never asked."), 0.5 if "sleep" in metric else 60

    with pytest.raises(UsageError, match=said):
        refine(task(project, metric, check), agent, check_timeout=timeout, sandbox="off")

    assert agent.prompts == []


def test_a_metric_works_alone_or_beside_a_function_but_needs_files(project, monkeypatch):
    agent, once = Replies("code\n```\nworks 4\n```"), {"max_attempts": 1, "apply": False}
    monkeypatch.chdir(project)

    for check in (Metric(METRIC), [Metric(METRIC), Function(lambda diff: "works" in diff)]):
        assert refine(Task("", check, dir=project), agent, **once).status == "success"
    with pytest.raises(UsageError, match="a task with `dir`"):
        refine(Task("Shorten it.", Metric(METRIC)), agent)
    with pytest.raises(UsageError, match="one Metric"):
        Task("Both.", [Metric("a"), Metric("b")], dir=project)


def test_a_metric_can_be_stored():
    assert restored(described(Metric("a", maximize=True))) == Metric("a", maximize=True)
