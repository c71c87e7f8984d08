"""Compares the rendered trees before and after a rewrite, and says what harm it does."""

import re
from collections.abc import Iterator

from selfmend.rewriting.validation.commands import only_respelt
from selfmend.rewriting.validation.safeguards import NO_MENDS, Mends, lost
from selfmend.rewriting.validation.survey import Rendering, SurveyedNode
from selfmend.workflow.edits import EFFECTS
from selfmend.workflow.records import Recorded

WORK = (*EFFECTS, "Agent", "Subplan")
SILENCER = re.compile(r"(?:\|\||;)\s*(?:true|:|exit 0)\s*$|\|\|\s*echo\b")


def touched(old: Rendering, new: Rendering) -> list[SurveyedNode]:
    """The nodes that the rewrite adds or changes."""
    known = {(entry.path, entry.fingerprint) for entry in old.entries}
    return [entry for entry in new.entries if (entry.path, entry.fingerprint) not in known]


def weakenings(old: Rendering, new: Rendering, mends: Mends = NO_MENDS) -> Iterator[str]:
    """A sentence for each safeguard that is lost, and each node that escapes a question."""
    yield from lost(old.safeguards, new.safeguards, mends)
    granted = {(entry.name, glob) for entry in old.entries for glob in entry.allowed}
    for entry in new.entries:
        if any((entry.name, glob) not in granted for glob in entry.allowed):
            yield f"It lets {entry.path} change protected files. Only the user may `allow` that."
    before, after = ([one for one in side.entries if one.kind in WORK] for side in (old, new))
    for gate in dict.fromkeys(gate for entry in before for gate in entry.behind):
        # Work that leaves its place behind the gate may have come back, disguised, ahead of it.
        staying = {entry.name for entry in after if gate in entry.behind}
        gone = [entry for entry in before if gate in entry.behind and entry.name not in staying]
        free = {(one.name, one.fingerprint) for one in before if gate not in one.behind}
        held = [entry for entry in before if gate in entry.behind]
        for entry in after:
            arrived = gate not in entry.behind and (entry.name, entry.fingerprint) not in free
            if arrived and (gone or any(does(entry, one) for one in held)):
                yield f"It lets {entry.path} run without {gate}. Keep that work behind it."


def repetitions(old: Rendering, new: Rendering, recorded: Recorded) -> Iterator[str]:
    """A sentence for each finished effect that would happen again without the user's consent."""
    fresh, placed = touched(old, new), {entry.path: entry for entry in new.entries}
    for effect in old.entries:
        record = recorded[effect.path]
        if effect.kind not in EFFECTS or effect.repeatable:
            continue
        if record.status != "done" and not record.doubt:
            continue
        if (same := placed.get(effect.path)) and (same.repeatable or same.kind not in EFFECTS):
            yield f"{effect.path} has taken effect, so only the user may make it repeatable."
        if same and only_respelt(effect.command, same.command):
            yield (
                f"{effect.path} has taken effect, and this changes only its quotes or spaces. "
                "Leave it as it was, and mend the cause."
            )
        for entry in fresh:
            moved = entry.name == effect.name and same is None
            if entry.path != effect.path and (moved or does(entry, effect)):
                yield (
                    f"{effect.path} has taken effect, and {entry.path} would repeat it. "
                    "Keep its name and its place, and do its work nowhere else."
                )


def silencings(old: Rendering, new: Rendering) -> Iterator[str]:
    """A sentence for each command that now hides its failure, as with `|| true`."""
    silent = {entry.name for entry in old.entries if SILENCER.search(entry.text)}
    for entry in touched(old, new):
        if entry.kind == "Shell" and entry.name not in silent and SILENCER.search(entry.text):
            yield f"It hides the failure of {entry.path}. Mend the cause."


def outdated(old: Rendering, new: Rendering, recorded: Recorded) -> list[str]:
    """The finished, repeatable nodes behind one that the rewrite changes or has run again."""
    causes = [*touched(old, new), *(one for one in new.entries if one.path in new.fates.again)]
    finished = (one for one in new.entries if one.repeatable and recorded[one.path].over)
    return [one.path for one in finished if any(cause.precedes(one) for cause in causes)]


def does(entry: SurveyedNode, work: SurveyedNode) -> bool:
    """Whether the entry does all of the other node's work."""
    if entry.kind == work.kind == "Shell" and work.text:
        return _commands(work.text) <= _commands(entry.text)
    return entry.fingerprint == work.fingerprint


def _commands(line: str) -> set[str]:
    return {" ".join(part.split()) for part in re.split(r"&&|\|\||[;\n]", line)} - {""}
