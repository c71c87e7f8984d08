"""Warms a project's ledger. To use what it then holds, give a run the setting `memory`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from uuid import uuid4

from selfmend.api.home import open_home
from selfmend.core.check import Verdict
from selfmend.core.evidence import Precedent
from selfmend.ledger import learnt, solutions
from selfmend.memory.precedents import precedent_of

Lessons = learnt.Learnt


def lessons_of(project: Path) -> Lessons:
    """What its last run learnt."""
    with open_home(project) as home:
        runs = home.ledger.recent()
        return learnt.learnt_by(home.ledger, runs[0].id) if runs else {}


def teach(project: Path, lessons: Iterable[Lessons]) -> None:
    with open_home(project) as home:
        learnt.teach(home.ledger, lessons)


def remember_fix(project: Path, symptoms: Verdict | str, diff: str, task: str = "") -> None:
    """Store a fix as if a run had verified it. `symptoms` is the failure before it."""
    with open_home(project) as home:
        precedent = as_precedent(project, symptoms, diff, task, home.redactor.redact)
        solutions.remember(home.ledger, uuid4().hex, "fix", precedent)


def as_precedent(
    files: Path,
    symptoms: Verdict | str,
    diff: str,
    task: str = "",
    redact: Callable[[str], str] = str,
) -> Precedent:
    def read(path: str) -> bytes | None:
        return (files / path).read_bytes() if (files / path).is_file() else None

    verdict = Verdict(0.0, symptoms) if isinstance(symptoms, str) else symptoms
    return precedent_of(task, [verdict], diff, read=read, redact=redact)
