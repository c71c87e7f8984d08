"""Tells how far a command of the form `a && b && c` got, since each step hides the next."""

import re
from dataclasses import dataclass
from pathlib import Path

from selfmend.checks.reports.files import read_bounded

_TOKEN = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|&&|<<|\[\[|[(`#]""", re.DOTALL)
_NESTING = {"<<", "[[", "(", "`", "#"}
_MARK = '&& { printf . >>"$SELFMEND_PROBE/steps" || :; } 2>/dev/null &&'


@dataclass(frozen=True)
class Steps:
    passed: int = 0
    total: int = 1


def marked(command: str) -> str:
    """The command, made to leave a mark in the probe's folder after each step that passes."""
    if not _joints(command):
        return command
    return _TOKEN.sub(lambda token: _MARK if token[0] == "&&" else token[0], command)


def steps_taken(command: str, probe: Path) -> Steps:
    joints = _joints(command)
    return Steps(min(len(read_bounded(probe / "steps")), joints), joints + 1)


def _joints(command: str) -> int:
    """How many `&&` join its steps. None where only a shell's parser could tell."""
    tokens = _TOKEN.findall(command)
    plain = _NESTING.isdisjoint(tokens) and not any("$(" in token for token in tokens)
    return tokens.count("&&") if plain else 0
