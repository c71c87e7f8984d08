"""Imports, analyses and exports a project's outcomes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from selfmend.api.documents import timestamp
from selfmend.api.home import project_root
from selfmend.api.settings import load_settings
from selfmend.core.errors import UsageError
from selfmend.ledger.changes import Changes
from selfmend.ledger.outcomes import Outcomes
from selfmend.ledger.tallies import DAY, HOUR, Tallies, floor, total
from selfmend.tuning import exports
from selfmend.tuning.analysis.analyzer import Analyzer
from selfmend.tuning.analysis.analyzer import OutcomeAnalysis as OutcomeAnalysis
from selfmend.tuning.analysis.patterns import Pattern as Pattern
from selfmend.tuning.analysis.window import health, success_rate
from selfmend.tuning.config import Config
from selfmend.tuning.outcomes.intake import Intake as Intake
from selfmend.tuning.outcomes.outcome import new_id
from selfmend.tuning.policies.fix import adopt
from selfmend.tuning.readers import read_rows
from selfmend.tuning.store import OutcomeStore

MAX_BATCH = 10_000
MAX_HOURLY_DAYS = 14


@dataclass(frozen=True)
class HealthPoint:
    start: str
    outcomes: int
    failures: int
    health: float | None


@dataclass(frozen=True)
class Health:
    days: float
    outcomes: int
    health: float | None
    success_rate: float | None
    history: list[HealthPoint]
    """By the hour, or for a long period by the UTC day. Those with no outcomes are left out."""


def project_config(directory: Path) -> Config:
    root = project_root(directory)
    settings = load_settings(root, {})
    safe = [*map(str, settings.safe_categories)]
    return Config(safe_categories=safe, project=root, retention_days=settings.retention_days)


def usable_project(directory: Path) -> Path:
    """The project's root. Raises if its settings are wrong or its ledger is damaged."""
    config = project_config(directory)
    with OutcomeStore(config).open():
        return Path(config.project)


def is_blank(directory: Path) -> bool:
    """Whether nothing has been recorded for the project."""
    with OutcomeStore(Config(project=directory)).open() as ledger:
        return not (ledger.recent(1) or Tallies(ledger).series(DAY, 0) or Changes(ledger).all())


def observe(directory: Path, files: Sequence[Path]) -> list[tuple[Path, Intake]]:
    """Imports files of outcomes. For a folder, imports its outcomes.jsonl and proposals."""
    store = OutcomeStore(project_config(directory))
    paths = [path / "outcomes.jsonl" if path.is_dir() else path for path in files]
    if missing := [path for path in paths if not os.path.lexists(path)]:
        raise UsageError(f"{missing[0]} does not exist, so nothing was read.")
    with store.open() as ledger:
        for folder in filter(Path.is_dir, files):
            adopt(folder, ledger)
        add = partial(store.add_rows, Outcomes(ledger))
        return [(path, add(partial(read_rows, path), path.name)) for path in paths]


def observe_batch(directory: Path, rows: Sequence[object]) -> Intake:
    """Durably store outcomes given as JSON. Sent again, those with an id or a time add nothing."""
    if len(rows) > MAX_BATCH:
        raise UsageError(f"A batch holds at most {MAX_BATCH:,} outcomes, not {len(rows):,}.")
    numbered: list[tuple[int, Mapping[str, Any] | str]] = [
        (number, row if isinstance(row, Mapping) else "it is not a JSON object")
        for number, row in enumerate(rows, 1)
    ]
    store = OutcomeStore(project_config(directory))
    with store.open() as ledger:
        return store.add_rows(Outcomes(ledger), lambda: numbered, new_id(), ids_recur=False)


def analyze(directory: Path, days: float | None = None) -> OutcomeAnalysis:
    return Analyzer(project_config(directory)).report(days)


def patterns(directory: Path, days: float) -> list[Pattern]:
    return Analyzer(project_config(directory)).analyze(days)


def health_over(directory: Path, days: float = 7, task_type: str | None = None) -> Health:
    store, span = OutcomeStore(project_config(directory)), HOUR if days <= MAX_HOURLY_DAYS else DAY
    since = store.window_start(days)
    with store.open() as ledger:
        hours = Tallies(ledger).series(HOUR, since, task_type)
    history = []
    for start, its in groupby(hours, partial(floor, span=span)):
        tally = total(hours[hour] for hour in its)
        history.append(HealthPoint(timestamp(start), tally.outcomes, tally.failures, health(tally)))
    whole = total(hours.values())
    return Health(days, whole.outcomes, health(whole), success_rate(whole), history)


def export(directory: Path, folder: Path) -> exports.Exported:
    return exports.export(Analyzer(project_config(directory)), folder)
