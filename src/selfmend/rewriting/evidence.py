"""What the analyst and the rewriter are told of a run: its tree, outputs and agents' replies."""

import json
from collections.abc import Iterator, Sequence
from textwrap import indent

from selfmend.core.change import Change
from selfmend.core.text import clip
from selfmend.ledger.codec import as_record
from selfmend.ledger.log import RunLog
from selfmend.rewriting.workflow import Workflow
from selfmend.workflow import frames
from selfmend.workflow.edits import WORK
from selfmend.workflow.records import NodeRecord, Recorded

MAX_CHARACTERS = 8_000
MAX_TREE = 6_000
MAX_NODES = 12
MAX_REWRITES = 3
REPLIES = 2
"""Of an agent that has not finished. A finished one's reply is its output."""


def dossier(workflow: Workflow, recorded: Recorded, earlier: Sequence[Change]) -> dict[str, object]:
    """The values for `dossier.jinja`, but for the trouble itself."""
    run, goal = workflow.run, workflow.settings.goal
    contexts = (run.agents.open(one).traits.context_tokens for one in workflow.ladder)
    room = min(contexts, default=MAX_CHARACTERS) // 3  # In characters: a tenth of the context.
    return {
        "goal": goal and goal.label,
        "tree": clip(frames.as_xml(recorded.reports()), MAX_TREE),
        "steps": [
            f"{key.removeprefix('node:')} {as_record(NodeRecord, one).status}"
            for key, one in run.journal.history(["node:"])[-MAX_NODES:]
        ],
        "results": results(run.log, recorded, room),
        "earlier": earlier[-MAX_REWRITES:],
    }


def results(log: RunLog, recorded: Recorded, room: int) -> list[tuple[str, str]]:
    """A heading and a redacted text for each result of the latest nodes, in `room` characters."""
    keys = reversed(log.journal.keys_in_order(["node:"]))
    paths = dict.fromkeys(key.removeprefix("node:") for key in keys)
    work = (one for one in paths if one in recorded.shapes and recorded.shapes[one].kind in WORK)
    latest = [found for path in work if (found := list(_of(log, recorded, path)))][:MAX_NODES]
    entries = [(name, indent(text, "  ")) for found in reversed(latest) for name, text in found]
    left, shown = min(room, MAX_CHARACTERS), {}
    # The short ones go first, so that the long ones share what those leave.
    for count, (heading, text) in enumerate(sorted(entries, key=lambda entry: len(entry[1]))):
        shown[heading] = clip(text, max(0, left // (len(entries) - count) - len(heading)))
        left -= len(heading) + len(shown[heading])
    return [(heading, shown[heading]) for heading, _ in entries if shown[heading]]


def _of(log: RunLog, recorded: Recorded, path: str) -> Iterator[tuple[str, str]]:
    record, codec = recorded[path], log.ledger.codec
    if record.over and record.output is not None:
        output = codec.encode(record.output)  # Redacted before it is escaped or clipped.
        text = output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)
        yield f"The output of {path}", text or "(empty)"
    elif not record.over and recorded.shapes[path].kind == "Agent":
        for attempt in log.attempts.of(path)[-REPLIES:]:
            yield f"The reply of {path} in attempt {attempt.iteration}", codec.text(attempt.reply)
