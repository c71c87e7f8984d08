"""Decides whether the plan is at fault for its trouble."""

import re
from collections.abc import Mapping
from dataclasses import replace

from selfmend.core.backend import AgentSpec, Request
from selfmend.core.errors import SelfmendError
from selfmend.core.replies import json_in, object_schema
from selfmend.core.templates import render
from selfmend.core.text import first_line
from selfmend.rewriting.records import NODE, PlanAnalysis, Trouble
from selfmend.runtime.agents import Agents

_SCHEMA = object_schema(rewrite={"type": "boolean"}, reason={"type": "string", "maxLength": 400})
_LACKS_A_FILE = re.compile(r"No such file|cannot open|can't cd|: \./\S+: not found")
"""A check that cannot start for this reason may lack what the plan was to make."""


def by_rule(trouble: Trouble, version: str, frame: int) -> PlanAnalysis:
    lines = trouble.message.strip().splitlines() or [""]
    gist = " ".join(first_line(line, 200) for line in dict.fromkeys([lines[0], lines[-1]]))
    reason = f"{trouble.node}: {gist}" if trouble.node else gist
    unjudged = trouble.ending is not None and trouble.ending.status == "evaluation_failed"
    unjudged = unjudged and not _LACKS_A_FILE.search(trouble.message)
    if unjudged:
        reason = f"A check cannot judge, and no rewrite may change it. {reason}"
    # No rule can tell a plan's fault from an agent's slips, and those errors are over anyway.
    at_fault = not unjudged and trouble.trigger != "errors"
    facts = (version, frame, trouble.metrics)
    return PlanAnalysis(trouble.trigger, trouble.node, at_fault, reason, "rule", *facts)


async def by_model(
    agents: Agents, spec: AgentSpec, ruled: PlanAnalysis, dossier: Mapping[str, object]
) -> PlanAnalysis:
    """The model's analysis, or `ruled` if the model is small or its reply is unusable."""
    if agents.open(spec).traits.small:
        return ruled
    request = Request(render(__package__, "analyze.jinja", **dossier), "analyze", schema=_SCHEMA)
    try:
        reply = json_in((await agents.ask(NODE, spec, request)).text)
    except (SelfmendError, ValueError):
        return ruled
    match reply:
        case {"rewrite": bool(rewrite), "reason": str(reason)} if reason.strip():
            by = agents.open(spec).name
            return replace(ruled, rewrite=rewrite, reason=first_line(reason, 400), by=by)
    return ruled
