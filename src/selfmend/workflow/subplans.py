"""A model writes a task's steps as data. They are validated, kept, and turned into nodes."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from selfmend.core.backend import AgentError, Request
from selfmend.core.events import Notice
from selfmend.core.replies import json_in, object_schema
from selfmend.core.templates import render
from selfmend.core.text import clip, first_line
from selfmend.ledger import artifacts
from selfmend.ledger.journal import Journal
from selfmend.refinement import unapplied
from selfmend.runtime.context import RunContext
from selfmend.workflow.nodes import Agent, Approve, Node, Subplan, several

TRIES = 2
MAX_STEPS = 5
MAX_STEP_LENGTH = 2_000
MAX_FILES_SHOWN = 40
_LISTED = re.compile(r"(?m)^[ \t]*(?:[-*]|\d+[.)])[ \t]+(\S.*)")
_STEP = {"type": "string", "maxLength": 400}
_SCHEMA = object_schema(
    steps={"type": "array", "items": _STEP, "minItems": 1, "maxItems": MAX_STEPS}
)


@dataclass(frozen=True)
class Outline:
    task: str
    steps: tuple[str, ...]


def outline_key(path: str, fingerprint: str) -> str:
    return f"outline:{fingerprint}:{path}"


def steps_of(journal: Journal, path: str, fingerprint: str, node: Subplan) -> list[Node]:
    """The subplan's nodes, or none until it has an outline. The last gets the user's check."""
    outline = journal.get(outline_key(path, fingerprint), Outline)
    if outline is None:
        return []
    nodes: list[Node] = []
    if node.require_approval:
        listed = "\n".join(f"{number}. {step}" for number, step in enumerate(outline.steps, 1))
        nodes.append(Approve("approve", f"Carry out these steps?\n{listed}"))
    for number, step in enumerate(outline.steps, 1):
        last = number == len(outline.steps)
        task = render(__package__, "step.jinja", step=step, task=outline.task, last=last)
        check = node.check if last else None
        nodes.append(
            Agent(f"step{number}", task, check=check, agent=node.agent, unchecked=node.unchecked)
        )
    return nodes


async def write(run: RunContext, path: str, fingerprint: str, node: Subplan, task: str) -> None:
    """Ask the planner for the steps and store them, unless that has been done."""
    if run.journal.get(key := outline_key(path, fingerprint), Outline):
        return
    outline = Outline(task, await _by_model(run, path, node, task) or _by_rule(task))
    kept = json.dumps(asdict(outline), indent=2).encode()
    artifacts.keep_artifact(run.log, f"{path}.json", path, kept)
    run.journal.put(key, outline)


def _by_rule(task: str) -> tuple[str, ...]:
    """The items of a list in the task, or else the task as one step."""
    listed = tuple(item.strip() for item in _LISTED.findall(task))
    return listed if 1 < len(listed) <= MAX_STEPS else (task,)


def _validated(reply: str) -> tuple[str, ...]:
    """The steps in a reply. Its `ValueError` is worded for the model."""
    match json_in(reply):
        case {"steps": list(steps)} | list(steps) if 0 < len(steps) <= MAX_STEPS:
            tasks = [step.get("task") if isinstance(step, dict) else step for step in steps]
            if all(
                isinstance(task, str) and 0 < len(task.strip()) <= MAX_STEP_LENGTH for task in tasks
            ):
                return tuple(dict.fromkeys(str(task).strip() for task in tasks))
    raise ValueError(f'Reply with {{"steps": [...]}}, holding 1 to {MAX_STEPS} short texts.')


async def _by_model(run: RunContext, path: str, node: Subplan, task: str) -> tuple[str, ...]:
    planner = node.planner or (several(node.agent) or run.agents.ladder)[0]
    values = {"task": task, "limit": MAX_STEPS, "files": await _files(run)}
    problem = ""
    for _ in range(TRIES):
        prompt = render(__package__, "subplan.jinja", problem=problem, **values)
        request = Request(prompt, role="plan", schema=_SCHEMA)
        try:
            return _validated((await run.agents.ask(path, planner, request)).text)
        except (AgentError, ValueError) as error:
            problem = clip(str(error), 300)
    run.events.emit(
        Notice(f"{path}: the steps are made by rule. The planner: {first_line(problem)}")
    )
    return ()


async def _files(run: RunContext) -> Sequence[str]:
    files = run.project.store.files(await unapplied.files(run))
    return sorted(files, key=lambda path: path.count("/"))[:MAX_FILES_SHOWN]
