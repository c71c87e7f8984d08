"""Amends a stored outcome with what became known later."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from selfmend.core.errors import NotFoundError, UsageError
from selfmend.core.text import clip
from selfmend.ledger.changes import Changes
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.outcomes import Outcomes
from selfmend.tuning.outcomes import values
from selfmend.tuning.outcomes.fields import READERS
from selfmend.tuning.outcomes.intake import entry_of
from selfmend.tuning.outcomes.outcome import Outcome, outcome_of
from selfmend.tuning.outcomes.records import MAX_FAILED_QUALITY, MAX_LABEL, TEXT_LIMITS, Records
from selfmend.tuning.policies.trials import exclusively
from selfmend.tuning.policies.tweaks import KIND, TrialDetails

_WRONG = "wrong_output"


def amend(ledger: Ledger, records: Records, outcome_id: str, given: Mapping[str, Any]) -> Outcome:
    """Stores the outcome with the fields that are given."""
    news = {name: _read(name, value) for name, value in given.items() if value is not None}
    if not news:
        raise UsageError("Feedback needs success, quality, notes, input, output or expected.")
    for name in news.keys() & TEXT_LIMITS.keys():
        news[name] = records.text(news[name], TEXT_LIMITS[name])
    key, outcomes = records.text(str(outcome_id).strip(), MAX_LABEL), Outcomes(ledger)
    with exclusively(ledger):
        if (before := outcomes.find([key]).get(key)) is None:
            raise NotFoundError(
                f"There is no outcome {key!r}. Give the `id` of one that was recorded here."
            )
        after = before | _implied(before, news) | news
        if any(before[name] != after[name] for name in ("success", "quality")):
            _mark_for_review(ledger, before.get("trial"))  # First, so that a kill cannot skip it.
        outcomes.add([entry_of(after)], replace=True)
    return outcome_of(after)


def _read(name: str, value: object) -> Any:
    if name == "quality" and (values.may_mean_best(value) or values.is_fraction(value)):
        raise UsageError(f"quality cannot be {value}: {values.WRONG_SCALE}. The worst is 1.")
    try:
        if name == "quality" and not 1 <= values.amount(value) <= 5:
            raise ValueError
        return READERS[name](value)
    except ValueError as error:
        reason = "its scale is 1 to 5" if name == "quality" else error
        raise UsageError(f"{name} cannot be {clip(repr(value), 60)}: {reason}.") from None


def _implied(before: Mapping[str, Any], news: Mapping[str, Any]) -> dict[str, Any]:
    """What follows when a success turns out to be a failure, or the reverse."""
    if news.get("success", before["success"]) == before["success"]:
        return {}
    others = [issue for issue in before["issues"] if issue not in (_WRONG, "other")]
    if news["success"]:
        return {"issues": others, "quality": max(before["quality"], Outcome.quality)}
    return {"issues": [_WRONG, *others], "quality": min(before["quality"], MAX_FAILED_QUALITY)}


def _mark_for_review(ledger: Ledger, trial_id: str | None) -> None:
    """An open trial is weighed in every cycle. One that has ended must be marked for that."""
    changes = Changes(ledger)
    trial = changes.get(trial_id) if trial_id else None
    if trial and trial.kind == KIND:
        details = TrialDetails.of(trial)
        if (trial.status == "verified" or details.lost) and not details.amended:
            changes.move(trial, trial.status, trial.result, details=replace(details, amended=True))
