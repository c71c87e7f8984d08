"""A run's edits: which there are, what fails in them, and their diffs."""

import re
from collections.abc import Container

from selfmend.api.home import Home
from selfmend.core.attempt import Attempt
from selfmend.core.job import Edit
from selfmend.core.text import clip, some_of
from selfmend.core.tree import is_lone_task
from selfmend.core.verification import VERIFY
from selfmend.delivery import writes
from selfmend.ledger.log import RunLog
from selfmend.refinement import decisions, unapplied
from selfmend.runtime.rounds import latest_rounds
from selfmend.workspace.installers import install_command
from selfmend.workspace.manifests import changed_manifests, is_manifest

_PATCHED_FILE = re.compile(r'^diff --git (.*?)"?$', re.MULTILINE)


def edits_of(log: RunLog) -> list[Edit]:
    """Every edit that the run applied, those that it held in their order, then any other best."""
    applied = [write.edit for write in writes.recorded(log)]
    held = [link.edit for link in unapplied.chain(log)]
    best = [decisions.edit_of(one, one.attempts(log)) for one in latest_rounds(log)]
    chosen = [write.edit for write in writes.in_effect(log)]  # Perhaps not a round's best.
    edits = filter(None, [*applied, *held, *best, *chosen])
    by_round, given_up = {(edit.node, edit.round): edit for edit in edits}, writes.given_up(log)
    return [edit for key, edit in by_round.items() if key not in given_up or edit in chosen]


def attempt_of(log: RunLog, edit: Edit) -> Attempt:
    """The attempt with the edit's files, or else its round's best, of which it is a merge."""
    made = [one for one in log.attempts.of(edit.node) if one.round == edit.round]
    alike = [one for one in made if one.snapshot == edit.snapshot]
    return decisions.best(alike or made) or (alike or made)[-1]


def failures_of(log: RunLog) -> dict[Edit, str]:
    """What fails in each edit that is not in the user's files, and did not pass its check."""
    if log.record().kind == VERIFY:  # Its change was in the user's files all along.
        return {}
    applied = {write.edit for write in writes.in_effect(log)}
    due = ((edit, attempt_of(log, edit)) for edit in edits_of(log) if edit not in applied)
    return {
        edit: log.ledger.codec.text(failure_of(attempt))
        for edit, attempt in due
        if not attempt.accepted and attempt.kind != "held"
    }


def failure_of(attempt: Attempt) -> str:
    of_node = "" if is_lone_task(attempt.node) else f" of {attempt.node}"
    if (measured := attempt.verdict.measurement) and measured.kept and not measured.final:
        return f"Attempt {attempt.iteration}{of_node} looks better, but has had no final test."
    failing = attempt.verdict.tests_that("failed")
    what = f"It fails {some_of(failing, 10)}." if failing else clip(attempt.feedback.strip(), 600)
    return f"Attempt {attempt.iteration}{of_node} did not pass. {what}"


def holds_a_pass(log: RunLog) -> bool:
    """Whether an edit passed, and has never been in the user's files."""
    if log.record().kind == VERIFY:
        return False
    ever_applied = {write.edit for write in writes.recorded(log) if write.done}
    return any(attempt_of(log, edit).accepted for edit in edits_of(log) if edit not in ever_applied)


def diff_of(home: Home, log: RunLog, nodes: Container[str] | None = None) -> str:
    """The run's edits, or those of some nodes. A task's is shown as it was merged with others'."""
    edits = [edit for edit in edits_of(log) if nodes is None or edit.node in nodes]
    merged: dict[Edit | None, tuple[str, str]] = {}
    if edits and not is_lone_task(log.record().kind):
        merged = {link.edit: (link.before, link.after) for link in unapplied.chain(log)}
        merged |= {one.edit: (one.before, one.after) for one in writes.in_effect(log)}

    def patch(edit: Edit) -> str:
        pair = merged.get(edit)
        if pair and pair[0] != pair[1] and all(map(home.project.store.holds, pair)):
            return home.project.patch(*pair)
        return patch_of(home, log, edit)

    return "".join(map(patch, edits))


def patch_of(home: Home, log: RunLog, edit: Edit) -> str:
    """The edit as a patch. If its snapshots are on another machine, the ledger's text is used."""
    if home.project.store.holds(edit.snapshot) and home.project.store.holds(edit.origin):
        return home.project.patch(edit.origin, edit.snapshot)
    return next(one.solution for one in log.attempts.of(edit.node) if one.snapshot == edit.snapshot)


def install_notes(home: Home, log: RunLog, patch: str) -> tuple[str, ...]:
    """How to bring the user's environment up to date, if the run wrote or undid a dependency.

    `patch` is the run's diff. Unless it names a manifest, no snapshot is read.
    """
    if not any(map(is_manifest, _PATCHED_FILE.findall(patch))):
        return ()
    written = writes.in_effect(log) or [move for move in writes.recorded(log) if move.done][-1:]
    store, setup = home.project.store, log.record().spec["settings"].get("setup")
    written = [move for move in written if store.holds(move.before) and store.holds(move.after)]
    changed = (changed_manifests(store, move.before, move.after) for move in written)
    if not (files := sorted({file for some in changed for file in some})):
        return ()
    old, new = written[0].before, written[-1].after
    command = setup or install_command(store, old, new, files, home.root)
    said = f"The dependencies in {some_of(files, 10)} have changed."
    advice = "Bring your own environment up to date" + (f" with `{command}`." if command else ".")
    return (home.redactor.redact(f"{said} {advice}"),)
