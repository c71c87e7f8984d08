"""The user's flags bound what an agent may do. A node's own keywords can only narrow that."""

import re
from dataclasses import replace
from fnmatch import fnmatchcase

from selfmend.core.backend import Permissions
from selfmend.core.errors import UsageError
from selfmend.core.settings import JobOptions

_MODES = (
    ("plan", "read-only"),
    ("default", "manual", "dontAsk"),
    ("acceptEdits", "workspace-write"),
    ("auto",),
    ("bypassPermissions", "danger-full-access"),
)
"""The clients' modes, from the strictest."""
_RANKS = {mode: rank for rank, modes in enumerate(_MODES) for mode in modes}
_USUAL_MODE = "acceptEdits"
_READERS = ("Read", "Grep", "Glob", "List", "Search")
_WRITERS = ("Edit", "Write")
_LEADS_ELSEWHERE = re.compile(r"[;&|`$()<>\n]|\.\.")


def within(own: Permissions, run: JobOptions) -> Permissions:
    """A node's permissions, without whatever the run's would not allow."""
    mode = own.mode
    # The widest modes ignore a list of allowed tools, so such a list bounds the mode too.
    widest = run.permission_mode or (_USUAL_MODE if run.allowed_tools else None)
    if mode and widest and _RANKS.get(mode, len(_MODES)) > _RANKS.get(widest, -1):
        mode = run.permission_mode
    granted = run.allowed_tools or _granted_by(run.permission_mode)
    if not (own.allowed_tools and granted):
        return replace(own, mode=mode)
    asked = [rule for one in own.allowed_tools for rule in re.split(r",\s*(?![^(]*\))", one)]
    both = [rule for rule in asked if any(_covers(one, rule) for one in granted)]
    both += [rule for rule in granted if any(_covers(one, rule) for one in asked)]
    if not both:  # An empty list would allow every tool.
        raise UsageError(
            f"the run allows none of this agent's tools ({', '.join(asked)}). "
            "Add them to --allowed-tools, or change its `allowed_tools`."
        )
    return replace(own, mode=mode, allowed_tools=tuple(dict.fromkeys(both)))


def _granted_by(mode: str | None) -> tuple[str, ...]:
    """The tools that a mode allows unasked, or none if it sets no bound.

    A rule spares a tool the mode's question, so a rule for any other tool would widen the mode.
    """
    if mode is None or mode in _MODES[-1]:
        return ()
    return _READERS + (_WRITERS if _RANKS.get(mode, 0) >= _RANKS[_USUAL_MODE] else ())


def _covers(wide: str, narrow: str) -> bool:
    """Whether the first rule surely allows all that the second does."""
    (tool, pattern), (other, inner) = _parts(wide), _parts(narrow)
    if tool != other or pattern in ("", inner):
        return tool == other
    if not inner or _LEADS_ELSEWHERE.search(inner) or ("**" in inner and "**" not in pattern):
        return False
    return fnmatchcase(inner, pattern) or inner == pattern.removesuffix(" *")


def _parts(rule: str) -> tuple[str, str]:
    tool, _, pattern = rule.strip().partition("(")
    return tool.lower(), re.sub(r":\*$", " *", pattern.removesuffix(")").strip())
