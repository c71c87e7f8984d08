"""A server stalls while a paid call is under way on a worker that lives."""

import asyncio
from datetime import timedelta

import pytest

from selfmend.ledger import leases
from selfmend.workers.temporal import connection, dispatch, listener, workflow
from tests.support.projects import eventually

WAITS = "until [ -f $team/go ]; do sleep 0.05; done; echo done > $task"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(workflow, "SILENCE", timedelta(seconds=1))
    monkeypatch.setattr(dispatch, "LOOK_SECONDS", 0.1)
    monkeypatch.setattr(leases, "BEAT_SECONDS", 0.1)
    monkeypatch.setattr(leases, "MISSED_BEATS", 100)


async def until(condition):
    await asyncio.to_thread(eventually, condition)


def told(team, words):
    return any(words in line for line in team.told)


async def test_a_job_that_temporal_hands_out_again_stays_with_its_worker(team, temporal):
    team.hire(), team.hire()
    building = asyncio.create_task(team.build(team.tasks("a"), team.agent(WAITS)))
    await until(lambda: team.asked)

    # Temporal may wake to a waiting heartbeat before it sees the silence, and then needs another.
    while not (told(team, "Standing by") or len(team.asked) > 1):
        with temporal.stalled():
            await asyncio.sleep(2)
        await asyncio.sleep(2)
    (team.folder / "go").touch()

    result = await building
    assert (result.status, result.usage.calls, len(team.asked)) == ("success", 1, 1)


async def test_a_run_does_not_pause_for_temporal_while_a_job_is_under_way(
    team, temporal, monkeypatch
):
    monkeypatch.setattr(connection, "PATIENCE_SECONDS", 0)
    team.hire(slots=1)
    building = asyncio.create_task(team.build(team.tasks("a", "b"), team.agent(WAITS)))
    await until(lambda: team.asked)
    monkeypatch.setattr(dispatch, "CALL_TIMEOUT", timedelta(seconds=0.2))
    monkeypatch.setattr(connection, "CALL_TIMEOUT", timedelta(seconds=0.2))

    with temporal.stalled():
        await until(lambda: "The jobs under way go on" in team.said or building.done())
        (team.folder / "go").touch()
        result = await building

    assert (result.status, len(team.asked)) == ("paused", 1)
    assert [attempt.passed for attempt in result.history] == [True]


async def test_a_worker_that_doubted_the_ledger_keeps_its_job_and_its_slot(team, monkeypatch):
    team.hire(slots=1)
    building = asyncio.create_task(team.build(team.tasks("a", "b"), team.agent(WAITS)))
    await until(lambda: team.asked)

    with monkeypatch.context() as away:
        away.setattr(listener.Worker, "reaches_ledger", lambda _: False)
        await until(lambda: told(team, "has not answered"))
    await until(lambda: sum("Listening" in line for line in team.told) == 2)
    assert len(team.asked) == 1
    (team.folder / "go").touch()

    assert (await building).status == "success"
    assert sorted(task for task, _ in team.asked) == ["a", "b"]
