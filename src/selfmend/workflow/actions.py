"""Carries out every node but `Agent`: commands, calls, questions, and a group's own steps."""

import os
from dataclasses import replace
from functools import partial

from selfmend.core.backend import Progress
from selfmend.core.check import Completed
from selfmend.core.durations import format_duration
from selfmend.core.ending import Ending, Status
from selfmend.core.events import AgentProgressed
from selfmend.core.secrets import Redactor
from selfmend.core.text import clip, encodable, first_line, plural
from selfmend.core.tree import NodeStatus
from selfmend.workflow import approvals, goals, rechecks, rewinds, steps, subplans
from selfmend.workflow.edits import WORK
from selfmend.workflow.fingerprints import digest
from selfmend.workflow.groups import Parallel, Phase, Script, Step, While
from selfmend.workflow.nodes import Approve, Call, Human, Shell, Subplan, seconds
from selfmend.workflow.questions import RETRY_OR_SKIP, YES_OR_NO, choice_in, how_to_answer
from selfmend.workflow.recorder import NodeRecorder
from selfmend.workflow.records import NOT_BEGUN, NodeRecord
from selfmend.workflow.rendering import NodeSlot, slots_in
from selfmend.workflow.runner import Runner
from selfmend.workflow.state import as_json
from selfmend.workflow.usercode import SLOW_SECONDS, PlanError
from selfmend.workspace import process

_DOUBTS = {
    "cut off": "It was cut off, so it may have taken effect. Run it again, or skip it?",
    "changed": "It changed after it had finished. Run it again, or skip it and keep its result?",
    "outdated": "Its files have been mended since. Run it again, or skip it and keep its result?",
    "rewound": "It has taken effect once. Run it again, or skip it and keep its result?",
}


async def shell(runner: Runner, slot: NodeSlot) -> None:
    node = slot.node
    assert isinstance(node, Shell)
    if not _may_run(runner, slot, node.repeatable):
        return
    command = await runner.text(slot, node.command)
    if "\0" in command:
        raise PlanError(node.site, "a command cannot hold a NUL character.")
    _intend(runner.recorder, slot)
    with runner.run.branch.following(command):
        ran = await process.run(
            command,
            cwd=runner.run.log.ledger.root,
            env=os.environ,
            timeout=seconds(node.timeout),
            errors="surrogateescape",  # So that a later command gets the same bytes.
            on_line=lambda line: runner.run.events.emit(
                AgentProgressed(slot.path, Progress("text", f"{line}\n"))
            ),
        )
    if ran.exit_code:
        runner.fail(slot, _failure_of(runner.run.redactor, command, ran))
    else:
        runner.recorder.put(
            slot.path, NodeRecord("done", slot.fingerprint, ran.stdout.rstrip("\n"))
        )


async def call(runner: Runner, slot: NodeSlot) -> None:
    node = slot.node
    assert isinstance(node, Call)
    if _may_run(runner, slot, node.repeatable):
        _intend(runner.recorder, slot)
        convert = partial(as_json, what="What a Call returns")
        output = await runner.act(slot, node.function, seconds(node.timeout), convert)
        runner.recorder.put(slot.path, NodeRecord("done", slot.fingerprint, output))


async def human(runner: Runner, slot: NodeSlot) -> None:
    node = slot.node
    assert isinstance(node, Human)
    record, choices = runner.recorder[slot.path], YES_OR_NO if isinstance(node, Approve) else ()
    question = await runner.text(slot, node.question)
    asked = {"version": runner.plan.version, "words": digest(question)}
    # An answer is to the words that were shown. If an edit has led to others, it is void.
    stands = record.answers and any(record.output[key] == asked[key] for key in asked)
    # `holds` goes first: if nothing differs, an open question is put again with no explanation.
    if not (await approvals.holds(runner, slot.path, question) and stands):
        why = approvals.why_again(runner, slot.path, question)
        if choices:
            approvals.note_asking(runner, slot.path, question)
        changes = {"fingerprint": slot.fingerprint, "output": asked}
        _ask(runner, slot, "human_needed", question, choices, why, **changes)
    elif choices and choice_in(record.answers[-1], choices) == "no":
        advice = f"`selfmend resume {runner.run.id}` asks again."
        runner.fail(slot, f"It was refused: {record.answers[-1]}", "refused", advice)
        runner.recorder.update(slot.path, answers=())
    else:
        output = True if choices else record.answers[-1]
        runner.recorder.put(slot.path, NodeRecord("done", slot.fingerprint, output))


def _failure_of(redactor: Redactor, command: str, ran: Completed) -> str:
    late = f"did not finish within {format_duration(ran.seconds)}"
    how = late if ran.timed_out else f"exited with {ran.exit_code}"
    redact = redactor.redact  # Before clipping, which could cut a secret in two.
    printed = redact(encodable(f"{ran.stdout.strip()}\n{ran.stderr.strip()}".strip()))
    return f"`{first_line(redact(command))}` {how}.\n{clip(printed, 2_000)}".strip()


def _intend(recorder: NodeRecorder, slot: NodeSlot) -> None:
    """Store that the node is starting, so that a resume knows if it was cut off."""
    recorder.put(slot.path, NodeRecord("running", slot.fingerprint, doubt="cut off"))
    recorder.commit()


def _may_run(runner: Runner, slot: NodeSlot, repeatable: bool) -> bool:
    """Whether to run the node now. If it may have taken effect already, the user is asked."""
    record = runner.recorder[slot.path]
    choice = choice_in(record.answers[-1], RETRY_OR_SKIP) if record.answers else None
    if choice == "skip":
        status: NodeStatus = "skipped" if record.doubt in (None, "cut off") else "done"
        if record.doubt == "rewound":
            runner.recorder.write_state(rewinds.state_taken_from(runner.run.journal, slot.path))
        runner.recorder.put(slot.path, NodeRecord(status, slot.fingerprint, record.output))
        return False
    if record.doubt is None or repeatable or choice == "retry":
        return True
    _ask(runner, slot, "paused", _DOUBTS[record.doubt], RETRY_OR_SKIP)
    return False


def _ask(
    runner: Runner,
    slot: NodeSlot,
    status: Status,
    question: str,
    choices: tuple[str, ...],
    why_again: str = "",
    **changes: object,
) -> None:
    advice = how_to_answer(runner.run.id, slot.path, choices)
    ending = Ending(status, "\n".join(filter(None, [question, why_again, advice])), slot.path)
    changes["why_again"] = why_again
    runner.hold(slot.path, ending, question, choices=choices, answers=(), **changes)


async def enter(runner: Runner, slot: NodeSlot) -> None:
    """Begin a group: ask `skip_if`, take a snapshot, call `on_start`, or start a subplan."""
    node, output = slot.node, None
    if isinstance(node, Phase):
        if await runner.evaluate(slot, node.skip_if, SLOW_SECONDS):
            runner.recorder.put(slot.path, NodeRecord("skipped", slot.fingerprint))
            return
        if isinstance(node, Step):
            output = {"before": await steps.snapshot(runner.run)}
        await runner.act(slot, node.on_start)
    elif isinstance(node, Script):
        runner.pins.release(slot.path)
        runner.recorder.outdate(slot.path)
    elif isinstance(node, Subplan) and not node.script:
        runner.recorder.update(slot.path, status="running")
        runner.recorder.commit()
        task = await runner.text(slot, node.task)
        await subplans.write(runner.run, slot.path, slot.fingerprint, node, task)
    changes = {"fingerprint": slot.fingerprint, "output": output, "detail": None}
    runner.recorder.update(slot.path, status="running", **changes)


async def leave(runner: Runner, slot: NodeSlot) -> None:
    """End a group whose children have finished: commit, check again, call `on_complete`."""
    node, output = slot.node, runner.recorder[slot.path].output
    if isinstance(node, Step):
        output = await steps.finish(runner, slot)
    elif isinstance(node, Subplan) and node.script:
        if not await goals.judge_script(runner, slot):
            return
        within = f"{slot.path}/run/"
        work = (one for one, it in runner.slots.items() if it.node.kind in WORK)
        output = {
            one.removeprefix(within): runner.recorder[one].output
            for one in work
            if one.startswith(within)
        }
    elif isinstance(node, Subplan):
        agents = [one for one in slots_in(slot.children) if one.node.kind == "Agent"]
        output = {one.node.name: runner.recorder[one.path].output for one in agents}
    elif isinstance(node, Parallel) and slot.children[1:]:
        if undone := await rechecks.of(runner, slot.path):
            runner.hold(slot.path, undone, "")
        if undone or not all(runner.recorder[one.path].over for one in slots_in(slot.children)):
            return
    if isinstance(node, Phase):
        await runner.act(slot, node.on_complete)
    runner.recorder.update(slot.path, status="done", output=output, detail=None)


async def report_failure(runner: Runner, slot: NodeSlot) -> None:
    if isinstance(slot.node, Phase):
        await runner.act(slot, slot.node.on_error)
    runner.recorder.update(slot.path, status="failed")


async def decide(runner: Runner, slot: NodeSlot) -> None:
    """Give the loop another turn, or end it."""
    node, recorder, turns = slot.node, runner.recorder, runner.recorder[slot.path].iteration
    assert isinstance(node, While)
    holds = node.condition is None or await runner.evaluate(slot, node.condition, SLOW_SECONDS)
    if holds and turns < node.max_iterations:
        if node.on_iteration:
            await runner.act(replace(slot, path=f"{slot.path}[{turns + 1}]"), node.on_iteration)
        recorder.update(slot.path, status="running", iteration=turns + 1, detail=None, ending=None)
        if recorder[first := f"{slot.path}[1]"].status == "skipped":
            recorder.put(first, NOT_BEGUN)
        return
    limit = f"It reached its limit of {plural(node.max_iterations, 'turn')}"
    if holds and node.fail_at_limit:
        advice = f"Raise `max_iterations`, then `selfmend resume {runner.run.id}`."
        runner.fail(slot, f"{limit}.", "loop_limit", advice)
        return
    if holds and node.condition:
        runner.note(slot.path, f"{limit}, with its condition still true.")
    if not turns:
        recorder.update(f"{slot.path}[1]", status="skipped")
    recorder.update(slot.path, status="done", output="max" if holds else "condition", detail=None)
