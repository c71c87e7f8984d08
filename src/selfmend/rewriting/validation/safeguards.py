"""A safeguard is whatever judges or limits the work: a check, a question, the Supervisor."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from selfmend.workflow.nodes import OWN_PROOF

AGENTS = ("Agent", "Subplan")
GATES = ("Human", "Approve")
GUARDED = (
    *("output", "folder", "require_approval", "refactor", "unchecked", "target", "script"),
    *("permission_mode", "allowed_tools"),
    *OWN_PROOF,
)
"""The keywords of an agent that a rewrite must leave alone."""
TIGHTENING = ("check", "denied_tools", "stop_when", "read_only")
"""Those that it may add to, and take nothing from."""


def words_in(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+|\S", text))


@dataclass(frozen=True)
class Mends:
    """The words that a rewrite takes out of the constants of the plan's work, and puts in."""

    removed: frozenset[str] = frozenset()
    added: frozenset[str] = frozenset()

    @classmethod
    def between(cls, old: Counter[str], new: Counter[str]) -> "Mends":
        return cls(frozenset(old - new), frozenset(new - old))

    def explain(self, old: Sequence[str], new: Sequence[str]) -> bool:
        """Whether two wordings differ only as the work does."""
        return old == new or all(
            {*old[start:end]} <= self.removed and {*new[first:last]} <= self.added
            for kind, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes()
            if kind != "equal"
        )


NO_MENDS = Mends()


@dataclass(frozen=True)
class Safeguard:
    label: str
    identity: str
    """A digest of what it is but not of where it is, so that it may be moved."""
    conditions: tuple[str, ...] = ()
    """What could keep it from being reached."""
    terms: tuple[str, ...] = ()
    """A digest of each part that more may be added to, such as one of an agent's checks."""
    words: tuple[str, ...] = ()
    """An approval's question. It may follow a mended constant, since it is then asked again."""

    def is_kept_by(self, other: "Safeguard", mends: Mends) -> bool:
        whole = self.identity == other.identity and {*self.terms} <= {*other.terms}
        return whole and mends.explain(self.words, other.words)


def lost(
    old: Sequence[Safeguard], new: Sequence[Safeguard], mends: Mends = NO_MENDS
) -> Iterator[str]:
    """A sentence for each old safeguard that is gone, changed or under a new condition."""
    spare = sorted(new, key=lambda one: (-len(one.conditions), len(one.terms)))
    for guard in sorted(old, key=lambda one: (-len(one.terms), len(one.conditions))):
        alike = [one for one in spare if guard.is_kept_by(one, mends)]
        if match := next((one for one in alike if {*one.conditions} <= {*guard.conditions}), None):
            spare.remove(match)
        elif alike:
            yield f"It puts {guard.label} under a new condition. Leave that as it was."
        else:
            yield f"It removes or changes {guard.label}. Leave that, and all it uses, as it was."
