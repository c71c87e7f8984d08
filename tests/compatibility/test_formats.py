"""A ledger of any format that was released opens whole, and its runs go on."""

import itertools
import sqlite3
import time
from contextlib import closing

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from fastapi.testclient import TestClient

from selfmend import RSILoop
from selfmend.api.home import open_home
from selfmend.ledger.tables import REVISION, metadata
from selfmend.web.guard import ServerAccess
from selfmend.web.server import create_app
from selfmend.web.site import ServedProject
from tests.compatibility import kept
from tests.support.dashboard import ORIGIN, TOKEN, bearing, events_in, text_of
from tests.support.tuning import needs_retries, statuses, work
from tests.support.verbs import answer


def as_far_as(then, now):
    """`now`, without advice, or the fields and unused techniques that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        names = (then.keys() & now.keys()) - {"suggested_action"}
        return {name: as_far_as(then[name], now[name]) for name in names}
    if isinstance(then, list) and isinstance(now, list):
        then, now = used(then), used(now)
        return [*map(as_far_as, then, now), *now[len(then) :]]
    return now


def used(items):
    return [one for one in items if not (isinstance(one, dict) and one.get("issued") == 0)]


def change(kind, status):
    return next(one for one in answer("changes") if (one["kind"], one["status"]) == (kind, status))


def test_the_present_format_is_kept():
    assert (kept.FORMATS / str(int(REVISION)) / "ledger.sql").is_file()


def test_it_gets_todays_tables_and_loses_no_row(earlier):
    with closing(sqlite3.connect(kept.state_of(earlier.project) / "ledger.db")) as file:
        tables = file.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        counts = {name: f"SELECT count(*) FROM {name}" for (name,) in tables}
        before = {name: file.execute(query).fetchall() for name, query in counts.items()}

    with open_home(earlier.project) as home:
        after = {name: home.ledger.read(sa.text(query)) for name, query in counts.items()}
        differences = home.ledger.transact(
            lambda connection: compare_metadata(MigrationContext.configure(connection), metadata)
        )

    assert [(0,)] not in before.values()
    assert (after, differences) == (before, [])


def test_the_verbs_answer_as_they_did(earlier, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: earlier.at)

    for arguments, then in earlier.answers.items():
        assert as_far_as(then, answer(*arguments.split())) == as_far_as(then, then), arguments
    assert {run["run_id"] for run in answer("runs")} == {*earlier.runs.values()}
    assert answer("export", earlier.project.parent / "out")["outcomes"] == 21


def test_the_dashboard_shows_all_of_it(earlier, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: earlier.at)
    app = create_app(ServedProject(earlier.project), ServerAccess(TOKEN))
    client = TestClient(app, base_url=ORIGIN, headers=bearing(TOKEN))
    pages = {
        "/": "Ship it?",
        "/runs": "Do <away>.",
        "/runs?q=DO+<SECOND>": "tasks.yaml",
        "/runs?status=waiting": "Its process died",
        "/techniques": "on wrong results",
        "/patterns": "429 Too Many Requests",
        "/changes": "retries = 2",
        "/metrics": 'selfmend_runs{status="crashed"} 1',
        f"/runs/{earlier.runs['fix']}/attempt?node=fix&iteration=4": "Do <stuck>.",
        **{f"/runs/{run}": run for run in earlier.runs.values()},
    }

    for path, shown in pages.items():
        assert shown in text_of(client.get(path)), path
    for run in earlier.runs.values():
        first, *_, last = events_in(client.get(f"/api/runs/{run}/events").iter_lines())
        assert (first["data"]["type"], last["event"]) == ("RunStarted", "end")


def test_its_paused_plan_goes_on_and_repeats_nothing(earlier):
    assert answer("resume", earlier.runs["paused"], code=3)["questions"][0]["node"] == "ship/go"

    result = answer("answer", earlier.runs["paused"], "go", "yes")

    assert result["nodes"][-1]["output"] == ["v1", "blue", 2, 2]
    assert (result["status"], earlier.read("effects")) == ("success", "x\n")


def test_its_crashed_run_goes_on_and_forgets_no_call(earlier):
    result = answer("resume", earlier.runs["crashed"])

    assert (result["usage"]["calls"], earlier.read("away")) == (2, "done\n")


def test_its_edits_are_applied_and_taken_back_after_a_collection(earlier):
    with open_home(earlier.project) as home:
        home.project.store.collect(grace=-60)

    assert answer("undo", earlier.runs["fix"])["paths"] == ["number"]
    assert answer("apply", earlier.runs["held"])["paths"] == ["held"]
    answer("rollback", change("rewrite", "verified")["id"])

    assert (earlier.read("number"), earlier.read("held")) == ("0\n", "done\n")
    assert "exit 7" in earlier.read("healed.py")


def test_its_proposed_rewrite_is_approved_and_verified(earlier):
    answer("approve", change("rewrite", "proposed")["id"])

    result = answer("resume", earlier.runs["proposed"])

    assert [rewrite["status"] for rewrite in result["rewrites"]] == ["verified"]
    assert "touch made" in earlier.read("proposed.py")


def test_its_trial_goes_on_to_a_verdict(earlier, monkeypatch):
    ticks = itertools.count(earlier.at, 0.001)
    monkeypatch.setattr(time, "time", lambda: next(ticks))
    monkeypatch.setattr(time, "time_ns", lambda: int(next(ticks) * 1e9))
    trial, loop = change("policy", "applied"), RSILoop()

    work(loop, 200, needs_retries(2))
    loop.run_cycle()

    assert change("policy", "verified")["id"] == trial["id"]
    assert "applied" not in statuses(loop)
    assert (loop.policy("summarise").timeout, loop.policy("summarise").retries) == (10, 2)
