import json
import sqlite3
import threading
from contextlib import closing

import httpx2
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families
from schemathesis.specs.openapi import checks

from selfmend import RSILoop
from selfmend.api import runs, tuning
from selfmend.api.home import open_home
from selfmend.core.backend import Request
from selfmend.core.usage import Usage
from selfmend.ledger.calls import Calls
from tests.support.dashboard import bearing, events_in, guessing, propose, rate_limited
from tests.support.projects import eventually

STUCK = ("a", "b", "c", "right")


def test_runs_are_filtered_and_paged_with_their_spend(url, client, folder):
    with open_home(folder) as home:
        for title, status in (("Älter 100%", "success"), ("Dead", "running"), ("Last", "failed")):
            with home.ledger.create("fix", title, {}) as run_id:
                for _ in range(2 * (status == "success")):
                    call = Calls(home.ledger, run_id).begin("fix", "agent", Request("?"))
                    call.finish(Usage(1, 10, 5, 0.25), "!")
                home.ledger.update(run_id, status=status)

    def titles(**query):
        return [run["title"] for run in client.get("/api/runs", params=query).json()]

    last = client.get("/api/runs", params={"limit": 1, "offset": 2})
    spend = {"calls": 2, "input_tokens": 20, "output_tokens": 10, "cost_usd": 0.5}
    spend["cost_is_partial"] = False
    assert (last.headers["x-total-count"], last.json()[0]["usage"]) == ("3", spend)
    assert titles() == ["Last", "Dead", "Älter 100%"]
    assert titles(status=["crashed", "failed"]) == ["Last", "Dead"]
    assert (titles(q="%"), titles(q="dEAD"), titles(q=run_id[:8])) == (
        ["Älter 100%"],
        ["Dead"],
        ["Last"],
    )
    assert titles(status="running") == titles(kind="build") == titles(q="\0") == []
    families = text_string_to_metric_families(client.get("/metrics").text)
    gauges = {(s.name, *s.labels.values()): s.value for one in families for s in one.samples}
    assert (gauges["selfmend_runs", "crashed"], gauges["selfmend_cost_usd",]) == (1, 0.5)
    assert ("selfmend_health",) not in gauges
    assert "1 of 3" in client.get("/").text


def test_a_run_reads_as_the_command_prints_it_and_without_secrets(client, folder, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", secret := "very-secret-1234")
    run_id = guessing(secret, max_attempts=1).run_id

    answer = client.get(f"/api/runs/{run_id[:4]}")
    attempt = client.get(f"/runs/{run_id}/attempt?node=fix&iteration=1")

    printed = json.loads(json.dumps(runs.show(folder, run_id).to_json()))
    assert answer.json() == printed | {"solution": "[redacted:SHOP_API_KEY]"}
    for shown in (attempt, client.get("/runs/last"), client.get("/api/runs/last/events")):
        assert ("[redacted:SHOP_API_KEY]" in shown.text, secret in shown.text) == (True, False)


def test_mistakes_are_named_in_the_commands_own_form(client):
    for path, status, words in (
        ("/api/runs/abc", 404, "There is no run 'abc'"),
        ("/api/runs/abc/events", 404, "There is no run 'abc'"),
        ("/api/changes/abc", 404, "There is no change 'abc'"),
        ("/api/runs?limit=0", 422, "limit is wrong"),
        ("/api/runs?status=fine", 422, "status is wrong"),
        ("/api/health?days=nan", 422, "days is wrong"),
    ):
        answer = client.get(path)

        assert (answer.status_code, answer.json()["error"]["type"]) == (status, "usage_error")
        assert words in answer.json()["error"]["message"]


def test_events_come_live_and_resume_after_a_drop(server):
    gate = threading.Event()
    run = threading.Thread(target=guessing, args=("a", lambda _: gate.wait(60) and "right"))
    run.start()
    with httpx2.Client(base_url=server.url, headers=bearing(server.access.token), timeout=60) as to:
        eventually(lambda: to.get("api/runs").json())
        seen = []
        with to.stream("GET", "api/runs/last/events") as stream:
            for event in events_in(stream.iter_lines()):
                seen.append(event)
                if event["data"]["type"] == "AttemptFinished":
                    break
        assert to.head("api/runs/last/events").status_code == 200
        rest = {"last-event-id": seen[-1]["id"]}
        with to.stream("GET", "api/runs/last/events", headers=rest) as stream:
            gate.set()
            *later, end = events_in(stream.iter_lines())
    run.join()

    assert seen[-1]["data"]["text"] == "Attempt 1: score 0.25. You said a."
    assert [int(one["id"]) for one in seen + later] == [*range(1, len(seen + later) + 1)]
    assert (later[-1]["data"]["status"], end["event"]) == ("success", "end")


def test_a_batch_may_be_wrapped_in_an_object(client):
    batch = [{"id": "a", "success": True}, {"id": "b", "success": False}]

    assert client.post("/api/outcomes", json={"outcomes": batch}).json()["added"] == 2


@pytest.mark.parametrize(("path", "status"), [("/api/nothing", 404), ("/api/outcomes", 405)])
def test_a_wrong_route_points_to_the_list_of_routes(client, path, status):
    answer = client.get(path)

    assert answer.status_code == status
    assert answer.json()["error"]["message"] == f"There is no GET {path}. See /openapi.json."


def test_an_outcome_counts_once_however_it_is_sent_again(client):
    one = {"id": "job-1", "task_type": "a", "success": True, "duration_ms": 5}
    batch = [one | {"duration_ms": 6}, {"id": "job-2", "success": "false"}, {"id": "job-3"}]

    first = client.post("/api/outcomes", content=json.dumps(one).encode("utf-16")).json()
    second = client.post("/api/outcomes", json=batch).json()
    refused = client.post("/api/outcomes", json={"success": "perhaps"})

    assert (first["added"], second["added"], second["duplicates"]) == (1, 1, 1)
    assert [problem["line"] for problem in second["problems"]] == [3]
    assert (refused.status_code, "success cannot be 'perhaps'" in refused.text) == (422, True)
    health = client.get("/api/health").json()
    assert (health["outcomes"], health["success_rate"]) == (2, 0.5)


def test_a_quality_of_one_point_nought_gets_a_note_and_among_fractions_is_refused(client):
    def post(*qualities):
        rows = [{"id": f"q{one}", "success": True, "quality": one} for one in qualities]
        return client.post("/api/outcomes", json=rows).json()

    def amend(quality):
        return client.post("/api/feedback", json={"id": "q1", "quality": quality}).status_code

    assert [problem["line"] for problem in post(0.9, 1.0, 4)["problems"]] == [1, 2]
    assert (post(1)["notes"], "counts as the worst" in post(1.0)["notes"][0]) == ([], True)
    assert (amend(1), amend(1.0)) == (200, 422)


def test_an_agent_with_only_http_gets_a_better_policy_and_it_can_be_rolled_back(client, folder):
    def policy():
        return client.get("/api/policy", params={"task_type": "summarise"}).json()

    client.post("/api/outcomes", json=rate_limited(5))
    tuning.improve(folder)
    while (change := client.get("/api/changes").json()[0])["status"] == "applied":
        outcomes = [
            rate_limited(1)[0] | {"success": p["retries"] > 0, "trial": p["trial"], "arm": p["arm"]}
            for p in (policy() for _ in range(10))
        ]
        client.post(
            "/api/outcomes", json=[o | {"error": None} if o["success"] else o for o in outcomes]
        )
        tuning.improve(folder)

    assert (change["status"], policy()["retries"] > 0) == ("verified", True)
    assert "rate_limit" in [one["issue"] for one in client.get("/api/patterns").json()]
    assert f"/changes/{change['id']}" in client.get("/patterns").text
    page = client.get(f"/changes/{change['id']}").text
    assert "With it" in page
    assert f"at the first {change['evidence']['pairs']} pairs" in page
    assert client.post(f"/api/changes/{change['id']}/approve").status_code == 409
    assert client.post(f"/api/changes/{change['id']}/rollback").json()["status"] == "rolled_back"
    assert client.get("/api/policy").json()["policies"][0]["retries"] == 0


def test_starting_values_come_from_python_and_are_not_silently_dropped_from_a_query(client):
    refused = client.get("/api/policy?task_type=summarise&timeout=120")
    RSILoop().policy("summarise", models=["small", "large"], timeout=120)
    policy = client.get("/api/policy?task_type=summarise").json()

    assert refused.status_code == 400
    assert "not 'timeout'" in refused.json()["error"]["message"]
    assert (policy["timeout"], policy["model"]) == (120, "small")


def test_metrics_credit_only_the_intervention_after_which_the_check_passed(client):
    assert client.get("/api/metrics").json() == {
        "totalInterventions": 0,
        "successRate": None,
        "mostEffectiveTechnique": None,
        "techniqueBreakdown": [],
    }
    winner = guessing(*STUCK).history[-1].technique
    guessing("no", task="Another.", max_attempts=30)

    metrics = client.get("/api/metrics").json()

    rows, total = metrics["techniqueBreakdown"], metrics["totalInterventions"]
    assert (metrics["mostEffectiveTechnique"], metrics["successRate"]) == (winner, 1 / total)
    assert sum(row["total_attempts"] for row in rows) == total > 2
    assert sum(row["escalate_count"] for row in rows) == 1


@pytest.mark.parametrize("path", ["/", "/api/health", "/static/icon.svg", "/runs/none"])
def test_head_is_get_without_the_body(client, stranger, path):
    head, get = client.head(path), client.get(path)

    assert (head.status_code, head.headers, head.content) == (get.status_code, get.headers, b"")
    assert stranger.head(path).status_code == 401


def test_no_get_changes_anything(client, folder):
    guessing(*STUCK)
    client.post("/api/outcomes", json=rate_limited(5))
    tuning.improve(folder)
    paths = "/ /runs /runs/last /techniques /patterns /changes /metrics /api/policy?task_type=new"
    paths += (
        " /api/policy /api/patterns /api/health /api/changes /api/metrics /api/runs/last/events"
    )

    def dump():
        with (
            open_home(folder) as home,
            closing(sqlite3.connect(home.ledger.folder / "ledger.db")) as db,
        ):
            return list(db.iterdump())

    before = dump()
    assert {client.get(path).status_code for path in paths.split()} == {200}
    assert dump() == before


@pytest.mark.filterwarnings("ignore::hypothesis.errors.HypothesisWarning")
def test_generated_requests_get_the_answers_that_the_schema_promises(server, folder):
    known = {"run": guessing(*STUCK).run_id, "change": propose(folder).id}
    headers = bearing(server.access.token)
    schema = schemathesis.openapi.from_url(f"{server.url}openapi.json", headers=headers)
    promises = [
        schemathesis.checks.not_a_server_error,
        checks.status_code_conformance,
        checks.content_type_conformance,
        checks.response_schema_conformance,
    ]
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) == 14

    for operation in operations:
        modes = [operation.as_strategy(generation_mode=m) for m in schemathesis.GenerationMode]

        @settings(max_examples=12, suppress_health_check=list(HealthCheck))
        @given(st.one_of(modes), st.booleans())
        def holds(case, exists):
            if exists and case.path_parameters:
                case.path_parameters |= {
                    k: v for k, v in known.items() if k in case.path_parameters
                }
            case.call_and_validate(headers=headers, checks=promises)

        holds()


def test_feedback_adds_an_example_as_text_or_json_and_without_its_secrets(client):
    secret = "sk-ant-api03-" + "Zq8x" * 12
    client.post("/api/outcomes", json={"id": "job", "success": True, "output": "kept"})
    example = {"input": f"Is {secret} valid?", "expected": {"valid": False}}

    first = client.post("/api/feedback", json={"id": "job", **example}).json()
    second = client.post("/api/feedback", json={"id": "job", "output": "x " * 9_000}).json()

    assert (first["output"], first["expected"]) == ("kept", '{"valid": false}')
    assert (second["input"], len(second["output"])) == (first["input"], 10_000)
    assert first["input"].startswith("Is [redacted")


def test_a_user_proposes_a_prompt_and_amends_an_outcome(client):
    def post(path, **body):
        return client.post(f"/api/{path}", json=body)

    change = post("changes", task_type="a", prompt="Be brief.", timeout=5).json()
    post("outcomes", id="job/1", task_type="a", success=True)
    amended = post("feedback", id="job/1", success=False, quality=1).json()

    policies = [client.get("/api/policy?task_type=a").json() for _ in range(25)]
    assert (change["status"], {one["prompt"] for one in policies}) == (
        "applied",
        {None, "Be brief."},
    )
    assert (amended["quality"], client.get("/api/health").json()["success_rate"]) == (1, 0)
    assert post("feedback", id="job/2", success=False).status_code == 404
    assert post("feedback", id="job/1", quality=0.5).status_code == 422
    assert post("changes", task_type="a", promt="Be brief.").status_code == 422
