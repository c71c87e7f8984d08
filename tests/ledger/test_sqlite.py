"""A ledger in a file: with an old SQLite, and on a network file system."""

import sqlite3
from contextlib import closing
from functools import cache
from types import SimpleNamespace

import psutil
import pytest

from selfmend import RSILoop
from selfmend.api.machines import copy_ledger
from selfmend.core.secrets import Redactor
from selfmend.ledger import database, memories, mounts
from selfmend.ledger.damage import LedgerError
from selfmend.ledger.leases import Claim, Leases, WorkerNote
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.outcomes import Outcomes
from selfmend.ledger.tallies import StoredOutcome
from tests.support.dashboard import guessing


@pytest.fixture(autouse=True)
def folder(chosen_database, project, monkeypatch):
    monkeypatch.delenv("SELFMEND_DB", raising=False)
    monkeypatch.chdir(project)
    return project


@pytest.fixture
def statements(monkeypatch):
    """All that SQLite is asked."""
    asked, connect = [], sqlite3.dbapi2.connect

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(asked.append)
        return connection

    monkeypatch.setattr(sqlite3.dbapi2, "connect", traced)
    return asked


@pytest.fixture
def mount(monkeypatch):
    def mounted(*table):
        listed = [SimpleNamespace(mountpoint=str(place), fstype=kind) for place, kind in table]
        monkeypatch.setattr(psutil, "disk_partitions", lambda **_: listed)
        monkeypatch.setattr(mounts, "_type_of", cache(mounts._type_of.__wrapped__))

    return mounted


def opened(folder):
    return closing(Ledger(folder, folder, Redactor({}), None))


def test_nothing_needs_the_returning_that_came_with_sqlite_3_35(folder, tmp_path, statements):
    assert guessing("wrong", "right").status == "success"
    RSILoop().observer.record_simple("summarise")
    assert copy_ledger(folder, f"sqlite:///{tmp_path}/copy.db").rows["attempts"] == 2
    with opened(tmp_path) as ledger, ledger.create("build", "Tasks", {}) as run_id:
        ticket = Leases(ledger, run_id).offer("a", "terms", {}).ticket
        Claim.make(ledger, ticket, 1).add([WorkerNote("report", "", "done")])

    assert any(sql.startswith("INSERT INTO notes") for sql in statements)
    assert [sql for sql in statements if "RETURNING" in sql] == []


def test_an_outcome_that_is_replaced_is_counted_once(tmp_path):
    record = {"id": "1", "at": 1.0, "task_type": "a", "source": "b", "issues": [], "quality": 3}
    with opened(tmp_path) as ledger:
        for success in (False, True):
            Outcomes(ledger).add([StoredOutcome(record | {"success": success}, "")], replace=True)
        (tally,) = Outcomes(ledger).tallies.between("all", 0).values()

    assert (tally.outcomes, tally.failures) == (1, 0)


def test_too_old_a_sqlite_is_refused_before_any_call(folder, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))

    with pytest.raises(LedgerError, match=r"needs 3\.32 or later.*--managed-python"):
        guessing(pytest.fail)


def test_on_a_network_file_system_a_ledger_leaves_wal_mode_for_good(tmp_path, mount):
    def count():
        with opened(tmp_path) as ledger:
            memories.remember(ledger, str(len(memories.memory_keys(ledger))), 1)
            uses_wal = (tmp_path / f"{database.FILE_NAME}-shm").exists()
            return len(memories.memory_keys(ledger)), uses_wal

    mount(("/", "ext4"))
    assert count() == (1, True)
    mount(("/", "ext4"), (tmp_path, "nfs4"))
    assert count() == (2, False)
    mount(("/", "ext4"))  # As the server that exports it sees it.
    assert count() == (3, False)


def test_the_mount_that_counts_is_the_last_and_nearest_to_the_real_file(tmp_path, mount):
    home = tmp_path / "home"
    (tmp_path / "link").symlink_to(home)
    mount(("/", "ext4"), (home, "autofs"), (home, "nfs"), (home / "scratch", "xfs"))

    places = ("home", "link", "home/scratch", "homely")
    found = [mounts.is_on_network(tmp_path / place / "ledger.db") for place in places]
    assert found == [True, True, False, False]
