"""What a run's baselines showed that every result must say, such as the tests that were skipped."""

from collections.abc import Sequence

from selfmend.core.check import SKIPPED
from selfmend.core.text import plural
from selfmend.ledger.log import RunLog

MAX_SKIP_NOTES = 10
_NOTES = "baseline notes:"


def keep_baseline_notes(log: RunLog, baseline: str, notes: Sequence[str]) -> None:
    """They replace any earlier ones of the baseline with this name."""
    if (text := "\n".join(notes)) != (log.journal.get(_NOTES + baseline, str) or ""):
        log.journal.put(_NOTES + baseline, text)


def with_baseline_notes(log: RunLog, notes: Sequence[str]) -> tuple[str, ...]:
    """An ending's notes with those of the run's baselines, which hold however the run ended."""
    counted = any(note.startswith(SKIPPED) for note in notes)  # An attempt's count is newer.
    earlier = (note for text in log.journal.under(_NOTES, str) for note in text.splitlines())
    earlier = (note for note in earlier if not (counted and note.startswith(SKIPPED)))
    merged = list(dict.fromkeys([*notes, *earlier]))
    excess = [note for note in merged if note.startswith(SKIPPED)][MAX_SKIP_NOTES:]
    more = [f"Tests were skipped in {plural(len(excess), 'more check')}."] if excess else []
    return (*(note for note in merged if note not in excess), *more)
