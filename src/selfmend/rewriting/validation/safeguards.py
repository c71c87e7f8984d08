"""A safeguard is whatever judges or limits the work: a check, a question, the Supervisor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from selfmend.workflow.nodes import OWN_PROOF

AGENTS = ("Agent", "Subplan")
GATES = ("Human", "Approve")
GUARDED = (
    *("check", "output", "folder", "require_approval", "refactor", "unchecked", "target"),
    *("stop_when", "permission_mode", "allowed_tools", "denied_tools"),
    *OWN_PROOF,
)
"""The keywords of an agent that a rewrite must leave alone."""


@dataclass(frozen=True)
class Safeguard:
    label: str
    identity: str
    """A digest of what it is but not of where it is, so that it may be moved."""
    conditions: tuple[str, ...] = ()
    """What could keep it from being reached."""


def lost(old: Sequence[Safeguard], new: Sequence[Safeguard]) -> Iterator[str]:
    """A sentence for each old safeguard that is gone, changed or under a new condition."""
    spare = sorted(new, key=lambda one: -len(one.conditions))
    for guard in sorted(old, key=lambda one: len(one.conditions)):
        alike = [one for one in spare if one.identity == guard.identity]
        if match := next((one for one in alike if {*one.conditions} <= {*guard.conditions}), None):
            spare.remove(match)
        elif alike:
            yield f"It puts {guard.label} under a new condition. Leave that as it was."
        else:
            yield f"It removes or changes {guard.label}. Leave that, and all it uses, as it was."
