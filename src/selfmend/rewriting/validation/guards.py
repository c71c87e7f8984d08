"""A step guards those that follow it, since its failure stops them. A rewrite must keep that.

Every such step must stay, and stay able to fail. One that checks something, or that has just said
no, must also keep its place. A check keeps its words too, but for those that kept it from running.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from posixpath import basename

from selfmend.rewriting.validation import commands
from selfmend.rewriting.validation.rendered import SILENCER, WORK, does, touched
from selfmend.rewriting.validation.survey import Rendering, SurveyedNode
from selfmend.workflow.edits import EFFECTS
from selfmend.workflow.records import NodeRecord, Recorded

ALIKE = 0.6
MAX_COMPLAINT_LINES = 8
"""A program that cannot start says little. In a long report, the same words are a test's."""
_COULD_NOT_RUN = re.compile(
    r"(?i)not found|no such file|no module named|permission denied|can(?:no|')t (?:open|cd)"
    r"|(?:unrecognized|unknown|invalid|illegal) (?:option|argument|command|choice)|usage:"
    r"|no rule to make|missing script|syntax error"
)


def disarmings(
    old: Rendering, new: Rendering, recorded: Recorded, *, has_goal: bool = True
) -> Iterator[str]:
    """A sentence for each step that no longer guards what it did.

    With no goal to judge the result, even the last step guards something: the plan's success.
    """
    work = [entry for entry in old.entries if entry.kind in WORK]
    successors, added = _successors(work, new), touched(old, new)
    for index, step in enumerate(work):
        if step.kind not in EFFECTS and not step.assertions:
            continue
        guard = _Guard(step, recorded[step.path])
        following = [one for one in work[index + 1 :] if step.precedes(one)]
        if guard.is_idle or (has_goal and not following):
            continue
        successor = successors.get(step.path)
        guarded = following[0].path if following else "the result"
        if successor is None:
            if step.kind in EFFECTS:  # The loss of an agent's check is named elsewhere.
                yield f"It removes {step.path}, which guards {guarded}. Mend the cause instead."
            continue
        if guard.is_disarmed(successor):
            yield (
                f"It weakens {step.path}, which guards {guarded}. "
                "Keep what it tests and its power to fail, and mend the cause."
            )
        conditions = {*successor.conditions} - {*step.conditions}
        for later in following:
            copies = [one for one in added if does(one, later) and not does(step, later)]
            for heir in filter(None, [successors.get(later.path), *copies]):
                escapes = not successor.precedes(heir) and guard.must_precede(heir)
                if escapes or not conditions <= {*heir.conditions}:
                    yield f"It lets {heir.path} run without {step.path}. Keep that work behind it."


def is_pinned(step: SurveyedNode, record: NodeRecord) -> bool:
    """Whether the step is a command that checks something, and nothing kept it from running."""
    return step.kind == "Shell" and _Guard(step, record).keeps_its_words


def _successors(work: Sequence[SurveyedNode], new: Rendering) -> dict[str, SurveyedNode]:
    """What each node has become: the one of its path, or else a new one with its name or work."""
    placed = {entry.path: entry for entry in new.entries if entry.kind in WORK}
    found = {one.path: placed.pop(one.path) for one in work if one.path in placed}
    others = [*placed.values(), *found.values()]
    for one in (one for one in work if one.path not in found):
        candidates = (
            *(entry for entry in placed.values() if entry.name == one.name),
            *(entry for entry in others if does(entry, one)),
            *(entry for entry in placed.values() if _alike(entry.command, one.command)),
        )
        if candidates:
            found[one.path] = candidates[0]
    return found


def _alike(one: str, other: str) -> bool:
    return bool(one and other) and SequenceMatcher(None, one, other).ratio() >= ALIKE


class _Guard:
    """A step that others follow, with what the run has shown of it."""

    def __init__(self, step: SurveyedNode, record: NodeRecord) -> None:
        self._step, failed = step, record.status == "failed"
        said = (record.detail or "") if failed else ""
        said = said.partition("\n")[2] if step.kind == "Shell" else said  # After its own command.
        brief = said.count("\n") < MAX_COMPLAINT_LINES
        self._complaint = said if brief and _COULD_NOT_RUN.search(said) else ""
        self._said_no = failed and not self._complaint
        self._checks = bool(step.assertions) or commands.is_check(step.name, step.command)

    @property
    def is_idle(self) -> bool:
        """Whether it could never fail, as `echo` and `sleep` cannot."""
        command = self._step.command
        stops = {"exit", "false"}.intersection(_words(command))
        return bool(command) and commands.does_nothing(command) and not stops

    @property
    def keeps_its_words(self) -> bool:
        return self._checks and not self._complaint

    def must_precede(self, later: SurveyedNode) -> bool:
        """A step that makes the very file that a check could not find may go first."""
        named = (word for word in _words(later.command) if "." in word or "/" in word)
        return self._said_no or (self._checks and not any(map(self._is_blamed, named)))

    def is_disarmed(self, new: SurveyedNode) -> bool:
        old = self._step
        if new.fingerprint == old.fingerprint or old.kind not in EFFECTS:
            return False
        if old.kind == "Call":
            return not {*old.assertions} <= {*new.assertions}
        if not (old.command and new.command):  # Code cannot be compared with a command.
            return self.keeps_its_words
        silenced = SILENCER.search(new.command) and not SILENCER.search(old.command)
        if commands.does_nothing(old.command) and not self._checks:
            return bool(silenced)
        if silenced or commands.does_nothing(new.command):
            return True
        wanted, enforced = commands.enforced(old.command), commands.enforced(new.command)
        words = {basename(word) for pipeline in enforced for word in pipeline}
        if self.keeps_its_words:
            kept = (any(commands.runs(one, each) for one in enforced) for each in wanted)
            return not (all(kept) and (wanted or new.command.endswith(old.command)))
        former = [word for pipeline in wanted for word in pipeline]
        if self._checks:
            return any(basename(one) not in words and not self._is_blamed(one) for one in former)
        related = not former or any(basename(word) in words for word in former)
        return self._said_no and not related

    def _is_blamed(self, word: str) -> bool:
        return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", self._complaint))


def _words(line: str) -> list[str]:
    return re.findall(r"[\w./-]+", line)
