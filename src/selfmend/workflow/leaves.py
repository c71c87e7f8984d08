"""Carries out `Shell`, `Call`, `Human` and `Approve`."""

import os
from functools import partial

from selfmend.core.backend import Progress
from selfmend.core.check import Completed
from selfmend.core.durations import format_duration
from selfmend.core.ending import Ending, Status
from selfmend.core.events import AgentProgressed
from selfmend.core.text import clip, first_line
from selfmend.core.tree import NodeStatus
from selfmend.workflow.fingerprints import digest
from selfmend.workflow.nodes import Approve, Call, Human, Shell, seconds
from selfmend.workflow.questions import RETRY_OR_SKIP, YES_OR_NO, choice_in, how_to_answer
from selfmend.workflow.records import Record
from selfmend.workflow.rendering import Slot
from selfmend.workflow.stage import Stage
from selfmend.workflow.state import as_json
from selfmend.workflow.usercode import PlanError
from selfmend.workspace import process

_DOUBTS = {
    "cut off": "It was cut off, so it may have taken effect. Run it again, or skip it?",
    "changed": "It changed after it had finished. Run it again, or skip it and keep its result?",
}


async def shell(stage: Stage, slot: Slot) -> None:
    node = slot.node
    assert isinstance(node, Shell)
    if not _may_run(stage, slot, node.repeatable):
        return
    command = await stage.text(slot, node.command)
    if "\0" in command:
        raise PlanError(node.site, "a command cannot hold a NUL character.")
    _intend(stage, slot)
    ran = await process.run(
        command,
        cwd=stage.run.log.ledger.root,
        env=os.environ,
        timeout=seconds(node.timeout),
        on_line=lambda line: stage.run.events.emit(
            AgentProgressed(slot.path, Progress("text", f"{line}\n"))
        ),
    )
    if ran.exit_code:
        stage.fail(slot, failure_of(stage, command, ran))
    else:
        stage.board.put(slot.path, Record("done", slot.fingerprint, ran.stdout.rstrip("\n")))


async def call(stage: Stage, slot: Slot) -> None:
    node = slot.node
    assert isinstance(node, Call)
    if _may_run(stage, slot, node.repeatable):
        _intend(stage, slot)
        convert = partial(as_json, what="What a Call returns")
        output = await stage.act(slot, node.function, seconds(node.timeout), convert)
        stage.board.put(slot.path, Record("done", slot.fingerprint, output))


async def human(stage: Stage, slot: Slot) -> None:
    node = slot.node
    assert isinstance(node, Human)
    record, choices = stage.board[slot.path], YES_OR_NO if isinstance(node, Approve) else ()
    question = await stage.text(slot, node.question)
    asked = {"version": stage.plan.version, "words": digest(question)}
    # An answer is to the words that were shown. If an edit has led to others, it is void.
    if not record.answers or all(record.output[key] != asked[key] for key in asked):
        changes = {"fingerprint": slot.fingerprint, "output": asked}
        _ask(stage, slot, "human_needed", question, choices, **changes)
    elif choices and choice_in(record.answers[-1], choices) == "no":
        advice = f"`selfmend resume {stage.run.id}` asks again."
        stage.fail(slot, f"It was refused: {record.answers[-1]}", "refused", advice)
        stage.board.update(slot.path, answers=())
    else:
        output = True if choices else record.answers[-1]
        stage.board.put(slot.path, Record("done", slot.fingerprint, output))


def failure_of(stage: Stage, command: str, ran: Completed) -> str:
    late = f"did not finish within {format_duration(ran.seconds)}"
    how = late if ran.timed_out else f"exited with {ran.exit_code}"
    redact = stage.run.redactor.redact  # Before clipping, which could cut a secret in two.
    printed = redact(f"{ran.stdout.strip()}\n{ran.stderr.strip()}".strip())
    return f"`{first_line(redact(command))}` {how}.\n{clip(printed, 2_000)}".strip()


def _intend(stage: Stage, slot: Slot) -> None:
    stage.board.put(slot.path, Record("running", slot.fingerprint, doubt="cut off"))
    stage.board.commit()


def _may_run(stage: Stage, slot: Slot, repeatable: bool) -> bool:
    record = stage.board[slot.path]
    choice = choice_in(record.answers[-1], RETRY_OR_SKIP) if record.answers else None
    if choice == "skip":
        status: NodeStatus = "done" if record.doubt == "changed" else "skipped"
        stage.board.put(slot.path, Record(status, slot.fingerprint, record.output))
        return False
    if record.doubt is None or repeatable or choice == "retry":
        return True
    _ask(stage, slot, "paused", _DOUBTS[record.doubt], RETRY_OR_SKIP)
    return False


def _ask(
    stage: Stage,
    slot: Slot,
    status: Status,
    question: str,
    choices: tuple[str, ...],
    **changes: object,
) -> None:
    advice = how_to_answer(stage.run.id, slot.path, choices)
    ending = Ending(status, f"{question}\n{advice}", slot.path)
    stage.hold(slot.path, ending, question, choices=choices, answers=(), **changes)
