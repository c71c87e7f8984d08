"""Is the plan at fault, and why? A model is asked, and rules stand behind it."""

import re
from collections.abc import Mapping
from dataclasses import replace

from selfmend.core.backend import AgentSpec, Request
from selfmend.core.errors import SelfmendError
from selfmend.core.replies import json_in
from selfmend.core.templates import render
from selfmend.core.text import first_line
from selfmend.rewriting.records import NODE, Analysis, Trouble
from selfmend.runtime.context import RunContext

SCHEMA = {
    "type": "object",
    "properties": {"rewrite": {"type": "boolean"}, "reason": {"type": "string", "maxLength": 400}},
    "required": ["rewrite", "reason"],
    "additionalProperties": False,
}
_LACKS_A_FILE = re.compile(r"No such file|cannot open|can't cd|: \./\S+: not found")
"""A check that cannot start for this reason may lack what the plan was to make."""


def by_rule(trouble: Trouble, version: str, frame: int) -> Analysis:
    lines = trouble.message.strip().splitlines() or [""]
    gist = " ".join(first_line(line, 200) for line in dict.fromkeys([lines[0], lines[-1]]))
    reason = f"{trouble.node}: {gist}" if trouble.node else gist
    unjudged = trouble.ending is not None and trouble.ending.status == "evaluation_failed"
    unjudged = unjudged and not _LACKS_A_FILE.search(trouble.message)
    if unjudged:
        reason = f"A check cannot judge, and no rewrite may change it. {reason}"
    facts = (version, frame, trouble.metrics)
    return Analysis(trouble.trigger, trouble.node, not unjudged, reason, "rule", *facts)


async def by_model(
    run: RunContext, spec: AgentSpec, ruled: Analysis, dossier: Mapping[str, object]
) -> Analysis:
    """`ruled` stands if the reply is unusable. A small model's view is not worth its time."""
    if run.agents.open(spec).traits.small:
        return ruled
    request = Request(render(__package__, "analyze.jinja", **dossier), "analyze", schema=SCHEMA)
    try:
        reply = json_in((await run.agents.ask(NODE, spec, request)).text)
    except (SelfmendError, ValueError):
        return ruled
    match reply:
        case {"rewrite": bool(rewrite), "reason": str(reason)} if reason.strip():
            by = run.agents.open(spec).name
            return replace(ruled, rewrite=rewrite, reason=first_line(reason, 400), by=by)
    return ruled
