"""The dashboard in a real Chromium."""

import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from selfmend.api import outcomes, tuning, upkeep
from selfmend.api.home import open_home
from selfmend.ledger.tables import attempts
from tests.support.dashboard import HOSTILE, guessing, rate_limited, run_plan, write_plan
from tests.support.projects import Command
from tests.support.tools import require

PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture
def page(server):
    """Any error in a script, or breach of the content security policy, fails the test."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=require("chromium"), args=["--disable-gpu", "--disable-quic"]
        )
        page, faults = browser.new_page(base_url=server.url), []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(server.url) or faults.append(sent.url))
        yield page
        browser.close()
    assert faults == []


def test_a_live_run_is_watched_its_rewrite_approved_and_it_finishes(server, page, folder, scripted):
    first = 'Shell("first", "until test -f ../go; do sleep 0.1; done; echo x >> effects")'
    broken = 'Shell("make", "exit 7", repeatable=True)'
    write_plan(folder, f'Supervisor({first}, {broken}, goal=Command("test -f made"), cooldown=0)')
    rewriter = scripted("true", "sed -i 's/exit 7/touch made/' plan.py")
    process = Command(folder).start("run", "plan.py", "--agent", rewriter.spec)
    status, states = page.locator("#status"), page.locator("#tree .state")

    page.goto(server.link)
    expect(page).to_have_url(f"{server.url}{server.access.session[1:]}/")
    page.get_by_role("link", name="plan.py").click()
    expect(states.first).to_have_text("running")
    (folder.parent / "go").touch()
    expect(status).to_have_text("Needs you")
    process.communicate()
    expect(page.locator(".ask .diff .added")).to_contain_text("touch made")

    page.get_by_role("button", name="Approve").click()
    expect(status).to_have_text("Success")
    expect(page.locator("article .badge")).to_have_text("Verified")
    assert "touch made" in (folder / "plan.py").read_text()
    assert (folder / "effects").read_text() == "x\n"

    page.get_by_role("slider").press("Home")
    expect(states).to_have_text(["pending", "pending"])


def test_a_refresh_leaves_what_the_reader_opened_typed_and_chose(server, page, folder, scripted):
    agent = "Agent('say', 'Say hello. ' * 900, check=Command('test -f hello'))"
    asking = "Parallel('both', Human('who', 'Who?'), Shell('wait', 'sleep 600'))"
    write_plan(folder, f"[{agent}, {asking}]")
    process = Command(folder).start("run", "plan.py", "--agent", scripted("touch hello").spec)
    page.goto(server.link)
    page.locator("#waiting").get_by_role("button", name="Dismiss").click()
    page.get_by_role("link", name="1 dismissed").click()
    page.get_by_role("link", name="Answer").click()

    page.get_by_label("Your answer").fill("Half an ans")
    page.get_by_role("slider").press("Home")
    page.get_by_text("Diff, tests, prompt and reply").press("Enter")
    prompt = page.locator("details[open] pre").first
    prompt.focus()
    prompt.evaluate("pre => { pre.scrollTop = 50; pre.closest('li').scrollIntoView() }")
    place = prompt.bounding_box()
    with open_home(folder) as home:  # Another node's attempts, which are listed above.
        made = home.log("last").attempts
        (first,) = made
        made.add(replace(first, node="earlier"))
        home.ledger.write(attempts.update().filter_by(node="earlier").values(finished_at=0))
    expect(page.locator(".attempts")).to_have_count(2)

    expect(page.locator("section:has(details[open]) h2")).to_have_text("Attempts at say")
    expect(prompt).to_be_focused()
    assert prompt.evaluate("pre => pre.scrollTop") == 50
    assert prompt.bounding_box() == pytest.approx(place, abs=1)
    expect(page.get_by_label("Your answer")).to_have_value("Half an ans")
    expect(page.locator("#tree .state")).to_have_text(["pending"] * 4)
    with open_home(folder) as home:
        home.ledger.write(attempts.delete().filter_by(node="earlier"))
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#status")).to_have_text("Interrupted")
    process.communicate()

    upkeep.collect_garbage(folder, 0, force=True)
    expect(page.locator("#offline")).to_have_text("What this page shows has been deleted.")


def test_reloads_bookmarks_and_streams_work_and_another_port_is_told_nothing(server, page):
    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(f"{self.path} {self.headers}")
            self.send_error(404)

    received, run = [], guessing("right")
    page.goto(server.link)
    assert page.reload().ok
    page.goto("/runs?q=guess")
    page.get_by_role("link", name="Guess the word.").click()
    expect(page.locator("#status")).to_have_text("Success")
    stream = "url => new Promise(end => new EventSource(url).addEventListener('end', () => end(1)))"
    assert page.evaluate(stream, f"../api/runs/{run.run_id}/events")

    with ThreadingHTTPServer(("127.0.0.1", 0), Other) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        with page.context.expect_page() as opened:
            page.evaluate("url => void open(url)", f"http://127.0.0.1:{other.server_port}/runs")
        opened.value.wait_for_load_state()
        other.shutdown()

    assert received
    assert server.access.cookie not in str(received)
    assert server.access.session[2:] not in str(received)


@pytest.fixture
def history(folder):
    guessing("a", HOSTILE, "c" * 500, "right", task=f"{HOSTILE} {'long' * 30}")
    run_plan(folder, "Phase('ship', Approve('go', 'Ship it?'))")
    outcomes.observe_batch(folder, rate_limited(5))
    tuning.improve(folder)


def test_every_page_fits_a_phone_and_the_locked_one_takes_the_token(history, server, page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto("/?days=30&token=mistyped")
    expect(page.get_by_role("alert")).to_contain_text("not this server")
    expect(page).to_have_url(f"{server.url}?days=30")
    page.get_by_label("Token").fill(server.access.token)
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{server.url}{server.access.session[1:]}/?days=30")
    links = page.locator(".top nav a, .runs a")
    expect(links).to_have_count(8)

    for path in links.evaluate_all("links => links.map(link => link.pathname)"):
        assert page.goto(path).ok
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360, path
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 17, 21)")
