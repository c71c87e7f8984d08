"""The public surface is the one that surface.txt lists.

A program that follows a release's docs keeps working. So a name or a default leaves the list only
where users gain, and only with its step under "Upgrading" in CHANGELOG.md.

After any change: PYTEST_UPDATE=1 uv run pytest tests/compatibility/test_surface.py
"""

import asyncio
import inspect
import json
import os
import re
from pathlib import Path
from typing import get_args
from unittest import mock

import pytest
from fastapi.testclient import TestClient

import selfmend
from selfmend.api import doctor, listings, outcomes, techniques, upkeep
from selfmend.cli.verbs import EXIT_CODES
from selfmend.core import events
from selfmend.core.attempt import Attempt
from selfmend.core.backend import Reply, Request, Role
from selfmend.core.change import Change
from selfmend.core.ending import Status
from selfmend.core.failures import Failure
from selfmend.core.policy import Policy
from selfmend.core.settings import Settings
from selfmend.intervention import library
from selfmend.intervention.diagnosis import Diagnosis
from selfmend.mcp import create_server
from selfmend.rewriting.monitor import PlanObservation
from selfmend.tuning.policies.replay import Replay
from selfmend.web import rest
from selfmend.web.guard import ServerAccess
from selfmend.web.rest import Assigned
from selfmend.web.server import Server, create_app
from selfmend.web.site import ServedProject
from selfmend.workflow.context import Context
from selfmend.workflow.state import State
from tests.compatibility import kept
from tests.compatibility.departures import unannounced
from tests.compatibility.describing import call, fields, indented, member
from tests.support.dashboard import ORIGIN, TOKEN, bearing
from tests.support.verbs import answer, command

SURFACE = Path(__file__).with_name("surface.txt")
DOCS = Path(__file__).parents[2] / "docs"
CHANGELOG = DOCS.with_name("CHANGELOG.md")
NODES = "Agent Approve Call Human Parallel Phase Shell Step Subplan Supervisor While"
ONLY_MADE = {*NODES.split(), "Command", "Function", "Judge"}
"""Their members are the engine's."""
ONLY_GIVEN = {
    "BenchReport": None,
    "Result": None,
    "Situation": "agents_above ask attempts_left diagnosis has_files history other_tasks task "
    "verdict",
}
"""selfmend makes these, so only their members are promised: some, or all."""
ONLY_POSITIONAL = {"Verdict"}
"""Their keyword-only arguments are for selfmend's own checks."""
WITH_ATTRIBUTES = ("Analyzer", "Fixer", "Observer", "PairedTest", "RSILoop")
HANDED_OUT = {
    "ctx": (Context, None),
    "ctx.state, a dict": (State, "history"),
    "RSILoop.policy()": (Policy, None),
    "classify()": (Failure, "kind outage resets_at retryable"),
    "Analyzer.report()": (outcomes.OutcomeAnalysis, None),
    "Situation.history[]": (Attempt, "feedback score technique"),
    "Situation.verdict": (selfmend.Verdict, "breakdown feedback passed score tests"),
    "Situation.diagnosis": (Diagnosis, "confidence issue_type root_cause suggested_approaches"),
    "middleware's request": (Request, "prompt role system"),
    "middleware's reply": (Reply, "text usage"),
    "rewrite_if's argument": (PlanObservation, None),
    "on_proposal's argument": (Change, "diff id reason result run_id status subject"),
    "on_event's argument, with its type's fields": (events.Event, None),
}
RECORDS = {
    "A run; --json leaves out its own solution": selfmend.Result,
    "bench": selfmend.BenchReport,
    "A run in a list": listings.Listed,
    "A change": rest.ChangeDocument,
    "A policy": Assigned,
    "An outcome": selfmend.Outcome,
    "An intake of outcomes": outcomes.Intake,
    "analyze, and /api/patterns": outcomes.OutcomeAnalysis,
    "techniques": techniques.Techniques,
    "improve's replay": Replay,
    "doctor": upkeep.InstallationReport,
    "doctor --check": doctor.CheckComparison,
    "/api/health": outcomes.Health,
    "/api/metrics": rest.MetricsDocument,
}


def members(owner, chosen=None):
    found = {*dir(owner), *getattr(owner, "__dataclass_fields__", ())}
    names = chosen.split() if chosen else sorted(name for name in found if name[0] != "_")
    return [member(owner, name) for name in names]


def python():
    for name in sorted(selfmend.__all__):
        thing = getattr(selfmend, name)
        if name in ONLY_GIVEN:
            yield from (name, *indented(members(thing, ONLY_GIVEN[name])))
        elif name in ONLY_POSITIONAL:
            yield re.sub(r", \*, .*", ")", call(name, thing))
        elif name in ONLY_MADE or not inspect.isclass(thing):
            yield call(name, thing)
        elif issubclass(thing, Exception):
            yield f"{name}({thing.__base__.__name__})"
        else:
            yield f"{name}, a protocol" if name == "Technique" else call(name, thing)
            own = [one for one in members(thing) if one not in inspect.signature(thing).parameters]
            made = vars(thing()) if name in WITH_ATTRIBUTES else ()
            yield from indented(sorted({*own, *(one for one in made if one[0] != "_")}))
    for title, (owner, chosen) in HANDED_OUT.items():
        yield from (title, *indented(members(owner, chosen)))


def verbs():
    for name, verb in sorted(command().commands.items()):
        options = [one for one in verb.params if one.opts[0].startswith("-")]
        arguments = [one.metavar for one in verb.params if one not in options]
        yield " ".join([name, *arguments])
        flags = (("/".join([*one.opts, *one.secondary_opts]), one.metavar) for one in options)
        yield from indented(sorted(" ".join(filter(None, flag)) for flag in flags))


def exit_codes():
    yield from (f"{EXIT_CODES.get(status, 1)} {status}" for status in sorted(get_args(Status)))
    yield f"2 {answer('show', 'none', code=2)['error']['type']}"


def settings():
    defaults = {name: field.default for name, field in Settings.model_fields.items()}
    yield from (f"{name} = {json.dumps(value)}" for name, value in sorted(defaults.items()))
    pages = "".join(page.read_text() for page in DOCS.glob("*.md"))
    named = {*re.findall(r"SELFMEND_[A-Z_]+", pages)}
    yield from sorted(named - {f"SELFMEND_{name.upper()}" for name in defaults})


def documents(runs):
    """The keys of what each verb really prints. The records below give what is nested."""
    paused, held = runs["paused"], runs["held"]
    asked = [f"show {paused}", f"show {paused} --frame 1", f"show {paused} --artifact note"]
    asked += [f"{verb} {held}" for verb in ("diff", "apply", "undo", "stop")]
    asked += ["run paused.py --dry-run --input tag=1", "export ../out", "observe ../out", "runs"]
    asked += ["analyze", "techniques", "improve", "policy", "changes", "doctor", "gc", "worker"]
    asked += ["copy-ledger sqlite:///../copy.db", "serve --port 0", "trust --revoke"]
    with (
        mock.patch("selfmend.api.machines.work", return_value=0),
        mock.patch.object(Server, "run", lambda server: server._socket.close()),
    ):
        answers = {one: answer(*one.split()) for one in asked}
    yield f"Any error: {', '.join(sorted(answer('show', 'none', code=2)))}"
    for arguments, document in sorted(answers.items()):
        title = " ".join([arguments.split()[0], *re.findall(r"--(?:frame|art|dry)\S*", arguments)])
        many = isinstance(document, list)
        keys = ", ".join(sorted(document[0] if many else document))
        yield f"{title}: {'a list of ' * many}{keys}"


def records():
    for title, record in RECORDS.items():
        yield from (title, *indented(fields(record)))


def event_types():
    for event in sorted(events.Event.__subclasses__(), key=lambda one: one.__name__):
        if event.__module__ == events.__name__:
            names = (line.partition(":")[0] for line in fields(event) if line[0] != " ")
            yield f"{event.__name__}: {', '.join(names)}"


def routes(project):
    app = create_app(ServedProject(project), ServerAccess(TOKEN))
    for path, methods in sorted(app.openapi()["paths"].items()):
        for method, route in methods.items():
            given = [one["name"] for one in route.get("parameters", ()) if one["in"] != "path"]
            yield f"{method.upper()} {path} {', '.join(sorted(given))}".strip()
    gauges = TestClient(app, base_url=ORIGIN, headers=bearing(TOKEN)).get("/metrics").text
    yield from indented(sorted(re.findall(r"# TYPE (\w+)", gauges)))


def tools(project):
    for tool in asyncio.run(create_server(project, {}).list_tools()):
        yield f"{tool.name}({', '.join(tool.input_schema['properties'])})"


@pytest.mark.parametrize("earlier", [kept.FORMATS / "1"], indirect=True, ids=["format 1"])
def test_the_surface_is_the_one_that_is_promised(earlier):
    sections = {
        "Python": python(),
        "Verbs": verbs(),
        "Exit codes": exit_codes(),
        "Settings, and other variables": settings(),
        "What --json prints": documents(earlier.runs),
        "JSON records": records(),
        "Events": event_types(),
        "Routes": routes(earlier.project),
        "MCP tools": tools(earlier.project),
        "Techniques": sorted(library.techniques()),
        "SELFMEND_ROLE": sorted(get_args(Role)),
    }
    now = "\n\n".join("\n".join([f"# {title}", *lines]) for title, lines in sections.items()) + "\n"

    assert unannounced(SURFACE.read_text(), now, CHANGELOG.read_text()) == [], __doc__
    if os.environ.get("PYTEST_UPDATE"):
        SURFACE.write_text(now)
    assert now.splitlines() == SURFACE.read_text().splitlines(), __doc__
