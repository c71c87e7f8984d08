"""One list of all that waits, whose items can be dismissed."""

import re

import pytest

from selfmend.api import changes, runs, upkeep
from selfmend.api.home import open_home
from selfmend.api.launch import Watcher, blocking
from selfmend.ledger.log import RunLog
from selfmend.workflow.records import NodeRecord, Shape
from tests.support.dashboard import buttons, propose, refusal, run_plan, text_of


@pytest.fixture
def live(folder):
    """A run that this process owns, and that has a question."""
    with open_home(folder) as home, home.ledger.create("build", "Live", {}) as run_id:
        log = RunLog(home.ledger, run_id)
        log.journal.put("shape:who", Shape("Human", "", (0,), "", ""))
        log.journal.put("node:who", NodeRecord("waiting", detail="Who?"))
        yield log


def items(client, query="status=waiting"):
    page = text_of(client.get(f"/runs?{query}"))
    found = re.findall(r'<(?:li id="item|tr id="run)-(\w+)', page)
    assert re.search(r"<h1>.*?<small>(\d+)", page)[1] == str(len(found))
    return found


def count_on_overview(client):
    return int(re.search(r"Waiting for you</dt><dd>(\d+)", client.get("/").text)[1])


def test_the_overview_and_the_filters_count_the_same_items(client, folder, live):
    stalled = {}
    for status in ["success", "running", "human_needed", *["paused"] * 4]:
        with live.ledger.create("fix", status, {}) as run_id:
            live.ledger.update(run_id, status=status)
        stalled[run_id] = status
    _, crashed, asked, *paused = stalled
    change = propose(folder, kind="other", reason="Retry more.", diff="+x", run_id=paused[0])

    assert items(client) == [live.id, change.id, *paused[:0:-1], asked, crashed]
    assert (count_on_overview(client), "Show all 7" in client.get("/").text) == (7, True)
    assert items(client, "status=human_needed") == [asked, live.id]
    assert items(client, "status=waiting&kind=build") == [live.id]
    assert items(client, "status=waiting&q=RETRY") == [change.id]

    client.post(f"/waiting/{change.id}/dismiss")
    assert (count_on_overview(client), paused[0] in items(client)) == (6, False)
    assert changes.reject(folder, change.id)
    assert (paused[0] in items(client), items(client, "status=dismissed")) == (True, [])


def test_a_dismissal_loses_nothing_and_can_be_taken_back(client, folder):
    before = run_plan(folder, "Approve('go', 'Ship it?')")

    overview = client.post(**buttons(client.get("/?days=30"))["Dismiss"])

    assert (overview.url.query, "Ship it?" in overview.text) == (b"days=30", False)
    assert (items(client), count_on_overview(client)) == ([], 0)
    assert "Ship it?" not in client.get("/changes").text
    assert runs.show(folder, "last") == before
    client.post(**buttons(client.get("/runs?status=dismissed"))["Restore"])
    assert items(client) == [before.run_id]


def test_a_dismissal_ends_when_the_run_moves_on_and_an_old_button_does_nothing(client, folder):
    run = run_plan(folder, "[Approve('stage', 'Stage it?'), Approve('go', 'Ship it?')]")
    dismiss = buttons(client.get("/"))["Dismiss"]
    client.post(**dismiss)

    blocking(runs.answer(folder, "last", "stage", "yes", {}, Watcher()))
    assert "What it waits for has changed" in refusal(client.post(**dismiss))
    assert items(client) == [run.run_id]

    blocking(runs.answer(folder, "last", "go", "yes", {}, Watcher()))
    assert "no longer waits" in refusal(client.post(**dismiss))


def test_a_pass_waits_until_it_is_applied(client, folder):
    node = "Agent('a', 'Go.', agent='cmd:touch a', check=Command('test -f a'))"
    run = run_plan(folder, node, apply=False, sandbox="off")

    assert items(client) == items(client, "status=waiting&kind=run") == [run.run_id]
    assert "have not been applied" in client.get("/").text
    blocking(runs.apply(folder, "last", lambda _: None))
    assert items(client) == []


def test_an_interrupted_run_waits_and_gc_deletes_its_dismissal_with_it(client, folder):
    run = run_plan(folder, "[Call('a', lambda ctx: ctx.stop('Enough.')), Approve('go', 'Go?')]")
    assert (run.status, items(client)) == ("interrupted", [run.run_id])
    client.post(**buttons(client.get("/"))["Dismiss"])

    upkeep.collect_garbage(folder, None)
    assert items(client, "status=dismissed") == [run.run_id]
    upkeep.collect_garbage(folder, 0)
    with open_home(folder) as home:
        assert not any((home.ledger.folder / "dismissed").iterdir())


def test_a_live_run_stays_dismissed_while_it_works_and_returns_when_it_asks_again(client, live):
    client.post(**buttons(client.get("/"))["Dismiss"])

    live.journal.put("other work", 1)
    assert items(client) == []
    live.journal.put("node:who", NodeRecord("waiting", detail="Who?", answers=("Me.",)))
    assert items(client) == [live.id]
