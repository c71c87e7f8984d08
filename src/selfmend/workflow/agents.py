"""Carries out an `Agent`: makes its job, hands that to the executor, and records the outcome."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from pydantic import PydanticUserError, TypeAdapter

from selfmend.checks.combined import as_check, commands_of, members
from selfmend.checks.command import Command
from selfmend.core.backend import Ask, Middleware, Permissions, Reply, Request
from selfmend.core.check import Check
from selfmend.core.ending import FINISHED, WAITING, Halt
from selfmend.core.errors import SelfmendError, UsageError
from selfmend.core.events import AgentProgressed, Event, JobClaimed, JobQueued, TaskDecomposed
from selfmend.core.job import Job, JobResult
from selfmend.core.permissions import within
from selfmend.core.templates import render
from selfmend.core.text import clip
from selfmend.core.tree import NodeStatus, lineage, parent_of
from selfmend.refinement import regressions
from selfmend.runtime.agents import through
from selfmend.runtime.rounds import latest_round
from selfmend.runtime.waivers import of_run
from selfmend.workflow import callbacks, frames, goals, rechecks, usercode
from selfmend.workflow.branches import may_go_first
from selfmend.workflow.nodes import Agent, seconds, several
from selfmend.workflow.planners import Planner
from selfmend.workflow.questions import how_to_answer
from selfmend.workflow.records import Breakage, NodeRecord
from selfmend.workflow.rendering import NodeSlot
from selfmend.workflow.runner import Runner
from selfmend.workflow.stamps import job_revision
from selfmend.workflow.usercode import PlanError

MAX_PLAN_SHOWN = 6_000
RAISED_ATTEMPTS = "attempts given on resume"
"""The journal's key for a limit that also lifts an agent's own."""


class Stopped(Halt):
    """An agent's own stop condition or middleware ends its node, and not the run."""


async def agent(runner: Runner, slot: NodeSlot) -> None:
    """Leaves the node pending if it must be executed again."""
    node = slot.node
    assert isinstance(node, Agent)
    try:
        gave_up = await _execute(runner, slot, node)
    except (Stopped, PlanError) as error:
        runner.fail(slot, str(error), "stopped" if isinstance(error, Stopped) else "node_error")
        gave_up = True
    if gave_up:
        await callbacks.failed(runner, slot, node)


async def _execute(runner: Runner, slot: NodeSlot, node: Agent) -> bool:
    """Returns whether the agent has given up. One whose pass is held for the user has not."""
    recorder, path = runner.recorder, slot.path
    await _require_prices(runner)
    recorder.update(path, status="running", fingerprint=slot.fingerprint, detail=None)
    await callbacks.started(runner, slot, node)
    job = await _job(runner, slot)
    if broken := recorder[path].mends:
        job = await _mending(runner, slot, job, broken)
    recorder.commit()
    execution = asyncio.ensure_future(runner.executor.execute(job))
    runner.agents[path] = (slot, execution)
    try:
        outcome = await execution
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        recorder.update(path, status="pending")  # It was rebased.
        return False
    finally:
        del runner.agents[path]
    if outcome.ending.status in FINISHED:
        output = recorder[path].output if broken and recorder[path].ending else outcome.output
        await callbacks.completed(runner, slot, node, output)
    _record(runner, slot, job, outcome)
    return path in runner.stuck and not outcome.doubts


async def _require_prices(runner: Runner) -> None:
    """Refuse a cost limit that a later node would escape, before this one spends anything."""
    run = runner.run
    if run.settings.max_cost and not run.budget.shared:  # A worker's agents are its own.
        for path, slot in list(runner.slots.items()):
            if isinstance(slot.node, Agent) and not runner.view.recorded[path].over:
                await run.agents.require_prices(several(slot.node.agent) or run.agents.ladder)


def follow(runner: Runner, event: Event) -> None:
    """Show on an agent's node what its executor tells."""
    match event:
        case TaskDecomposed(node=path) if path in runner.agents:
            runner.recorder.update(path, subtasks=event.subtasks)
        case JobQueued(node=path) if path in runner.agents:
            runner.recorder.update(path, status="queued")
        case JobClaimed(node=path) if path in runner.agents:
            runner.recorder.update(path, status="running")
        case AgentProgressed(node=path) if path in runner.agents:
            node = runner.agents[path][0].node
            assert isinstance(node, Agent)
            callbacks.progressed(runner, node, event.progress)


async def around_calls(runner: Runner, node: str, request: Request, ask: Ask) -> Reply:
    """The plan's stop conditions and middleware, then those of the node."""
    middleware = runner.plan.middleware
    try:
        await runner.check_stop_conditions()
        if node in runner.agents:
            slot, _ = runner.agents[node]
            assert isinstance(slot.node, Agent)
            middleware += several(slot.node.middleware)
            for condition in several(slot.node.stop_when):
                if reason := await runner.evaluate(slot, condition):
                    why = f": {reason}" if isinstance(reason, str) else "."
                    raise Stopped("failed", f"Its stop condition was met{why}")
        return await through([partial(_guarded, one) for one in middleware], node, ask)(request)
    except PlanError as error:
        raise Stopped("failed", str(error)) from error


async def _guarded(middleware: Middleware, node: str, request: Request, ask: Ask) -> Reply:
    site = usercode.site_of(middleware)
    try:
        reply = await middleware(node, request, ask)
    except (Halt, SelfmendError):
        raise
    except Exception as error:
        raise usercode.located(error, site) from error
    if not isinstance(reply, Reply):
        raise PlanError(site, "middleware must return a reply, as `await ask(request)` gives.")
    return reply


def _record(runner: Runner, slot: NodeSlot, job: Job, outcome: JobResult) -> None:
    recorder, path, ending, first = runner.recorder, slot.path, outcome.ending, outcome.waits_for
    record = recorder[path]
    if first in job.others:
        # Two agents can ask for each other at once. The second then goes on without.
        granted = (first,) if first in may_go_first(runner, slot) else ()
        recorder.update(path, status="pending", waits_for=(*record.waits_for, *granted))
    elif ending.status in FINISHED:
        output = outcome.output
        if record.mends and record.ending:  # A repair proves no more than the task had.
            ending, output = record.ending, record.output
        status: NodeStatus = "done" if ending.status == "success" else "unchecked"
        finished = NodeRecord(status, slot.fingerprint, output, ending=ending, mends=record.mends)
        recorder.put(path, replace(finished, subtasks=record.subtasks, iteration=record.iteration))
    else:
        said = ending.recommendation
        if (
            ending.status in WAITING
            and not runner.plan.single_task
            and "selfmend answer" not in said
        ):
            advice = how_to_answer(runner.run.id, path, ())
            ending = replace(ending, recommendation=f"{said}\n{advice}")
        runner.hold(path, replace(ending, node=path), said)


async def _job(runner: Runner, slot: NodeSlot) -> Job:
    node, record = slot.node, runner.recorder[slot.path]
    assert isinstance(node, Agent)
    task = await runner.text(slot, node.task)
    check = runner.pins.pin(slot.path, await _check(runner, slot, node))
    revision = job_revision(runner.run.journal, slot, task, record.iteration)
    options = runner.run.settings.for_job()
    if isinstance(node, Planner):
        task = node.assignment(task)
    if node.show_plan:
        xml = clip(frames.as_xml(runner.view.recorded.reports()), MAX_PLAN_SHOWN)
        task = render(__package__, "in_plan.jinja", task=task, path=slot.path, xml=xml)
    folder = PurePosixPath(await runner.text(slot, node.folder))
    if folder.is_absolute() or ".." in folder.parts:
        raise PlanError(node.site, f"the folder {str(folder)!r} is not inside the project.")
    try:
        output = None if node.output is None else TypeAdapter(node.output)
    except PydanticUserError:
        raise PlanError(node.site, "`output` must be a type that pydantic can validate.") from None
    watchers = (node.on_progress, node.on_tool_call)
    others, plan = may_go_first(runner, slot), runner.plan
    raised = runner.run.journal.get(RAISED_ATTEMPTS, int) or 0
    has_runs_holdout = bool(runner.run.settings.holdout) and not node.holdout
    return replace(
        plan.template,
        node=slot.path,
        task=task,
        check=check,
        revision=revision,
        answers=record.answers,
        keeps=rechecks.to_keep(runner, slot) if check and not plan.single_task else (),
        unchecked=node.unchecked,
        read_only=node.read_only,
        shares_holdout=has_runs_holdout and (node.read_only or _others_are_left(runner, slot.path)),
        failed_before=await _failed_before_subplan(runner, slot.path, check),
        agents=several(node.agent),
        folder="/".join(folder.parts),
        system=await runner.text(slot, node.system),
        output=output,
        permissions=_permissions(runner, slot.path, node),
        options=options.for_job(
            protect=(
                *options.protect,
                *several(node.protect),
                *await goals.off_limits(runner, slot.path),
            ),
            allow=(*options.allow, *several(node.allow)) if node.allow else None,
            agent_timeout=seconds(node.timeout),
            max_attempts=node.max_attempts and max(node.max_attempts, raised),
            target=several(node.target) or None,
            refactor=node.refactor or None,
            tests_first=node.tests_first,
            judge=node.judge,
            interventions=node.interventions,
            experts=node.experts,
            triage=node.triage,
            temperature=node.temperature,
        ),
        intercepted=any(
            [plan.middleware, plan.stop_when, node.middleware, node.stop_when, *watchers]
        ),
        others={path: _words(peer) for path, peer in others.items()},
    )


def _permissions(runner: Runner, path: str, node: Agent) -> Permissions:
    tools = (several(node.allowed_tools), several(node.denied_tools))
    asked = Permissions(node.max_turns, node.permission_mode, *tools)
    try:
        given = within(asked, runner.run.settings)
    except UsageError as error:
        raise PlanError(node.site, str(error)) from None
    if given != asked:
        mode, rules = given.mode or "the usual one", ", ".join(given.allowed_tools) or "the run's"
        runner.run.events.tell(
            f"{path} gets no more than the run allows. Its mode: {mode}. Its tools: {rules}."
        )
    return given


def _others_are_left(runner: Runner, path: str) -> bool:
    """Whether another agent has yet to make its edits, or a node that may bring one."""
    recorded, own = runner.view.recorded, set(lineage(path))
    others = (one for one in runner.slots if one not in own and not recorded[one].over)
    writers = (one for one in others if not getattr(runner.slots[one].node, "read_only", False))
    shapes = filter(None, map(recorded.shapes.get, writers))
    return any(shape.kind in ("Agent", "Subplan", "While") for shape in shapes)


async def _mending(runner: Runner, slot: NodeSlot, job: Job, broken: Sequence[Breakage]) -> Job:
    """The job of an agent that had finished, and must now make these commands pass again."""
    run = runner.run
    visible = [one for one in broken if not run.checks.is_holdout(one.command)]
    checks = [one for one in members(job.check) if not one.traits.metric]  # It has had its gain.
    said = [job.task]
    for one in (one for one in visible if one.since):
        before = await regressions.verdict_on_project(run, job.node, one.command, one.since)
        checks.append(
            regressions.StillPasses(one.command, before, of_run(run.log, job.node, one.command))
        )
        said.append(f"Your work on this is in the files, and it broke `{one.command}`. Mend that.")
    if any(one.since for one in broken if one not in visible):
        said.append("Your work on this is in the files, and it broke a hidden check. Mend that.")
        if not checks:  # The holdout judges only what has passed a check.
            checks, job = [Command("true")], replace(job, keeps=rechecks.to_keep(runner, slot))
    return replace(
        job,
        task="\n\n".join(said),
        check=as_check(checks),
        keeps=tuple(dict.fromkeys([*job.keeps, *(one.command for one in visible)])),
        shares_holdout=job.shares_holdout and len(visible) == len(broken),
        options=job.options.for_job(refactor=False),
        mends=True,
    )


async def _failed_before_subplan(runner: Runner, path: str, check: Check | None) -> bool:
    """A subplan's check judges all of its steps, so an earlier step may have made it pass."""
    run, parent = runner.run, parent_of(path)
    if not parent or runner.view.recorded.shapes[parent].kind != "Subplan":
        return False
    first = latest_round(run.log, f"{parent}/step1")
    if first is None or first.node == path:
        return False
    for command in commands_of(check):
        if not (await regressions.verdict_on(run, path, command, first.origin)).passed:
            return True
    return False


async def _check(runner: Runner, slot: NodeSlot, node: Agent) -> Check | None:
    if isinstance(node, Planner):
        assert runner.plan.validator is not None
        return runner.plan.validator(runner.run.log, runner.view.inputs, node.file)
    check = await runner.evaluate(slot, node.check)
    try:
        found = None if check is None else as_check(check)
        node.require_passable(found)
        return found
    except UsageError as error:
        raise PlanError(node.site, str(error)) from None


def _words(slot: NodeSlot) -> str:
    task = slot.node.subject
    return task if isinstance(task, str) else slot.node.name
