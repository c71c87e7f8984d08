"""Calls an `Agent`'s callbacks."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from selfmend.core.backend import Progress
from selfmend.workflow import usercode
from selfmend.workflow.nodes import Agent, Hook
from selfmend.workflow.rendering import NodeSlot
from selfmend.workflow.runner import Runner


async def started(runner: Runner, slot: NodeSlot, node: Agent) -> None:
    """Once each time that the agent starts afresh, and not when it carries on after a resume."""
    if node.on_start is None:
        return
    journal, key = runner.run.journal, f"started:{slot.path}"
    start = f"{slot.fingerprint} {runner.recorder[slot.path].iteration}"
    if journal.get(key, str) != start:
        await runner.act(slot, node.on_start)
        journal.stage(key, start)


def progressed(runner: Runner, node: Agent, progress: Progress) -> None:
    """These only watch, so one that raises does not cost the agent's work."""
    name = {"text": "on_progress", "tool": "on_tool_call"}.get(progress.kind)
    if name and (function := getattr(node, name)):
        try:
            function(runner.run.redactor.redact(progress.text))
        except Exception as error:
            problem = usercode.located(error, node.site)
            runner.run.events.tell(f"{name} failed: {problem}", warning=True)


async def completed(runner: Runner, slot: NodeSlot, node: Agent, output: object) -> None:
    if node.on_complete:
        await runner.act(slot, _given(node.on_complete, output))


async def failed(runner: Runner, slot: NodeSlot, node: Agent) -> None:
    """Call once the failure is recorded, which an error in the callback must not replace."""
    if node.on_error:
        problem = runner.run.redactor.redact(runner.recorder[slot.path].detail or "")
        try:
            await runner.act(slot, _given(node.on_error, problem))
        except usercode.PlanError as error:
            runner.run.events.tell(f"on_error failed: {error}", warning=True)


def _given(function: Callable[..., Any], value: object) -> Hook:
    """The callback with its second argument, unless it takes `ctx` alone, as a `Phase`'s does."""
    try:
        inspect.signature(function).bind(None, value)
    except (TypeError, ValueError):
        return function
    return wraps(function)(lambda ctx: function(ctx, value))
