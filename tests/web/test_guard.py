import re
import socket

import pytest

from selfmend.api import changes
from selfmend.web.guard import ServerAccess
from selfmend.web.server import MAX_BODY_BYTES
from tests.support.dashboard import (
    ORIGIN,
    RECORD_TOKEN,
    TOKEN,
    bearing,
    guessing,
    propose,
    session_of,
)

PAGES = ["/", "/runs", "/runs/last", "/bench", "/techniques", "/patterns", "/changes", "/nowhere"]
FORMS = ["/runs/last/resume", "/runs/last/answer", "/changes/1/approve"]


@pytest.fixture
def routes(app):
    declared = app.openapi()["paths"]
    return [
        *((method, re.sub(r"{\w+}", "1", path)) for path in declared for method in declared[path]),
        *(("get", path) for path in [*PAGES, "/openapi.json", "/static/base.css"]),
        *(("post", path) for path in FORMS),
    ]


def test_every_route_needs_the_token(stranger, routes, folder):
    for headers in ({}, bearing("wrong"), bearing(""), {"cookie": f"selfmend-8742={TOKEN}x"}):
        answers = [stranger.request(*route, headers=headers) for route in routes]

        assert {answer.status_code for answer in answers} == {401}
        assert not any(folder.name in answer.text for answer in answers)


def test_the_second_token_only_records_outcomes_and_reads_the_policy(stranger, routes):
    allowed = [
        route
        for route in routes
        if stranger.request(*route, headers=bearing(RECORD_TOKEN)).status_code != 403
    ]

    assert allowed == [("post", "/api/outcomes"), ("post", "/api/feedback"), ("get", "/api/policy")]
    assert stranger.get("/", params={"token": RECORD_TOKEN}).status_code == 401


def test_the_link_sets_a_cookie_that_scripts_and_other_sites_cannot_use(stranger):
    assert stranger.get("/api/runs", params={"token": TOKEN}).status_code == 401

    page = stranger.get("/", params={"token": TOKEN})
    cookie = page.headers["set-cookie"]

    assert ("HttpOnly" in cookie, "SameSite=Strict" in cookie, TOKEN in cookie) == (1, 1, 0)
    assert stranger.get(f"{session_of(page)}/api/runs").status_code == 200


def test_the_cookie_counts_only_in_a_folder_that_no_refusal_names(stranger, routes):
    page = stranger.get("/", params={"token": TOKEN})
    session, stolen = session_of(page), {"cookie": page.headers["set-cookie"].partition(";")[0]}

    assert "cookie" not in stranger.get("http://127.0.0.1:8743/").request.headers
    stranger.cookies.clear()
    answers = [stranger.request(*route, headers=stolen) for route in routes]
    answers += [stranger.get("/~0123/runs", headers=stolen), stranger.get(f"{session}/runs")]

    assert {answer.status_code for answer in answers} == {401}
    assert not any(session in f"{answer.text}{answer.headers}" for answer in answers)


def test_a_session_ends_with_its_server_even_if_the_token_stays():
    earlier, later = ServerAccess(TOKEN), ServerAccess(TOKEN)

    assert earlier.session != later.session
    assert earlier.cookie != later.cookie


def test_every_address_on_a_page_is_in_the_session_and_text_is_left_alone(stranger, folder):
    guessing("wrong", "right", task='Mend <a href="/text">.')
    propose(folder)
    session = session_of(stranger.get("/", params={"token": TOKEN}))

    for path in [*PAGES, "/runs/"]:
        page = stranger.get(session + path)
        addresses = re.findall(r"""(?<!title)=["'](/[^"']*)""", page.text)

        assert page.status_code == (404 if path == "/nowhere" else 200)
        assert {address.startswith(f"{session}/") for address in addresses} == {True}
        assert f"{session}/text" not in page.text


def test_the_cookie_decides_nothing_unless_our_own_page_sent_it(stranger, folder):
    change = propose(folder)
    session = session_of(stranger.get("/", params={"token": TOKEN}))
    url = f"{session}/changes/{change.id}/reject"

    for origin in (None, "null", "http://127.0.0.1:8743", "https://example.test"):
        assert stranger.post(url, headers={"origin": origin} if origin else {}).status_code == 403
    assert stranger.get(url).url.path == url.removesuffix("/reject")
    assert changes.find(folder, change.id).status == "proposed"

    assert stranger.post(url, headers={"origin": ORIGIN}).status_code == 200
    assert changes.find(folder, change.id).status == "rejected"


def test_a_strangers_host_name_is_refused_even_with_the_token(client):
    def status(host):
        return client.get("/api/runs", headers={"host": host}).status_code

    assert {status(host) for host in ("localhost:1", "127.0.0.1", "[::1]:8742")} == {200}
    assert {status(host) for host in ("example.test", "localhost.example.test", "[", "")} == {400}


def test_bound_beyond_loopback_it_answers_to_addresses_and_its_own_names():
    names = ("192.0.2.7:80", "Build.test", socket.gethostname(), "example.test")

    assert [*map(ServerAccess(TOKEN, host="build.test").answers_to, names)] == [
        True,
        True,
        True,
        False,
    ]


def test_every_answer_forbids_outside_and_inline_code(client, stranger):
    for answer in (client.get("/"), client.get("/api/runs/none"), stranger.get("/")):
        policy = answer.headers["content-security-policy"]

        assert policy.startswith("default-src 'none'; script-src 'self';")
        assert "unsafe" not in policy
        assert answer.headers["cache-control"] == "no-store"


def test_bodies_batches_and_nesting_are_bounded(client):
    def status(body):
        return client.post("/api/outcomes", content=body).status_code

    assert status(b" " * (MAX_BODY_BYTES + 1)) == 413
    assert status(iter([b" " * MAX_BODY_BYTES, b"[]"])) == 413
    assert status(b"[" + b",".join([b'{"success":true}'] * 10_001) + b"]") == 413
    assert status(b"[" * 100_000) == 400
    assert client.get("/api/health").json()["outcomes"] == 0
