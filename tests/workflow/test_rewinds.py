"""`resume --from` and `--fork`."""

import json

import pytest

from selfmend import UsageError
from selfmend.api import details, plans, runs
from selfmend.api.launch import Watcher
from selfmend.core.errors import ConflictError, NotFoundError
from tests.support.files import write_files
from tests.support.plans import outputs, statuses
from tests.support.repositories import commit_all, git
from tests.support.supervised import IMPORTS
from tests.support.verbs import answer

QUICK = {"sandbox": "off"}
CODE = """
def adds(name):
    return Agent(name, "Go.", agent=f"cmd:echo {name} >> {name}")
def count(ctx):
    ctx.state["n"] = ctx.state.get("n", 0) + 1
    return ctx.state["n"]
"""


@pytest.fixture
def project(tmp_path):
    return write_files(tmp_path / "project", {"readme": "Hello.\n"})


def play(project, nodes, **settings):
    (project / "plan.py").write_text(f"{IMPORTS}{CODE}def plan(ctx):\n    return [{nodes}]\n")
    return plans.run(project, "run", project / "plan.py", {}, QUICK | settings, Watcher())


def back_to(project, node, **more):
    return runs.resume(project, "last", None, {}, Watcher(), start=node, **more)


def say(project, node, text):
    return runs.answer(project, "last", node, text, {}, Watcher())


def words(project, *names):
    return [word for name in names for word in (project / name).read_text().split()]


def asked(result):
    return [attempt.node for attempt in result.history]


async def test_later_agents_start_again_and_approvals_and_effects_ask_first(project):
    await play(
        project, 'adds("a"), Phase("p", adds("b"), Approve("go", "Go?")), Shell("s", "echo s >> s")'
    )
    await say(project, "go", "yes")

    assert [one.node for one in (await back_to(project, "b")).questions] == ["p/go"]
    result = await say(project, "go", "yes")
    assert (result.status, words(project, "s")) == ("paused", ["s"])
    result = await say(project, "s", "retry")

    assert words(project, "a", "b", "s") == ["a", "b", "s", "s"]
    assert sorted(asked(result)) == ["a", "p/b", "p/b"]
    assert details.diff(project, "last")[1].count("+b\n") == 1


async def test_a_loop_goes_back_to_the_turn_with_the_state_that_it_had(project):
    condition = 'lambda ctx: ctx.state.get("n", 0) < 3'
    loop = f'While("w", Call("c", count, repeatable=True), condition={condition})'
    first = await play(
        project, f'{loop}, lambda ctx: Shell("s", f"echo {{ctx.state[\'n\']}}", repeatable=True)'
    )
    for node in ("w[2]/c", "w[2]", "w[1]", "w"):
        again = await back_to(project, node)
        assert (again.status, outputs(again)) == ("success", outputs(first))
        assert again.frames > first.frames


async def test_a_skipped_call_keeps_its_state_and_a_branch_beside_is_left_alone(project):
    last = 'Call("n", lambda ctx: ctx.state["n"], repeatable=True)'
    await play(project, f'Parallel("p", Call("c", count), Shell("beside", "true")), {last}')
    result = await back_to(project, "c")
    assert [one.node for one in result.questions] == ["p/c"]
    assert statuses(result)["p/beside"] == "done"
    assert outputs(await say(project, "c", "skip"))["n"] == 1


async def test_nodes_that_took_each_others_place_are_ordered_by_when_they_ran(project):
    await play(project, '[adds("c")] if ctx.done("b") else [adds("a"), adds("b")]')
    assert sorted(asked(await back_to(project, "c"))) == ["a", "b", "c", "c"]
    assert sorted(asked(await back_to(project, "b"))) == ["a", "b", "b", "c", "c", "c"]


async def test_in_a_task_list_only_the_tasks_that_need_it_follow(project):
    tasks = [
        {
            "id": name,
            "description": "Go.",
            "unchecked": True,
            "agent": f"cmd:echo x >> {name}",
            "needs": needs,
        }
        for name, needs in {"a": [], "b": [], "c": ["a"]}.items()
    ]
    (file := project / "tasks.json").write_text(json.dumps({"tasks": tasks, "limit": 1}))
    await plans.run(project, "build", file, {}, QUICK | {"apply": False}, Watcher())

    assert sorted(asked(await back_to(project, "a"))) == ["a", "a", "b", "c", "c"]
    await runs.apply(project, "last", print)
    assert words(project, "a", "b", "c") == ["x", "x", "x"]


def test_a_fork_is_a_new_run_with_its_own_spend(project, monkeypatch):
    monkeypatch.chdir(project)
    (project / "plan.py").write_text(f"{IMPORTS}{CODE}plan = lambda ctx: [adds('a'), adds('b')]")
    first = answer("run", "plan.py", "--sandbox", "off")
    before = answer("show", first["run_id"])

    fork = answer("resume", "last", "--from", "b", "--fork")

    assert fork["run_id"] != first["run_id"]
    assert (fork["usage"]["calls"], words(project, "a", "b")) == (1, ["a", "b"])
    after = answer("show", first["run_id"])
    assert all(after[key] == before[key] for key in ("status", "history", "usage", "frames"))
    assert [node["applied"] for node in after["nodes"]] == [True, False]
    assert fork["run_id"] in after["recommendation"]

    answer("undo", first["run_id"])
    assert [node["applied"] for node in answer("show", fork["run_id"])["nodes"]] == [False, True]
    assert (words(project, "b"), (project / "a").exists()) == (["b"], False)
    answer("undo", fork["run_id"])
    assert not answer("show", first["run_id"])["applied"]


async def test_a_shared_edit_is_applied_or_not_whichever_run_last_moved_it(project):
    first = (await play(project, 'adds("a"), Shell("s", "true", repeatable=True)')).run_id
    fork = (await back_to(project, "s", fork=True)).run_id

    def applied():
        return {
            (project / "a").exists(),
            *(runs.show(project, one).applied for one in (first, fork)),
        }

    for undoing, applying in [(first, first), (fork, first), (first, fork), (fork, fork)]:
        await runs.undo(project, undoing)
        assert applied() == {False}
        await runs.apply(project, applying, lambda _: None)
        assert (applied(), words(project, "a")) == ({True}, ["a"])


class Killed(BaseException):
    pass


@pytest.mark.parametrize(
    ("step", "fork"),
    [
        ("api.rewinds.take_back", True),
        ("workflow.rewinds.rewind", False),
        ("api.rewinds.in_order", False),
    ],
)
async def test_a_rewind_that_is_cut_off_is_finished_by_a_resume(project, monkeypatch, step, fork):
    def die(*_):
        raise Killed

    await play(project, 'adds("a"), Shell("s", "cat a >> s", repeatable=True)')
    with monkeypatch.context() as patch:
        patch.setattr(f"selfmend.{step}", die)
        with pytest.raises(Killed):
            await back_to(project, "a", fork=fork)

    shown = details.run_details(project, "last")
    assert (shown.result.status, shown.resumable) == ("interrupted", True)
    assert shown.result.applied == (project / "a").exists()
    assert "going back to a" in shown.result.recommendation
    assert (await back_to(project, None)).status == "unchecked"
    assert words(project, "a", "s") == ["a", "a", "a"]


async def test_a_rewind_that_cannot_be_made_changes_nothing(project):
    first = await play(
        project, 'Phase("implementation", adds("write")), Human("h", "?"), Shell("last", "true")'
    )
    with pytest.raises(NotFoundError, match="Did you mean 'implementation/write'"):
        await back_to(project, "wrote")
    with pytest.raises(UsageError, match="has not begun"):
        await back_to(project, "last")
    with pytest.raises(UsageError, match="needs --from"):
        await back_to(project, None, fork=True)
    (project / "write").write_text("mine\n")
    for fork in (False, True):
        with pytest.raises(ConflictError):
            await back_to(project, "write", fork=fork)

    now = details.show(project, "last")
    assert (now.run_id, statuses(now)) == (first.run_id, statuses(first))
    assert words(project, "write") == ["mine"]


async def test_a_yes_is_void_if_an_undone_task_then_changes_nothing(project):
    once = 'Agent("a", "Go.", agent="cmd:test -e mark || touch a; echo Done.")'
    await play(project, f'{once}, Approve("go", "Go?"), Human("when", "When?")')
    await say(project, "go", "yes")
    await runs.undo(project, "last")
    (project / "mark").touch()

    assert [one.node for one in (await say(project, "when", "Now.")).questions] == ["go"]


async def test_a_committed_task_that_is_done_again_replaces_its_edit_in_the_next_commit(project):
    commit_all(project)
    nodes = (f'Agent("{name}", "Go.", agent="cmd:echo {name} >> readme")' for name in "ab")
    await play(project, ", ".join(nodes), commit=True)
    await runs.undo(project, "last", "a")

    result = await runs.resume(project, "last", None, {}, Watcher())

    assert (result.status, git(project, "show", "HEAD:readme")) == ("unchecked", "Hello.\nb\na\n")
