"""What a run tells its user to do. An ending is stored once, and the user may have acted since."""

from dataclasses import replace

from selfmend.api.home import Home
from selfmend.core.change import Change
from selfmend.core.ending import FINISHED, Ending
from selfmend.core.text import some_of
from selfmend.core.tree import is_lone_task
from selfmend.delivery import writes
from selfmend.ledger.changes import Changes
from selfmend.ledger.log import RunLog
from selfmend.refinement import unapplied
from selfmend.rewriting import rewrites
from selfmend.workflow import undone


def as_it_stands(home: Home, log: RunLog, ending: Ending, *, asks: bool) -> Ending:
    """The ending, with advice that is true now. `asks` says that a question is open."""
    said, notes, resume = ending.recommendation, ending.notes, f"`selfmend resume {log.id}`"
    for change in Changes(log.ledger).all("rewrite", run_id=log.id):
        if change.status != "proposed":
            fate = _fate(change)
            said = f"{fate} {after_decision(change)}" if awaited(change, said) else said
            notes = tuple(fate if awaited(change, note) else note for note in notes)
        elif why := rewrites.outdated(home.ledger, home.project.store, change):
            said = why if awaited(change, said) else said
            notes = tuple(why if awaited(change, note) else note for note in notes)
    if ending.status == "human_needed" and writes.applied_since_wait(log):
        since = f"You have since applied the run's edits. {resume} goes on."
        said = f"{said}\n{since}" if asks else since
    if (tasks := undone.tasks(log)) and not is_lone_task(log.record().kind):
        since = (
            f"You have undone the edits of {some_of(tasks, undone.MAX_NAMED)}. {resume} does that "
            f"work again, and `selfmend apply {log.id}` puts the edits back."
        )
        if other := writes.undoing_relative(log):
            since = (
                f"The edits of {some_of(tasks, undone.MAX_NAMED)} are no longer in your files. "
                f"Run {other}, which shares this run's start, took edits back: see "
                f"`selfmend show {other}`. {resume} does that work again."
            )
        said = since if ending.status in FINISHED else f"{said}\n{since}"
    if writes.in_effect(log) and (held := [link.edit.node for link in unapplied.pending(log)]):
        missing = some_of(list(dict.fromkeys(held)), undone.MAX_NAMED)
        apply = f"`selfmend apply {log.id}` writes them."
        notes = (f"The edits of {missing} are not in your files. {apply}", *notes)
    return replace(ending, recommendation=said, notes=notes)


def awaited(change: Change, said: str) -> bool:
    """Whether these words of an ending ask for the change's approval."""
    return f"`selfmend approve {change.id}`" in said


def _fate(change: Change) -> str:
    became = "approved" if change.status == "applied" else change.status.replace("_", " ")
    return f"Rewrite {change.id} was {became}."


def after_decision(change: Change) -> str:
    resume = f"`selfmend resume {change.run_id}`"
    if change.status in ("applied", "verified"):
        return f"{resume} switches to it and goes on."
    edit = f"Edit {change.subject} yourself, then {resume}."
    if change.evidence.get("is_last"):
        return f"{edit} `max_rewrites` allows no other."
    return f"{edit} Or resume as it is: if the plan fails again, another rewrite is asked for."
