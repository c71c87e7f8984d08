"""Leases, reservations, snapshots and settings, with no Temporal."""

import asyncio
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend import Command, SelfmendError, UsageError
from selfmend.api.home import open_home
from selfmend.backends.local.backend import LocalModel
from selfmend.core import defaults
from selfmend.core.backend import Request
from selfmend.core.job import Job
from selfmend.core.settings import Settings
from selfmend.core.usage import Usage
from selfmend.ledger import leases as leasing
from selfmend.ledger import objects, reservations
from selfmend.ledger.leases import Claim, FencedError, Leases, WorkerNote, has_live_worker
from selfmend.ledger.log import RunLog
from selfmend.ledger.reservations import Account
from selfmend.ledger.tables import objects as stored
from selfmend.runtime.budget import Budget, share_of
from selfmend.runtime.context import RunContext
from selfmend.workers import messages, snapshots
from selfmend.workers.messages import why_local
from selfmend.workers.queue import Queue
from selfmend.workers.temporal.connection import Connection, TemporalError
from selfmend.workspace.store import EMPTY, Store


@pytest.fixture
def log(url, project):
    with open_home(project) as home, home.ledger.create("build", "Tasks", {}) as run_id:
        yield RunLog(home.ledger, run_id)


@pytest.mark.parametrize(("login", "local"), [("app", False), ("app:s3cr3t-1", True)])
def test_a_job_whose_check_holds_a_secret_stays_on_this_machine(project, login, local):
    job = Job("a", "Do it.", Command(f"psql postgres://{login}@db"), files=False)
    with open_home(project) as home, home.ledger.create("build", "Tasks", {}) as run_id:
        run = RunContext(RunLog(home.ledger, run_id), Settings(), home.redactor, lambda: None)
        assert bool(why_local(run, job)) == local


def test_a_job_that_an_earlier_version_offered_is_offered_anew(project, monkeypatch):
    job = Job("a", "Do it.", Command("true"))
    with open_home(project) as home, home.ledger.create("build", "Tasks", {}) as run_id:
        run = RunContext(RunLog(home.ledger, run_id), Settings(), home.redactor, lambda: None)
        terms = messages.terms_of(run, job)
        assert messages.terms_of(run, job) == terms
        monkeypatch.setattr(messages, "our_version", lambda: "99.0")
        assert messages.terms_of(run, job) != terms


async def test_the_ceiling_in_tokens_leaves_a_priced_agent_alone(project, monkeypatch):
    monkeypatch.setattr(defaults, "UNPRICED_TOKENS", 1)
    with open_home(project) as home, home.ledger.create("build", "Tasks", {}) as run_id:
        budget = Budget(RunLog(home.ledger, run_id), Settings())
        for _ in range(2):
            async with budget.call("a", LocalModel(None), Request("A prompt")) as (granted, call):
                call.finish(Usage(1, 10**8, 1, 0.0), "A reply")
    assert granted.max_tokens is None


def test_only_the_latest_claimant_can_write(log):
    leases = Leases(log.ledger, log.id)
    ticket = leases.offer("a", "terms", {}).ticket
    old = Claim.make(log.ledger, ticket, 2**40)
    old.add([WorkerNote("entry", "key", "early")])
    new = Claim.make(log.ledger, ticket, 2**42)

    with pytest.raises(FencedError):
        Claim.make(log.ledger, ticket, 2**41)
    with pytest.raises(FencedError):
        old.add([WorkerNote("report", "", "late")])
    with pytest.raises(FencedError):
        RunLog(old.ledger, log.id).calls.begin("a", "agent", Request("A prompt"))
    new.add([WorkerNote("report", "", "in time")])

    assert [note.value for note in leases.notes(ticket, 0)] == ["early", "in time"]
    assert log.calls.spend().usage.calls == 0
    assert Claim.make(log.ledger, ticket, 2**43) is None


async def test_a_job_has_a_live_worker_only_while_its_heartbeat_goes_on(log, monkeypatch):
    leases = Leases(log.ledger, log.id)
    ticket, other = (leases.offer(node, "terms", {}).ticket for node in "ab")
    monkeypatch.setattr(leasing, "BEAT_SECONDS", 0.01)
    claim = Claim.make(log.ledger, ticket, 1)
    assert not await has_live_worker(log.ledger, log.id, ticket)

    monkeypatch.setattr(leasing, "MISSED_BEATS", 10**6)  # A free job must need no watching.
    with claim.held():
        assert await has_live_worker(log.ledger, log.id, ticket)
        assert await has_live_worker(log.ledger, log.id)
        assert not await has_live_worker(log.ledger, log.id, other)

    assert not await has_live_worker(log.ledger, log.id)
    assert claim.notes() == []


@given(st.lists(st.integers(1, 100) | st.none(), max_size=60), st.integers(1, 10))
def test_calls_that_cost_no_more_than_the_dearest_pass_the_limit_by_less_than_one(steps, sharers):
    """A number begins a call of that price, and `None` finishes the oldest."""
    limit, dearest, spent, under_way = 500, 100, 0, []
    for price in steps:
        held = sum(share for share, _ in under_way)
        if price is None:
            spent += under_way.pop(0)[1] if under_way else 0
        elif spent < limit and (share := share_of(limit, Account(spent, held, dearest), sharers)):
            under_way.append((share, price))

        assert spent + sum(price for _, price in under_way) < limit + dearest


async def test_the_first_call_goes_alone_until_its_reservation_lapses(log, monkeypatch):
    async def granted():
        async with budget.call("b", agent, Request("A prompt")) as (request, _):
            return request.max_cost

    budget, agent = Budget(log, Settings(max_cost=2)), LocalModel(None)
    budget.shared = True
    async with budget.call("a", agent, Request("A prompt")) as (_, call):
        call.bill(Usage(1, cost_usd=0.5))
        waiting = asyncio.create_task(granted())
        await asyncio.sleep(0)
        assert not waiting.done()

        monkeypatch.setattr(reservations, "LIFE_SECONDS", -1)
        reservations.renew(log, call)
        assert await waiting == 1.5


def test_a_snapshot_arrives_whole_and_only_what_is_new_travels(log, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshots, "BATCH_OBJECTS", 2)
    here, there = Store(tmp_path / "here"), Store(tmp_path / "there")
    files = {"a/same/x": b"\0\xff", "same/x": b"\0\xff", "b/ü \n": b"", "top": b"1"}
    first = here.write(EMPTY, files)
    snapshots.send(here, log.ledger, [first, EMPTY])
    before = len(log.ledger.read(stored.select()))
    second = here.write(first, {"top": b"2"})
    snapshots.send(here, log.ledger, [second])
    snapshots.fetch(there, log.ledger, [second, EMPTY])

    assert len(log.ledger.read(stored.select())) == before + 2
    assert {path: there.read(second, path) for path in there.files(second)} == files | {"top": b"2"}


def test_a_damaged_snapshot_is_refused_and_an_idle_one_collected(log, tmp_path):
    here, there = Store(tmp_path / "here"), Store(tmp_path / "there")
    snapshots.send(here, log.ledger, [snapshot := here.write(EMPTY, {"a": b"1"})])
    other = stored.update().where(stored.c.name != snapshot)
    log.ledger.write(other.values(content=zlib.compress(b"blob 1\x002")))

    with pytest.raises(SelfmendError, match="damaged"):
        snapshots.fetch(there, log.ledger, [snapshot])
    assert not there.holds(snapshot)

    objects.collect(log.ledger)
    assert objects.sizes(log.ledger, [snapshot])
    log.ledger.update(log.id, status="success")
    objects.collect(log.ledger)
    assert not objects.sizes(log.ledger, [snapshot])


@pytest.fixture
def queue(monkeypatch):
    def read(**variables):
        usual = {"DB": "postgresql://127.0.0.1/x", "TEMPORAL": "127.0.0.1:7233"}
        for name, value in (usual | variables).items():
            monkeypatch.setenv(f"SELFMEND_{name}", value)
        return Queue.from_environment()

    return read


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"TEMPORAL": "http://127.0.0.1"}, "HOST:PORT"),
        ({"DB": ""}, "needs SELFMEND_DB"),
        ({"TEMPORAL_TLS": "maybe"}, "true or false"),
        ({"TEMPORAL_TLS_CA": "missing.pem"}, "PEM file"),
        ({"TEMPORAL_TLS_CERT": __file__}, "both"),
    ],
)
def test_a_wrong_setting_is_named(queue, variables, message):
    with pytest.raises(UsageError, match=message):
        queue(**variables)


def test_an_address_that_the_client_rejects_is_named(queue):
    connection = Connection(queue(TEMPORAL="127.0.0.1:99999"), pytest.fail, max_wait=0)

    with pytest.raises(TemporalError, match="invalid port number"):
        asyncio.run(connection.call(lambda client: client.count_workflows()))


def test_an_api_key_turns_tls_on_and_is_never_shown(queue):
    assert not queue().tls
    keyed = queue(TEMPORAL_API_KEY="not-a-real-key")

    assert keyed.tls
    assert "not-a-real-key" not in f"{keyed} {keyed!r}"
    assert not queue(TEMPORAL_TLS="False").tls


def test_a_server_beyond_loopback_needs_tls_unless_the_user_says_otherwise(queue):
    hosts = ("localhost", "[::1]", "127.0.0.2", "temporal.test", "192.0.2.7", "localhost.test")

    assert [queue(TEMPORAL=f"{host}:7233").tls for host in hosts] == [False] * 3 + [True] * 3
    assert not queue(TEMPORAL="temporal.test:7233", TEMPORAL_TLS="false").tls
