"""Finds the changes that a trial cannot make safe, since one task under them could do harm."""

import re
import time

from selfmend.core.change import Change
from selfmend.core.failures import RETRYABLE
from selfmend.ledger.tallies import DAY
from selfmend.tuning.outcomes.outcome import Outcome
from selfmend.tuning.policies.history import History
from selfmend.tuning.policies.tweaks import REMEMBERED_DAYS, TAKEN_BACK, TrialDetails, Tweak

# Each says that the request was turned away, or that no connection was made.
_TURNED_AWAY = {
    "overloaded": re.compile(r"\b(?:429|503|529)\b|overloaded|service ?unavailable"),
    "network": re.compile(
        r"connection ?refused|econnrefused|enotfound|eai_again|getaddrinfo|name resolution"
        r"|name or service not known|(?:resolve|unknown|no such|no route to) host"
    ),
}
_FAILED_MIDWAY = re.compile(r"\b50[024]\b|reset|aborted|broken pipe|disconnected")


def risk_of(tweak: Tweak, history: History) -> str:
    """Why the change must wait for approval whatever its category, or nothing."""
    before, after = tweak.before, tweak.after
    if unlisted := [model for model in tweak.models if model not in history.start.ladder]:
        return f"it would use models that you did not list: {', '.join(unlisted)}"
    if "timeout" in after and after["timeout"] < before["timeout"]:
        return "it shortens the timeout, so a call could be abandoned after it has taken effect"
    if before.get("retries") == 0 and not all(map(_is_safe_to_retry, history.recent)):
        return "it adds a first retry, and a task that failed may have taken effect already"
    if unwanted := _taken_back(tweak, history):
        return f"you rolled back {unwanted.id}, which changed the same setting"
    return ""


def _taken_back(tweak: Tweak, history: History) -> Change | None:
    """A like change that the user has lately rolled back, unless one has been verified since."""
    alike = [one for one in history.changes if TrialDetails.of(one).tweak.clashes(tweak)]
    verified = (one.moved_at for one in alike if one.status == "verified")
    since = max([time.time() - REMEMBERED_DAYS * DAY, *verified])
    return next((one for one in alike if one.result == TAKEN_BACK and one.moved_at > since), None)


def _is_safe_to_retry(outcome: Outcome) -> bool:
    """A retry follows every passing error, and not only the one that it was proposed for."""
    message = outcome.error_message.lower()
    return all(
        issue in _TURNED_AWAY
        and _TURNED_AWAY[issue].search(message or issue)
        and not _FAILED_MIDWAY.search(message)
        for issue in RETRYABLE.intersection(outcome.issues) - {"rate_limit"}
    )
