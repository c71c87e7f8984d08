"""A plan ends with 0 only if its tasks are proven on the final files."""

import json
import subprocess

import pytest

from selfmend import Agent, Call, Command, Phase, Shell, Subplan, Supervisor, While
from selfmend.api import plans, runs
from selfmend.api.launch import Watcher
from selfmend.core.check import Verdict
from selfmend.core.events import CheckStarted
from selfmend.refinement.regressions import regression
from selfmend.workflow import rechecks
from tests.support.plans import outputs, statuses
from tests.support.projects import Replies

QUICK = {"sandbox": "off", "max_attempts": 2}
HELD = QUICK | {"apply": False}


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    (folder / "out").write_text("old\n")
    return folder


@pytest.fixture
def events():
    return []


@pytest.fixture
def build(project, events):
    async def run(*tasks, limit=1, **settings):
        (file := project / "tasks.json").write_text(json.dumps({"limit": limit, "tasks": tasks}))
        return await plans.run(project, "build", file, {}, QUICK | settings, Watcher(events.append))

    return run


def task(word, script=None, **keys):
    """By default it appends its word to `out`, and its check looks for that."""
    agent = f"cmd:{script or f'echo {word} >> out'}"
    return {
        "id": word,
        "description": "Go.",
        "check": f"grep -qx {word} out",
        "agent": agent,
    } | keys


def agent(word, script=None, **keys):
    listed = task(word, script)
    return Agent(word, "Go.", agent=listed["agent"], **{"check": Command(listed["check"])} | keys)


def until_told(word, *, wrongly):
    """An agent that breaks another check, and mends that once its prompt says so."""
    return f"if grep -qE 'This breaks|it broke'; then {word}; else {wrongly}; fi"


def words(project):
    return (project / "out").read_text().split()


def git_apply(project, patch):
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=project, check=True)


async def resume(project, **given):
    return await runs.resume(project, "last", None, given, Watcher())


async def apply(project):
    return await runs.apply(project, "last", lambda event: None)


async def test_a_task_that_breaks_an_earlier_check_is_told_and_tries_again(build, project):
    second = task("b", until_told("echo a >> out", wrongly="echo b > out"), needs=["a"])

    result = await build(task("a"), second)

    assert (result.status, words(project)) == ("success", ["b", "a"])
    assert "This breaks `grep -qx a out`" in result.history[1].feedback


async def test_a_task_that_breaks_the_projects_check_is_not_applied(build, project):
    result = await build(task("a", "echo a > out"), check="grep -q old out", max_attempts=1)

    assert (result.status, words(project)) == ("max_iterations_reached", ["old"])


async def test_a_later_task_cannot_edit_the_script_of_the_projects_check(build, project):
    (project / "verify.sh").write_text("grep -q old out")

    result = await build(task("a", "echo a > out; echo > verify.sh"), check="sh verify.sh")

    assert {attempt.kind for attempt in result.history} == {"breach"}


async def test_a_holdout_is_checked_at_the_end_and_not_quoted(player, project):
    (project / "test_hidden.sh").write_text("grep -q old out || { echo secret; exit 1; }")
    plan = [agent("a"), Shell("trim", "echo a > out")]

    result = await player.play(plan, settings=QUICK | {"holdout": "sh test_hidden.sh"})

    assert result.status == "failed"
    assert "`sh test_hidden.sh` passed when a finished" in result.recommendation
    assert "secret" not in result.recommendation


def hidden(project, *wanted):
    """The settings for a holdout that has a test for each of these lines of `out`."""
    tests = "".join(
        f"    def test_{word}(self): assert {word!r} in open('out').read().split()\n"
        for word in wanted
    )
    (project / "test_hidden.py").write_text(
        f"import unittest\nclass T(unittest.TestCase):\n{tests}"
    )
    return {"holdout": "python -m unittest test_hidden", "holdout_files": ["test_hidden.py"]}


async def test_one_holdout_may_cover_several_tasks(build, project):
    result = await build(task("a"), task("b"), **hidden(project, "a", "b"))

    assert (result.status, words(project)) == ("success", ["old", "a", "b"])


async def test_a_task_may_not_break_what_passed_in_a_shared_holdout(build, project):
    tasks = task("a", "echo a > out"), task("b", needs="a")

    result = await build(*tasks, max_attempts=1, **hidden(project, "old", "b"))

    assert "a hidden one fails" in result.history[0].feedback
    assert words(project) == ["old"]


@pytest.mark.parametrize("last", [{}, {"unchecked": True, "check": None}])
async def test_a_holdout_that_never_passes_fails_the_list_and_names_what_stands(
    build, project, last
):
    result = await build(task("a"), task("b", **last), max_attempts=1, **hidden(project, "deep"))

    assert result.status == ("failed" if last else "max_iterations_reached")
    assert "the work of a may fit only the visible tests" in result.recommendation


async def test_a_visible_regression_is_told_before_the_holdout(build, project):
    tasks = task("a"), task("b", "echo b > out")

    result = await build(*tasks, max_attempts=1, **hidden(project, "a"))

    assert "This breaks `grep -qx a out`" in result.history[-1].feedback


@pytest.mark.parametrize("mends", [True, False])
async def test_an_unchecked_task_that_breaks_the_holdout_is_sent_back(
    build, project, scripted, mends
):
    tidy = scripted("echo a > out", "echo old >> out" if mends else "echo more >> out")
    tasks = task("a"), task("b", unchecked=True, check=None, agent=tidy.spec)

    result = await build(*tasks, max_attempts=1, **hidden(project, "old", "a"))

    assert statuses(result) == {"a": "done", "b": "unchecked" if mends else "failed"}
    assert "broke a hidden check" in tidy.prompts[1]
    assert "test_hidden" not in tidy.prompts[1]


async def test_a_project_check_that_cannot_run_yet_stops_nothing(build):
    assert (await build(task("a"), check="sh nowhere.sh")).status == "success"


@pytest.mark.parametrize(
    ("now", "lost"),
    [
        ({"good": "passed", "bad": "failed", "new": "failed", "id[1]": "passed"}, None),
        ({"good": "passed", "bad": "failed", "id[2]": "passed"}, None),
        ({"good": "failed", "bad": "passed", "id[1]": "passed"}, "good"),
        ({"good": "skipped", "bad": "failed", "id[1]": "passed"}, "good"),
        ({}, "good, id[1]"),
    ],
)
def test_a_suite_that_was_partly_red_is_compared_test_by_test(now, lost):
    before = Verdict(0.6, tests={"good": "passed", "bad": "failed", "id[1]": "passed"})

    found = regression("suite", before, Verdict(0.5, tests=now))

    assert (found and found.feedback.split(" in `")[0]) == (lost and f"This breaks {lost}")


async def test_the_runs_of_checks_grow_with_the_tasks(build, events, monkeypatch):
    monkeypatch.setattr(rechecks, "EARLIER_TASKS", 1)

    await build(*map(task, "abcd"))

    own, earlier, final = 3 * 4, 3, 2  # The last two are known on the final files.
    assert sum(isinstance(event, CheckStarted) for event in events) == own + earlier + final


@pytest.mark.parametrize("applies", [True, False])
async def test_the_task_that_broke_a_distant_check_is_found_and_mends_it(
    build, project, monkeypatch, applies
):
    monkeypatch.setattr(rechecks, "EARLIER_TASKS", 0)
    second = task("b", until_told("echo a >> out", wrongly="echo b > out"))

    result = await build(task("a"), second, task("c"), apply=applies)
    await apply(project)

    assert (result.status, words(project)) == ("success", ["b", "c", "a"])
    assert [attempt.node for attempt in result.history] == ["a", "b", "b", "c"]


async def test_a_step_that_used_broken_files_is_in_doubt_once_they_are_mended(player, project):
    breaker = agent("b", until_told("echo a >> out", wrongly="echo b > out"), check=None)
    plan = [agent("a"), breaker, Shell("ship", "cat out")]

    failed = await player.play(plan, settings=QUICK)
    mended = await player.play(plan, settings=QUICK)
    player.answer("ship", "retry")
    done = await player.play(plan, settings=QUICK)

    assert (failed.status, statuses(failed)["b"], mended.status) == ("failed", "failed", "paused")
    assert (done.status, outputs(done)["ship"]) == ("unchecked", "b\na")


async def test_a_command_that_undoes_a_task_fails_the_run_until_that_is_put_right(player, project):
    plan = [agent("a"), Shell("wipe", "echo b > out")]

    failed = await player.play(plan, settings=QUICK)
    (project / "out").write_text("a\n")
    mended = await player.play(plan, settings=QUICK)

    assert (failed.status, failed.error.type) == ("failed", "undone")
    assert (mended.status, mended.usage.calls) == ("success", 1)


async def test_the_check_of_an_earlier_turn_of_a_loop_holds_too(player, project):
    def turn(ctx):
        return agent("a") if ctx.iteration == 1 else Shell("wipe", "echo b > out")

    plan = While("w", turn, max_iterations=2)

    ends = [(await player.play(plan, settings=QUICK)).status for _ in range(2)]
    (project / "out").write_text("a\n")

    assert [*ends, (await player.play(plan, settings=QUICK)).status] == [*["failed"] * 2, "success"]


GREEN = "grep -q old out"


async def test_a_pass_that_proves_nothing_is_held_until_it_is_applied(build, project):
    held = await build(task("a", check=GREEN), task("b", needs=["a"]))
    (project / "notes").write_text("The user's own edit.")
    again = await resume(project)

    assert (held.status, again.status, again.usage.calls) == ("human_needed", "human_needed", 1)
    assert (words(project), statuses(again)) == (["old"], {"a": "waiting", "b": "pending"})

    await apply(project)
    done = await resume(project)

    assert (done.status, done.usage.calls, words(project)) == ("unchecked", 2, ["old", "a", "b"])


async def test_an_answer_to_a_held_pass_starts_the_task_over(build, project):
    await build(task("a", "grep -o please >> out || echo a >> out", check=GREEN))

    result = await runs.answer(project, "last", "a", "Say please.", {}, Watcher())
    await apply(project)

    assert (result.status, words(project)) == ("human_needed", ["old", "please"])


@pytest.mark.parametrize(
    ("keys", "script", "status", "after"),
    [
        ({"refactor": True}, None, "success", ["old", "a"]),
        ({"refactor": True}, "true", "max_iterations_reached", ["old"]),
        ({"refactor": True, "check": "false"}, None, "failed", ["old"]),
        ({"unchecked": True}, None, "unchecked", ["old", "a"]),
        ({"unchecked": True, "check": None}, None, "unchecked", ["old", "a"]),
        ({"unchecked": True}, "true", "human_needed", ["old"]),
    ],
)
async def test_a_task_may_say_that_its_check_passes_already(
    build, project, keys, script, status, after
):
    result = await build(task("a", script, **{"check": GREEN} | keys))

    assert (result.status, words(project)) == (status, after)


async def test_a_task_that_another_turned_green_is_not_done_until_the_user_says_so(build, project):
    held = await build(task("a", "printf 'a\\nb\\n' > out"), task("b", "true"))
    done = await runs.answer(project, "last", "b", "skip", {}, Watcher())

    assert (held.status, done.status, done.usage.calls) == ("human_needed", "unchecked", 2)
    assert "changed nothing" in held.recommendation


async def test_a_failed_task_that_the_user_has_done_by_hand_is_done(build, project):
    await build(task("a", "echo no >> out"), max_attempts=1)
    (project / "out").write_text("a\n")

    result = await resume(project)

    assert (result.status, result.usage.calls) == ("success", 1)


async def test_an_early_step_may_make_its_subplans_check_pass(player):
    planner, check = Replies('{"steps": ["One.", "Two."]}'), Command("grep -qx a out")
    node = Subplan(
        "s", "Go.", planner=planner, agent="cmd:echo a >> out", check=check, require_approval=False
    )

    assert (await player.play(node, settings=QUICK)).status == "success"


async def test_agents_build_on_held_edits_and_a_command_waits_for_them(player, project):
    second = agent("b", "sed -i 's/^a$/a\\nb/' out")
    plan = Supervisor(agent("a"), second, Shell("ship", "cat out"), goal=second.check)

    waiting = await player.play(plan, settings=HELD)

    assert (waiting.status, statuses(waiting)["ship"]) == ("human_needed", "waiting")
    assert words(project) == ["old"]

    await apply(project)
    await runs.undo(project, "last")

    assert words(project) == ["old"]
    assert (await player.play(plan, settings=HELD)).status == "human_needed"

    git_apply(project, waiting.solution)
    done = await player.play(plan, settings=HELD)

    assert (done.status, outputs(done)["ship"], done.usage.calls) == ("success", "old\na\nb", 2)


@pytest.mark.parametrize(
    "follower",
    [
        lambda look: Call("next", look),
        lambda look: Phase("next", on_start=look),
        lambda look: While("next", condition=look),
    ],
    ids=["Call", "callback", "condition"],
)
async def test_the_plans_own_code_waits_for_held_edits(player, follower):
    seen = []

    result = await player.play([agent("a"), follower(seen.append)], settings=HELD)

    assert (result.status, seen) == ("human_needed", [])


async def test_held_edits_that_conflict_are_made_again_and_resume_can_apply_them(build, project):
    held = await build(task("a"), task("b"), limit=2, apply=False)

    assert (held.status, held.applied, words(project)) == ("success", False, ["old"])

    await resume(project, apply=True)

    assert sorted(words(project)) == ["a", "b", "old"]


async def test_a_users_edit_that_conflicts_with_held_ones_stops_the_run(player, project):
    plan = [agent("a"), Shell("ship", "cat out")]
    await player.play(plan, settings=HELD)
    (project / "out").write_text("old\nmine\n")

    result = await player.play(plan, settings=HELD)

    assert (result.status, words(project)) == ("human_needed", ["old", "mine"])
    assert "conflict with later changes to out" in result.recommendation
