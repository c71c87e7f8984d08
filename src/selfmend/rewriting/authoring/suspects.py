"""Ranks the nodes that may be at fault. Often it is not the one that failed, but one before it."""

import re
from collections.abc import Sequence

from selfmend.checks.integrity.footprint import invocations
from selfmend.rewriting.authoring.faulty_plan import FaultyPlan
from selfmend.rewriting.authoring.files import is_script
from selfmend.rewriting.validation import guards
from selfmend.rewriting.validation.survey import SurveyedNode
from selfmend.workflow.edits import EFFECTS
from selfmend.workspace.disk import is_within

MAX_SEARCHED = 50
"""Of the nodes that have run, the latest."""
_KINDS = (*EFFECTS, "Agent", "While")
_EMPTY: tuple[object, ...] = ("", [], {})
_CHANGE_NO_FILE = {"cat", "du", "echo", "find", "grep", "head", "ls", "mkdir", "sort", "tail", "wc"}


def ranked(faulty: FaultyPlan) -> list[SurveyedNode]:
    """The nodes that a rewrite may change, the likeliest cause first."""
    failed, recorded = faulty.failed, faulty.recorded
    if failed and faulty.trouble.trigger != "failure":
        return [failed]
    ran = [one for one in faulty.entries if one.kind in _KINDS and recorded[one.path].over]
    earlier = [one for one in ran if failed is None or one.precedes(failed)]
    latest_first = earlier[: -MAX_SEARCHED - 1 : -1]
    trail = _trail(faulty, latest_first)
    read = [one for entry in (failed, *trail) if entry for one in faulty.inputs(entry)]
    odd = [one for one in reversed(latest_first) if _is_odd(faulty, one, is_read=one in read)]
    if failed is None:
        likely = [*odd, *trail, *latest_first]
    elif _blames_itself(faulty, failed):
        likely = [*(one for one in odd if one in read), failed, *odd, *trail]
    else:
        likely = [*odd, *trail[:1], failed, *trail]
    free = [one for one in dict.fromkeys(likely) if not guards.is_pinned(one, recorded[one.path])]
    acting = [one for one in free if one is failed or one in read or not _only_looks(one)] or free
    # To change a finished effect stops the run for a person, which a mere guess should not.
    unasked = [one for one in acting if one is failed or one.repeatable or one.kind not in EFFECTS]
    return unasked or acting


def _trail(faulty: FaultyPlan, candidates: Sequence[SurveyedNode]) -> list[SurveyedNode]:
    """The nodes whose output, state or files reach the failed node or the goal, nearest first."""
    files = {one: _data(faulty, faulty.wording(one)) for one in candidates}

    def feeding(reader: SurveyedNode) -> list[SurveyedNode]:
        data = files[reader] if reader in files else _data(faulty, faulty.wording(reader))
        writes = (faulty.recorded.state.get(key, []) for key, _ in faulty.state_reads(reader))
        givers = {write.node for each in writes for write in each}
        givers.update(one.path for one in faulty.inputs(reader))
        before = (one for one in candidates if one.precedes(reader))
        return [one for one in before if one.path in givers or _overlap(data, files[one])]

    if faulty.failed:
        found = feeding(faulty.failed)
    else:
        wanted = _data(faulty, faulty.goal)
        found = [one for one in candidates if _overlap(wanted, files[one])]
    for reader in found:
        found += [one for one in feeding(reader) if one not in found]
    return found


def _data(faulty: FaultyPlan, wording: str) -> set[str]:
    named = faulty.files.named_in(faulty.files.with_scripts(wording))
    return {path for path in named if not is_script(path)}


def _overlap(some: set[str], others: set[str]) -> bool:
    """Whether they share a path, or one has a folder around a path of the other."""
    sides = ((some, others), (others, some))
    return any(is_within(path, tops) for paths, tops in sides for path in paths)


def _is_odd(faulty: FaultyPlan, entry: SurveyedNode, *, is_read: bool) -> bool:
    """A loop that had no turn or used them all, or a node that gave its reader nothing."""
    record = faulty.recorded[entry.path]
    if entry.kind == "While":
        has_condition = faulty.code.argument(entry) is not None
        return has_condition and (record.output == "max" or not record.iteration)
    return is_read and (record.output is None or record.output in _EMPTY)


def _blames_itself(faulty: FaultyPlan, failed: SurveyedNode) -> bool:
    """A command whose error repeats none of its words has more likely been given bad input."""
    if failed.kind != "Shell" or faulty.raised_at or faulty.missing:
        return True
    last_line = faulty.trouble.message.splitlines()[-1]
    return bool({*re.findall(r"[\w.-]{2,}", failed.command)} & {*re.findall(r"[\w.-]+", last_line)})


def _only_looks(entry: SurveyedNode) -> bool:
    programs = {call.program for call in invocations(entry.command)}
    return bool(programs) and programs <= _CHANGE_NO_FILE and ">" not in entry.command
