"""Real processes, each with a home of its own, killed in mid-run."""

import asyncio
import os
from contextlib import contextmanager

from selfmend.api import runs
from tests.support.projects import Command, eventually


@contextmanager
def worker(team, name, **variables):
    home = team.folder / name
    env = {**os.environ, "HOME": str(home), "SELFMEND_HOME": str(home), **variables}
    with Command(team.folder).start("worker", "--slots", 2, env=env) as process:
        try:
            assert "Listening" in process.stderr.readline()
            yield process
        finally:
            process.kill()


def test_a_task_list_is_finished_though_a_worker_and_then_its_owner_are_killed(team):
    agent = team.agent(
        "case $task$(grep -c ^$task $team/asked) in\n"
        "a1) echo no > a;;\n"
        "a2) exec sleep 600;;\n"
        "b1) until [ -f $team/go ]; do sleep 0.05; done; echo done >> b;;\n"
        "*) echo done >> $task;;\nesac"
    )
    selfmend, tasks = Command(team.project), team.tasks("a", "b", needs={"b": ["a"]})
    with worker(team, "one") as one, selfmend.start("build", tasks, "--agent", agent) as owner:
        try:
            eventually(lambda: len(team.asked) == 2)
            with worker(team, "two") as two:
                one.kill()
                eventually(lambda: len(team.asked) == 4)
                owner.kill()
                with selfmend.start("resume", "last") as heir:
                    assert any(line.startswith("[b]") for line in heir.stdout)
                    (team.folder / "go").touch()
                    assert heir.wait() == 0
                two.terminate()
                assert (two.wait(), two.stdout.read()) == (0, "Stopped after 2 jobs.\n")
        finally:
            owner.kill()
        assert "[a] Taken over by worker" in owner.stdout.read()

    homes = [(task, folder.removeprefix(f"{team.folder}/")[:3]) for task, folder in team.asked]
    assert homes == [("a", "one"), ("a", "one"), ("a", "two"), ("b", "two")]
    assert [(team.project / name).read_text().count("done") for name in "ab"] == [1, 1]
    history = runs.show(team.project, "last").history
    assert [(one.node, one.passed) for one in history] == [("a", False), ("a", True), ("b", True)]


async def test_a_worker_that_is_cut_off_from_the_ledger_alone_hands_its_job_on(
    team, postgres, monkeypatch
):
    monkeypatch.setattr("selfmend.ledger.leases.MISSED_BEATS", 1)
    postgres.execute("CREATE ROLE cut_off SUPERUSER LOGIN")
    agent = team.agent("[ $(wc -l < $team/asked) = 1 ] && exec sleep 600; echo done > $task")
    with worker(team, "one", SELFMEND_DB=team.url.replace("selfmend@", "cut_off@")) as one:
        building = asyncio.create_task(team.build(team.tasks("a"), agent))
        await asyncio.to_thread(eventually, lambda: team.asked)
        postgres.execute("ALTER ROLE cut_off NOLOGIN")
        sessions = "pg_stat_activity WHERE usename = 'cut_off'"
        postgres.execute(f"SELECT pg_terminate_backend(pid) FROM {sessions}")
        team.hire()

        assert (await building).status == "success"
        assert any("takes no jobs" in line for line in one.stderr)

        postgres.execute("ALTER ROLE cut_off LOGIN")
        assert any("Listening" in line for line in one.stderr)


async def test_stop_reaches_the_workers_of_a_run_whose_owner_has_died(team):
    team.hire()
    agent = team.endless_agent()
    with Command(team.project).start("build", team.tasks("a"), "--agent", agent) as owner:
        try:
            await asyncio.to_thread(eventually, team.is_agent_alive)
        finally:
            owner.kill()
    assert team.is_agent_alive()

    await runs.stop(team.project, "last")

    await asyncio.to_thread(eventually, lambda: not team.is_agent_alive())
