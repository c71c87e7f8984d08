"""Writes outcomes, patterns and proposals in the layout of an rsi-loop data folder."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from selfmend.core.errors import UsageError
from selfmend.ledger.changes import Changes
from selfmend.ledger.outcomes import PAGE, Outcomes
from selfmend.tuning.analysis.analyzer import Analyzer
from selfmend.tuning.outcomes.observer import store_of
from selfmend.tuning.outcomes.outcome import outcome_of
from selfmend.tuning.policies.fix import adopt, fix_of
from selfmend.tuning.readers import read_rows


@dataclass(frozen=True)
class Exported:
    folder: str
    outcomes: int
    patterns: int
    proposals: int


def export(analyzer: Analyzer, folder: Path) -> Exported:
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
        (folder / "proposals").mkdir(parents=True, exist_ok=True)
        records = (outcome_of(entry.record).to_dict() for entry in outcomes.entries())
        count = _write(file, map(json.dumps, records))
    _write(folder / "patterns.json", [json.dumps({"patterns": patterns}, indent=2)])
    for change in changes:
        fix = fix_of(change, analyzer.config.safe_categories).to_dict()
        _write(folder / "proposals" / f"{change.id}.json", [json.dumps(fix, indent=2)])
    return Exported(str(folder), count, len(patterns), len(changes))


def _holds_more(file: Path, outcomes: Outcomes) -> bool:
    """Whether to overwrite the file would lose something."""
    rows = read_rows(file) if file.stat().st_size else iter(())
    ids = ("" if isinstance(values, str) else str(values.get("id")) for _, values in rows)
    while page := set(islice(ids, PAGE)):
        if page - outcomes.find(page).keys():
            return True
    return False


def _write(path: Path, lines: Iterable[str]) -> int:
    """Writes the file atomically, and returns the count of lines."""
    draft, count = path.with_name(f".{path.name}.part"), 0
    with draft.open("w", encoding="utf-8") as file:
        for line in lines:
            file.write(f"{line}\n")
            count += 1
    draft.replace(path)
    return count
