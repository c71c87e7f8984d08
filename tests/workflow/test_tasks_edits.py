"""Each task's edits: whether they are in the user's files, and taking them back one by one."""

import itertools
import json
import re
import sys

import pytest

from selfmend import Agent, Function, Task, UsageError, Verdict, While, arefine
from selfmend.api import details, listings, plans, runs
from selfmend.api.launch import Watcher
from selfmend.cli import reports, trees
from selfmend.core.backend import Request
from selfmend.core.errors import NotFoundError
from selfmend.core.usage import Usage
from tests.support.files import write_files
from tests.support.plans import statuses
from tests.support.verbs import answer

QUICK = {"sandbox": "off", "max_attempts": 2, "interventions": False}


@pytest.fixture
def project(tmp_path):
    return write_files(tmp_path / "project", {"log": "first\n"})


@pytest.fixture
def build(project):
    async def run(*tasks, limit=1, **settings):
        (file := project / "tasks.json").write_text(json.dumps({"limit": limit, "tasks": tasks}))
        return await plans.run(project, "build", file, {}, QUICK | settings, Watcher())

    return run


def task(name, **keys):
    agent = f"cmd:touch {name}; echo {name} >> log"
    return {"id": name, "description": "Go.", "check": f"test -e {name}", "agent": agent} | keys


def resume(project, **settings):
    return runs.resume(project, "last", None, settings, Watcher())


def applied(result):
    return {node.path: node.applied for node in result.nodes}


def lines(project):
    return (project / "log").read_text().split()


async def test_one_task_is_shown_undone_and_done_again(build, project):
    await build(task("a"), task("b"))
    assert "+b" not in details.diff(project, "last", node="a")[1]

    assert set((await runs.undo(project, "last", "a")).paths) == {"a", "log"}
    shown = details.show(project, "last")
    assert lines(project) == ["first", "b"]
    assert (statuses(shown), applied(shown)) == (
        {"a": "pending", "b": "done"},
        {"a": False, "b": True},
    )
    assert "You have undone the edits of a." in shown.recommendation
    assert "a (edits not applied)" in trees.whole(shown.nodes).plain

    result = await resume(project)
    assert (result.status, applied(result)) == ("success", {"a": True, "b": True})
    assert [attempt.node for attempt in result.history].count("b") == 1
    assert details.diff(project, "last")[1].count("+a\n") == 1
    await runs.undo(project, "last")
    assert lines(project) == ["first"]


async def test_an_undone_task_that_is_applied_again_is_finished(build, project):
    await build(task("a"))
    await runs.undo(project, "last")
    await runs.apply(project, "last", print)

    result = await resume(project)

    assert (statuses(result), len(result.history)) == ({"a": "done"}, 1)


async def test_a_loop_goes_back_to_the_turn_whose_edits_were_undone(player, project):
    plan = While("w", Agent("a", "Go.", agent="cmd:echo x >> log"), max_iterations=2)
    await player.play(plan, settings=QUICK)
    await runs.undo(project, "last")

    result = await player.play(plan, settings=QUICK)

    assert (result.status, lines(project)) == ("unchecked", ["first", "x", "x"])


async def test_an_unknown_node_is_refused_with_near_names(build, project):
    await build(task("parser"))

    with pytest.raises(NotFoundError, match="Did you mean 'parser'"):
        await runs.undo(project, "last", "parsre")


@pytest.mark.parametrize("apply", [True, False])
async def test_tasks_that_each_add_a_line_to_one_file_all_finish(build, project, apply):
    result = await build(*map(task, "abc"), limit=3, apply=apply)

    assert (result.status, len(result.history)) == ("success", 3)
    assert set(applied(result).values()) == {apply}
    await runs.apply(project, "last", print)
    assert sorted(lines(project)) == ["a", "b", "c", "first"]


async def test_a_task_has_its_own_holdout_which_no_agent_sees(build, project):
    write_files(project, {"hidden/b.sh": "grep -q please b"})
    own = {"holdout": "sh hidden/b.sh", "holdout_files": "hidden/", "max_attempts": 1}

    result = await build(task("a", agent="cmd:ls -R > a"), task("b", **own))

    assert statuses(result) == {"a": "done", "b": "failed"}
    assert "a hidden one fails" in result.history[-1].feedback
    assert "b.sh" not in (project / "a").read_text()


async def test_the_runs_holdout_still_binds_a_list_whose_tasks_have_their_own(build):
    result = await build(task("a", holdout="true"), holdout="false")

    assert "the holdout `false` fails on the final files" in result.recommendation


async def test_a_task_protects_files_of_its_own(build, project):
    await build(task("a", protect="log"))

    assert lines(project) == ["first"]


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"experts": "many"}, "Its experts cannot be 'many'"),
        ({"max_attempts": 0}, "Its max_attempts must be a whole number above 0"),
        ({"holdout_files": "x"}, "needs a `holdout`"),
    ],
)
async def test_a_tasks_wrong_option_is_refused_with_its_line(build, keys, problem):
    with pytest.raises(UsageError, match=f"line 1: .*{re.escape(problem)}"):
        await build(task("a", **keys))


async def test_another_agent_gets_attempts_of_its_own(build, project):
    spent = await build(task("a", agent=None), agent="cmd:false")
    assert (await resume(project)).history == spent.history

    assert (await resume(project, agent="cmd:touch a")).status == "success"


async def test_a_new_agent_in_the_settings_file_is_asked_once_it_is_trusted(
    build, project, monkeypatch
):
    await build(task("a", agent=None), agent="cmd:false")
    (project / "selfmend.toml").write_text('agent = "cmd:touch a"')
    monkeypatch.delenv("SELFMEND_TRUST", raising=False)
    with pytest.raises(UsageError, match="is not trusted"):
        await resume(project)

    monkeypatch.setenv("SELFMEND_TRUST", "1")
    assert (await resume(project)).status == "success"


async def test_a_raised_limit_lifts_a_tasks_own(build, project):
    await build(task("a", agent="cmd:false", max_attempts=1))

    assert len((await resume(project, max_attempts=2)).history) == 2


async def test_an_error_that_every_attempt_met_is_named(build):
    check = "echo 'OSError: the volume is not mounted'; false"

    result = await build(task("a", check=check))

    assert "the same error: OSError: the volume is not mounted." in result.recommendation


def test_diff_and_undo_take_a_node(project, monkeypatch):
    (project / "tasks.json").write_text(json.dumps({"limit": 1, "tasks": [task("a"), task("b")]}))
    monkeypatch.chdir(project)
    answer("build", "tasks.json", "--sandbox", "off")

    assert "+a" not in answer("diff", "last", "b")["diff"]
    assert answer("undo", "last", "b")["paths"] == ["b", "log"]


async def test_a_cost_that_leaves_out_calls_is_marked_as_partial(player, project):
    await player.play([])
    for cost in (1.5, None):
        call = player.run.log.calls.begin("a", "agent", Request("Go."))
        call.finish(Usage(1, cost_usd=cost), "Done.")

    (period,) = listings.periods(project, 0, sys.maxsize, 1)
    (listed,) = listings.page(project, listings.Wanted(), 1).runs
    shown = details.show(project, "last")
    assert {one.usage.cost for one in (period, listed, shown)} == {"at least $1.50"}
    assert shown.to_json()["usage"]["cost_is_partial"]


async def test_a_question_is_about_the_latest_attempt(project, monkeypatch):
    monkeypatch.chdir(project)
    numbers = itertools.count(1)
    check = Function(lambda text: Verdict(0.5 if text == "1" else 0.1, f"{text} is wrong"))

    result = await arefine(Task("Guess.", check), lambda _: str(next(numbers)), max_attempts=40)

    assert result.best_iteration == 1
    assert result.history[-1].feedback in result.questions[0].question.splitlines()[-2]


def quick(name):
    return {"id": name, "description": "Go.", "unchecked": True, "agent": f"cmd:echo {name} >> log"}


async def test_a_task_is_undone_after_an_earlier_one_has_moved_its_line_behind_it(build, project):
    await build(quick("a"), quick("b"))
    await runs.undo(project, "last", "a")
    await resume(project)
    assert lines(project) == ["first", "b", "a"]

    await runs.undo(project, "last", "b")

    assert lines(project) == ["first", "a"]


async def test_a_task_is_undone_alone_after_two_have_changed_places_twice(build, project):
    await build(quick("a"), quick("b"))
    await runs.undo(project, "last", "a")
    await resume(project)
    await runs.undo(project, "last", "b")
    await runs.apply(project, "last", print)
    assert lines(project) == ["first", "a", "b"]

    await runs.undo(project, "last", "a")

    assert lines(project) == ["first", "b"]


async def test_a_task_is_undone_from_between_lines_that_came_later(build, project):
    await build(quick("a"), quick("b"), quick("c"))
    for name in "ca":
        await runs.undo(project, "last", name)
    await resume(project)

    await runs.undo(project, "last", "b")

    assert lines(project) == ["first", "a", "c"]


async def test_an_unapplied_task_is_done_again_under_lines_that_others_added(build, project):
    await build(quick("a"), quick("b"), apply=False)

    result = await runs.resume(project, "last", None, {}, Watcher(), start="a")

    assert (result.status, lines(project)) == ("unchecked", ["first"])
    await runs.apply(project, "last", print)
    assert lines(project) == ["first", "b", "a"]


async def test_an_undone_task_that_has_left_the_list_is_not_promised_again(build, project):
    await build(quick("a"))
    (project / "tasks.json").write_text(json.dumps({"tasks": [quick("b")]}))
    await resume(project)

    assert (await runs.undo(project, "last", "a")).notes == ()
    assert "again" not in details.show(project, "last").recommendation


async def test_a_run_that_is_partly_applied_names_the_edits_that_are_not(build, project, capsys):
    await build(quick("a"), quick("b"), apply=False)
    await runs.apply(project, "last", print)
    await runs.undo(project, "last", "b")

    result = details.show(project, "last")
    assert "The edits of b are not in your files." in result.notes[0]
    reports.details(result)
    assert "The change is partly applied" in capsys.readouterr().out
