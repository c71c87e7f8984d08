import re
import signal
import time
from pathlib import Path

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend import Command, Task, refine
from selfmend.api import demo, runs, tuning
from selfmend.api.home import open_home
from selfmend.core.errors import UsageError
from selfmend.web.server import Server
from selfmend.web.views import diffs
from tests.support.dashboard import (
    HOSTILE,
    SHOWN_AS,
    bearing,
    guessing,
    propose,
    rate_limited,
    run_plan,
    session_of,
    text_of,
)
from tests.support.projects import Replies, eventually


def test_empty_pages_say_what_to_run(client):
    pages = {"/": "fix", "/runs": "fix", "/techniques": "fix"}
    for path, verb in (pages | {"/patterns": "observe", "/changes": "improve"}).items():
        assert f"<code>selfmend {verb}" in text_of(client.get(path))


def test_a_runs_first_html_has_each_feedback_and_marks_its_interventions(client):
    result = guessing("a", "b", "c", "right")

    page = text_of(client.get("/runs/last"))

    technique = result.history[-1].technique.replace("_", " ").capitalize()
    assert re.findall(r"<pre[^>]*>You said (\w+)", page) == ["a", "b", "c", "right"]
    assert f'<g class="flag"><title>{technique}</title>' in page
    assert re.findall(r'<circle[^>]* cy="([\d.]+)%"', page) == ["75.0", "75.0", "75.0", "0.0"]
    assert technique in text_of(client.get("/techniques"))


def test_the_rows_of_techniques_add_up_to_their_total(client):
    guessing(*"abcdefghijklmnopqrstuvwxyz", max_attempts=26)

    page = text_of(client.get("/techniques"))

    issued = re.findall(r'(?s)scope="rowgroup">.*?<td class="figure">(\d+)', page)
    assert "no technique was left" in page
    assert f"<dt>Interventions</dt><dd>{sum(map(int, issued))}<" in page


def test_each_attempt_shows_its_own_prompt_even_if_the_agent_failed(client):
    agent = Replies("first", ValueError("It broke."), "third")
    guessing(agent, max_attempts=3, interventions=False)

    for number, said in enumerate(["first", "It broke.", "third"]):
        page = client.get(f"/runs/last/attempt?node=fix&iteration={number + 1}")
        prompt, reply = re.findall(r"<pre[^>]*>(.*?)</pre>", text_of(page), re.DOTALL)[-2:]

        assert prompt == agent.prompts[number].strip()
        assert said in reply
    assert client.get("/runs/last/attempt?node=fix&iteration=4").status_code == 404


def test_what_agents_and_users_wrote_stays_text_on_every_page(client, folder):
    fix = guessing(f"{HOSTILE} \ud800", task=HOSTILE, max_attempts=1).run_id
    run_plan(folder, f"Human('who', {HOSTILE!r})")
    change = propose(
        folder, reason=HOSTILE, diff=f"--- a/x.py\n+++ b/x.py\n@@ -0,0 +1 @@\n+#{HOSTILE}\n"
    )
    client.post("/api/outcomes", json=[{"task_type": HOSTILE, "error": HOSTILE}] * 3)
    pages = ["/", "/runs", f"/runs/{fix}", f"/runs/{fix}/attempt?node=fix&iteration=1"]

    for path in [*pages, "/runs/last", "/patterns", "/changes", f"/changes/{change.id}"]:
        page = client.get(path)

        assert SHOWN_AS in text_of(page), path
        assert not re.search("<img src=x|\x1b|\u202e", page.text), path
    assert "<img src=x" not in client.get("/runs", params={"q": HOSTILE, "status": HOSTILE}).text
    assert client.get(f"/api/runs/{fix}").status_code == 200


def test_the_list_of_runs_is_paged_within_its_filter(client, folder):
    with open_home(folder) as home:
        for number in range(52):
            with home.ledger.create("fix", f"Task {number}." if number else "Other", {}) as run_id:
                home.ledger.update(run_id, status="failed" if number % 2 else "plateau_detected")

    first = text_of(client.get("/runs?q=task&status=failed"))
    (older,) = re.findall(r'rel="next" href="(.*?)"', first)

    for path in (older, "/runs?q=task&page=9"):
        assert re.findall(r">(Task \d+\.|Other)<", text_of(client.get(path))) == ["Task 1."]
    assert "52 failed" in text_of(client.get("/"))


def test_a_page_past_the_last_shows_the_last(client, folder):
    assert propose(folder).id in text_of(client.get("/changes?page=9"))


def test_a_pattern_names_the_change_that_covers_it_or_why_none_will_come(client, folder):
    def said():
        page = text_of(client.get("/patterns?days=30"))
        return sorted(re.findall(r"No proposal [^<]*|Change \w{8}", page))

    old = {"task_type": "old", "error": "timed out", "timestamp": time.time() - 20 * 86_400}
    overloaded = {"task_type": "summarise", "error": "529 overloaded"}
    client.post("/api/outcomes", json=[*rate_limited(5), *[overloaded, old] * 3])
    never = "No proposal will come. It has not recurred in the last 7 days."
    assert said() == [never, "No proposal yet. ", "No proposal yet. "]

    (change,) = tuning.improve(folder).changes

    assert said() == [f"Change {change.id}", f"Change {change.id}", never]

    client.post(f"/changes/{change.id}/rollback")
    instead = tuning.propose(folder, "summarise", retries=9)
    assert said() == [f"Change {instead.id}", f"Change {instead.id}", never]


def test_an_earlier_frame_shows_the_plan_as_it_was(client, folder):
    run_plan(folder, "[Call('a', lambda ctx: 1), Call('b', lambda ctx: 2)]")

    def statuses(query):
        return re.findall(r'data-status="(\w+)"', text_of(client.get(f"/runs/last{query}")))

    assert statuses("?frame=1") == ["pending", "pending"]
    assert statuses("?frame=3") == ["done", "pending"]
    assert statuses("") == statuses("?frame=99") == ["done", "done"]


def test_a_held_change_is_applied_and_undone_but_never_over_an_edit(client, folder):
    (file := folder / "answer.py").write_text("x = 1\n")
    task = Task("", check=Command("grep -q 42 answer.py"), dir=folder)
    refine(task, Replies("answer.py\n```python\nx = 42\n```"), apply=False)
    assert '<span class="number">42</span>' in client.get("/runs/last").text

    assert "Applied to your files" in text_of(client.post("/runs/last/apply"))
    assert file.read_text() == "x = 42\n"
    undone = text_of(client.post("/runs/last/undo"))
    assert "Not applied" in undone
    assert "You undid the edits to 1 file: answer.py" in undone
    assert file.read_text() == "x = 1\n"

    file.write_text("x = 2\n")
    refused = client.post("/runs/last/apply")
    assert (refused.status_code, "conflict" in refused.text) == (409, True)
    assert file.read_text() == "x = 2\n"


def test_a_failed_change_shows_what_fails_and_has_its_own_button(client, folder):
    (file := folder / "answer.py").write_text("x = 1\n")
    task = Task("", check=Command("grep -q 42 answer.py"), dir=folder)
    refine(task, Replies("answer.py\n```python\nx = 41\n```"), max_attempts=1)
    page = text_of(client.get("/runs/last"))
    assert "Attempt 1 did not pass" in page
    assert re.findall(r"<button[^>]*>(Apply.*?)<", page) == [
        "Apply although it fails",
        "Apply attempt 1, which did not pass",
    ]
    assert 'class="primary"' not in page

    assert client.post("/runs/last/apply").status_code == 409
    assert file.read_text() == "x = 1\n"
    assert "Applied to" in text_of(client.post("/runs/last/apply", data={"force": "true"}))


def test_an_answer_resumes_the_run_in_a_process_without_the_token(client, folder, monkeypatch):
    monkeypatch.setenv("SELFMEND_TOKEN", "chosen-by-the-user")
    run_plan(folder, "[Approve('go', 'Ship it?'), Shell('work', 'env > e; mv e seen; sleep 600')]")
    assert "Ship it?" in text_of(client.get("/"))
    assert client.post("/runs/last/answer", data={"node": "go", "text": "hm"}).status_code == 409

    client.post("/runs/last/answer", data={"node": "go", "text": "yes"})

    eventually((folder / "seen").exists)
    assert "SELFMEND_TOKEN" not in (folder / "seen").read_text()
    assert "/resume" in text_of(client.post("/runs/last/stop"))
    assert runs.show(folder, "last").status == "interrupted"


def test_a_run_that_cannot_be_resumed_says_why(client):
    guessing("no", max_attempts=1)

    refused = client.post("/runs/last/resume")

    assert "/resume" not in text_of(client.get("/runs/last"))
    assert (refused.status_code, "Call refine() again" in refused.text) == (409, True)


def test_the_demo_is_shown_only_until_the_project_has_something(serving, folder, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(folder.parent))
    run_plan(demo.make_project(), "Call('a', lambda ctx: 1)")

    with serving(Path()) as server, httpx2.Client(headers=bearing(server.access.token)) as client:
        before = client.get(f"{server.url}runs").text
        client.post(f"{server.url}api/outcomes", json={"success": True})
        after = client.get(f"{server.url}runs").text

    assert ("plan.py" in before, "This is the demo" in before) == (True, True)
    assert ("plan.py" in after, "This is the demo" in after) == (False, False)


def test_the_command_prints_a_link_that_works_and_ends_cleanly_mid_stream(selfmend, project):
    with selfmend.start("serve", "--port", "0") as process, httpx2.Client(timeout=60) as client:
        try:
            link = httpx2.URL(process.stdout.readline().split()[-1])
            page = client.get(link)
            assert (link.host, page.status_code) == ("127.0.0.1", 200)
            events = link.join(f"{session_of(page)}/api/runs/last/events")
            with pytest.raises(UsageError, match=r"already in use.*--port"):
                Server(project, "127.0.0.1", link.port)
            with open_home(project) as home, home.ledger.create("fix", "Live", {}):
                with client.stream("GET", events) as stream:
                    process.send_signal(signal.SIGINT)
                    assert b"event: end" not in stream.read()
                assert (process.communicate()[1], process.returncode) == ("", 0)
        finally:
            process.kill()


@pytest.mark.parametrize("name", ["x.py", "x.sql", "x"])
@given(st.lists(st.tuples(st.sampled_from("+- "), st.text("-+@ \"'#\\ab\f\u2028", max_size=6))))
def test_a_diff_shows_every_line_of_a_hunk_exactly(name, rows):
    rows = [("-", "-- a/other"), ("+", "++ b/other"), *rows]
    old, new = (sum(sign != other for sign, _ in rows) for other in "+-")
    body = "".join(f"{sign}{text}\n" for sign, text in rows)

    (file,) = diffs.parse(f"--- a/{name}\n+++ b/{name}\n@@ -1,{old} +1,{new} @@\n{body}")

    signs = {"added": "+", "removed": "-", "same": " "}
    shown = [
        (signs[one.kind], "".join(t for _, t in one.tokens) or one.text) for one in file.lines[1:]
    ]
    assert (file.path, shown) == (name, rows)
