"""Ledgers on either database. With PYTEST_LEDGER=postgres, every test gets one on PostgreSQL."""

import os

import pytest

from tests.support.servers import Postgres


@pytest.fixture(scope="session")
def postgres():
    with Postgres.running() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path, monkeypatch):
    """An empty database of each kind in turn, which SELFMEND_DB names too."""
    chosen = f"sqlite:///{tmp_path}/ledger.db"
    if request.param == "postgres":
        chosen = request.getfixturevalue("postgres").new_ledger()
    monkeypatch.setenv("SELFMEND_DB", chosen)
    return chosen


@pytest.fixture(autouse=True)
def chosen_database(request, isolated_environment, monkeypatch):
    if os.environ.get("PYTEST_LEDGER") == "postgres":
        monkeypatch.setenv("SELFMEND_DB", request.getfixturevalue("postgres").new_ledger())
