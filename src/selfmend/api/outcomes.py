"""Imports, analyses and exports a project's outcomes."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from selfmend.api.documents import timestamp
from selfmend.api.home import project_root
from selfmend.api.settings import harmless_settings
from selfmend.core.errors import UsageError
from selfmend.ledger.changes import Changes
from selfmend.ledger.outcomes import PAGE, Outcomes
from selfmend.ledger.privacy import private_opener
from selfmend.ledger.tallies import DAY, HOUR, Tallies, floor, total
from selfmend.tuning.analysis.analyzer import Analyzer
from selfmend.tuning.analysis.analyzer import OutcomeAnalysis as OutcomeAnalysis
from selfmend.tuning.analysis.patterns import Pattern as Pattern
from selfmend.tuning.analysis.window import health, success_rate
from selfmend.tuning.config import Config
from selfmend.tuning.outcomes import values
from selfmend.tuning.outcomes.columns import Layout as Layout
from selfmend.tuning.outcomes.intake import FileIntake as FileIntake
from selfmend.tuning.outcomes.intake import Intake as Intake
from selfmend.tuning.outcomes.intake import Source
from selfmend.tuning.outcomes.observer import Observer, store_of
from selfmend.tuning.outcomes.outcome import Outcome as Outcome
from selfmend.tuning.outcomes.outcome import new_id, outcome_of
from selfmend.tuning.policies.fix import adopt, fix_of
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


@dataclass(frozen=True)
class Exported:
    folder: str
    outcomes: int
    patterns: int
    proposals: int


def project_config(directory: Path) -> Config:
    root = project_root(directory)
    settings = harmless_settings(root)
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


def observe(
    directory: Path, files: Sequence[Path], layout: Layout | None = None, *, dry_run: bool = False
) -> list[tuple[Path, FileIntake]]:
    """Imports files of outcomes. For a folder, imports its outcomes.jsonl and proposals."""
    store, layout = OutcomeStore(project_config(directory)), layout or Layout()
    paths = [path / "outcomes.jsonl" if path.is_dir() else path for path in files]
    if missing := [path for path in paths if not os.path.lexists(path)]:
        raise UsageError(f"{missing[0]} does not exist, so nothing was read.")
    with store.open() as ledger:
        for folder in () if dry_run else filter(Path.is_dir, files):
            adopt(folder, ledger)
        add = partial(store.add_rows, Outcomes(ledger), dry_run=dry_run)
        return [(path, add(Source(partial(read_rows, path), path.name, layout))) for path in paths]


def observe_batch(directory: Path, rows: Sequence[object]) -> Intake:
    """Durably store outcomes given as JSON. Sent again, those with an id or a time add nothing."""
    if len(rows) > MAX_BATCH:
        raise UsageError(f"A batch holds at most {MAX_BATCH:,} outcomes, not {len(rows):,}.")
    numbered: list[tuple[int, Mapping[str, Any] | str]] = [
        (number, row if isinstance(row, Mapping) else "it is not a JSON object")
        for number, row in enumerate(rows, 1)
    ]
    qualities = [row.get("quality") if isinstance(row, Mapping) else None for row in rows]
    ones = [index for index, quality in enumerate(qualities) if values.may_mean_best(quality)]
    notes = [values.READ_AS_WORST] if ones else []
    if any(map(values.is_fraction, qualities)):  # Then a 1.0 is surely meant as the best.
        notes = []
        for index in ones:
            numbered[index] = index + 1, f"quality cannot be 1.0: {values.WRONG_SCALE}"
    store = OutcomeStore(project_config(directory))
    with store.open() as ledger:
        done = store.add_rows(Outcomes(ledger), Source(lambda: numbered, new_id()))
    return Intake(done.added, done.duplicates, done.expired, done.unusable, done.problems, notes)


def feedback(directory: Path, outcome_id: str, **news: Any) -> Outcome:
    """Amend an outcome. The keywords are those of `Observer.feedback`."""
    return Observer(project_config(directory)).feedback(outcome_id, **news)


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


def export(directory: Path, folder: Path) -> Exported:
    """Writes outcomes, patterns and proposals in the layout of an rsi-loop data folder."""
    analyzer = Analyzer(project_config(directory))
    store, file = store_of(analyzer.observer), folder / "outcomes.jsonl"
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Name a folder to export to.")
    patterns = [pattern.to_dict() for pattern in analyzer.analyze()]
    with store.open() as ledger:
        adopt(store.inherited, ledger)
        outcomes, changes = Outcomes(ledger), Changes(ledger).all()
        read_from = folder.resolve() == store.inherited
        if file.exists() and (read_from or _holds_more(file, outcomes)):
            what = "a source" if read_from else "not an earlier export"
            raise UsageError(
                f"{file} is {what} of these outcomes, so it was left alone. "
                "Export to another folder."
            )
        for made in (folder, folder / "proposals"):
            made.mkdir(mode=0o700, parents=True, exist_ok=True)
        records = (outcome_of(entry.record).to_dict() for entry in outcomes.entries())
        count = _write(file, map(json.dumps, records))
    _write(folder / "patterns.json", [json.dumps({"patterns": patterns}, indent=2)])
    for change in changes:
        fix = fix_of(change, analyzer.config.safe_categories).to_dict()
        _write(folder / "proposals" / f"{change.id}.json", [json.dumps(fix, indent=2)])
    return Exported(str(folder), count, len(patterns), len(changes))


def _holds_more(file: Path, outcomes: Outcomes) -> bool:
    """Whether the file has outcomes that the ledger lacks."""
    rows = read_rows(file) if file.stat().st_size else iter(())
    ids = ("" if isinstance(values, str) else str(values.get("id")) for _, values in rows)
    while page := set(islice(ids, PAGE)):
        if page - outcomes.find(page).keys():
            return True
    return False


def _write(path: Path, lines: Iterable[str]) -> int:
    """Writes a private file atomically, and returns the count of lines."""
    draft, count = path.with_name(f".{path.name}.part"), 0
    draft.unlink(missing_ok=True)
    with open(draft, "x", encoding="utf-8", opener=private_opener) as file:
        for line in lines:
            file.write(f"{line}\n")
            count += 1
    draft.replace(path)
    return count
