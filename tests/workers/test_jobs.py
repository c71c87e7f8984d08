"""Jobs on workers in this process, through real PostgreSQL and Temporal servers."""

import asyncio
import socket

import pytest

from selfmend import Command, Function, Metric, Task, UsageError, arefine
from selfmend.api import runs, upkeep
from selfmend.workers.temporal import dispatch
from selfmend.workspace.sandbox import Isolation
from tests.support.files import write_files
from tests.support.projects import eventually


async def test_workers_share_nothing_but_the_servers_and_set_up_once_each(team):
    home = team.hire(slots=1, limit=Isolation("off"))
    write_files(team.project, {"lib/deep/naïve.bin": "\0\r\n"})
    (team.project / "link").symlink_to("README")
    setup = f"pwd >> {team.folder}/setups; mkdir -p node_modules/.bin; cd node_modules/.bin; "
    setup += 'echo "test -d $PWD && echo done" > tool; chmod +x tool'
    agent = team.agent("test -L link -a -f lib/deep/*.bin && tool > $task")
    tasks = team.tasks("a", "b", needs={"b": ["a"]})

    result = await team.build(tasks, agent, setup=setup, sandbox="off")

    assert result.status == "success"
    assert [(team.project / name).read_text() for name in "ab"] == ["done\n", "done\n"]
    assert [(task, folder.startswith(str(home))) for task, folder in team.asked] == [
        ("a", True),
        ("b", True),
    ]
    places = (team.folder / "setups").read_text().splitlines()
    assert [place.startswith(str(home)) for place in places] == [True, False]  # Then the owner.
    assert (len(result.history), result.usage.calls) == (2, 2)
    assert (await runs.undo(team.project, "last"))[1] == ("a", "b")


async def test_edits_that_conflict_are_made_again_on_the_current_files(team):
    team.hire()
    both_began = "until [ $(wc -l < $team/asked) -ge 2 ]; do sleep 0.05; done"
    agent = team.agent(f"{both_began}; echo done > $task; sed -i s/shop/shop-$task/ README")

    result = await team.build(team.tasks("a", "b"), agent)

    assert result.status == "success"
    assert (team.project / "README").read_text().strip() in ("A shop-a-b.", "A shop-b-a.")
    assert len(team.asked) == 3


async def test_a_failed_job_goes_on_after_a_resume_even_without_workers(team, monkeypatch):
    team.hire()
    agent = team.agent("[ $(wc -l < $team/asked) = 1 ] && echo no > $task || echo done > $task")
    first = await team.build(team.tasks("a"), agent, max_attempts=1)
    monkeypatch.delenv("SELFMEND_TEMPORAL")

    second = await runs.resume(team.project, "last", None, {"max_attempts": 2}, team.watcher)

    assert (first.status, second.status) == ("max_iterations_reached", "success")
    assert "+no" in first.solution
    assert [attempt.iteration for attempt in second.history] == [1, 2]


async def test_what_a_worker_cannot_check_or_should_not_start_is_told_as_it_is_here(team):
    team.hire()
    unusable = Task("Go.", check=Command("no-such-program"), dir=team.project)
    passing = Task("Go.", check=Command("true"), dir=team.project)

    assert (await arefine(unusable, agent=team.agent())).status == "evaluation_failed"
    with pytest.raises(UsageError, match="On a worker: The check already passes"):
        await arefine(passing, agent=team.agent())


async def test_a_job_that_holds_code_runs_on_its_owner_and_says_so(team):
    (plan := team.folder / "plan.py").write_text(
        "from selfmend import Agent\n"
        "def plan(ctx):\n"
        "    return Agent('a', 'Finish <a>.', stop_when=lambda ctx: False)\n"
    )
    task = Task("Say hello.", check=Function(lambda reply: reply == "hello"))

    assert (await team.build(plan, team.agent(), "run")).status == "unchecked"
    assert (await arefine(task, agent="cmd:echo hello", on_event=team.events.append)).score == 1
    assert "a runs on this machine, since its calls pass through middleware or stop" in team.said
    assert "fix runs on this machine, since its check is a Python object" in team.said


async def test_stop_ends_the_agents_on_workers(team):
    team.hire()
    agent = team.endless_agent()
    building = asyncio.create_task(team.build(team.tasks("a"), agent))
    await asyncio.to_thread(eventually, team.is_agent_alive)

    await runs.stop(team.project, "last")

    assert (await building).status == "interrupted"
    await asyncio.to_thread(eventually, lambda: not team.is_agent_alive())


async def test_many_jobs_at_once_overspend_by_no_more_than_one_call(team):
    team.hire(slots=2), team.hire(slots=3)
    five_thousand_tokens = team.agent("yes word | head -c 19000")

    result = await team.build(team.tasks(*"abcde"), five_thousand_tokens, max_tokens=12_000)

    assert (result.status, len(team.asked)) == ("budget_exhausted", 3)


async def test_with_no_worker_a_run_says_so_pauses_and_resumes(team, monkeypatch):
    monkeypatch.setattr(dispatch, "LOOK_SECONDS", 0.1)

    paused = await team.build(team.tasks("a"), team.agent(), max_wait=0)
    team.hire()
    resumed = await runs.resume(team.project, "last", None, {"max_wait": 60}, team.watcher)

    assert (paused.status, resumed.status) == ("paused", "success")
    assert "No worker is listening" in paused.recommendation
    assert len(team.asked) == 1


async def test_a_worker_with_another_ledger_is_named_as_the_fault(team, postgres, monkeypatch):
    monkeypatch.setattr(dispatch, "LOOK_SECONDS", 0.1)
    monkeypatch.setattr("selfmend.workers.temporal.workflow.MAX_CLAIMS", 1)
    team.url = postgres.new_ledger()
    team.hire()

    result = await team.build(team.tasks("a"), team.agent())

    assert result.status == "paused"
    assert "needs the same SELFMEND_DB" in result.recommendation
    assert team.told[-1].startswith(f"A job of run {result.run_id}: handed back to the queue. The")


async def test_a_temporal_that_is_away_or_refuses_pauses_the_run(team, monkeypatch):
    monkeypatch.setenv("SELFMEND_TEMPORAL_NAMESPACE", "unknown")
    refused = await team.build(team.tasks("a"), team.agent(), max_wait=0)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("SELFMEND_TEMPORAL", f"127.0.0.1:{closed.getsockname()[1]}")
        away = await runs.resume(team.project, "last", None, {}, team.watcher)

    assert (refused.status, away.status) == ("paused", "paused")
    assert "refuses: Namespace unknown is not found" in refused.recommendation
    assert "cannot be reached: Connection refused" in away.recommendation


async def test_a_holdout_is_hidden_from_a_workers_agent_and_still_judges(team):
    team.hire()
    write_files(team.project, {"test_secret.sh": "grep -q fully a"})
    agent = team.agent(
        "ls test_secret.sh && exit 1\n"
        "[ $(wc -l < $team/asked) = 1 ] && echo done > a || echo fully done > a"
    )
    task = Task("Finish <a>.", check=Command("grep -qs done a"), dir=team.project)

    result = await arefine(task, agent=agent, holdout="sh test_secret.sh")

    assert [attempt.passed for attempt in result.history] == [False, True]
    assert sorted(path.name for path in team.project.iterdir()) == ["README", "a", "test_secret.sh"]


async def test_a_job_shows_as_queued_until_a_worker_has_it(team):
    def states():
        return [one.status for one in team.events if one.type == "NodeChanged"]

    building = asyncio.create_task(team.build(team.tasks("a"), team.agent()))
    await asyncio.to_thread(eventually, lambda: "queued" in states())
    shown = runs.show(team.project, "last").nodes[0].status
    team.hire()
    await building

    assert (shown, states()) == ("queued", ["running", "queued", "running", "done"])


async def test_doctor_says_whether_temporal_has_workers(team, monkeypatch):
    def row():
        return upkeep.doctor(team.project).essentials[-1]

    monkeypatch.setattr(upkeep, "survey", tuple)
    alone = await asyncio.to_thread(row)
    team.hire()
    await asyncio.to_thread(eventually, lambda: row().usable)
    monkeypatch.setenv("SELFMEND_TEMPORAL", "nonsense")

    assert (alone.name, alone.usable) == ("temporal", False)
    assert "Start one with `selfmend worker`" in alone.detail
    assert "must be HOST:PORT" in row().detail


async def test_a_change_of_dependencies_is_held_and_then_checked_on_a_worker(team):
    team.hire()
    agent = team.agent("echo done > $task; echo lib==2 > requirements.txt")
    held = await team.build(team.tasks("a"), agent)
    (team.project / "README").write_text("Edited meanwhile.\n")

    done = await runs.resume(team.project, "last", None, {"setup": "true"}, team.watcher)

    assert (held.status, done.status, len(team.asked)) == ("human_needed", "success", 1)
    assert "-r requirements.txt" in held.recommendation


async def test_a_metric_is_measured_and_proven_on_a_worker(team):
    home = team.hire()
    task = Task(
        "Finish <a>.", [Command("test -s README"), Metric("wc -c < README")], dir=team.project
    )

    result = await arefine(task, team.agent("echo A > README"), max_attempts=1)

    assert (result.status, result.metric.before, result.metric.after) == ("success", 8, 2)
    assert team.asked[0][1].startswith(str(home))
    assert (team.project / "README").read_text() == "A\n"
