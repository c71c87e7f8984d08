"""The kinds of failure, and how to tell them apart."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from selfmend.core import failure_signs as signs
from selfmend.core.failure_words import WORDS
from selfmend.core.resets import limit_reset, reset_time, retry_after
from selfmend.core.text import clip

MAX_CHARACTERS = 20_000
"""Only the two ends of a longer message are read."""

RETRYABLE = {
    "rate_limit",
    "overloaded",
    "network",
    "timeout",
    "empty_response",
    "malformed_output",
}
_OUTAGES = {"rate_limit", "overloaded", "network", "quota_exhausted", "auth"}
_MAX_CAUSES = 8
_LONGEST_RATE_LIMIT = timedelta(hours=1)


@dataclass(frozen=True)
class Failure:
    kind: str
    retryable: bool = False
    """The same request may succeed within minutes."""
    resets_at: datetime | None = None
    """When a limit lifts, where the error says so; Retry-After counts."""
    in_transit: bool = False
    """For a timeout: a connection stalled, as opposed to a program running too long."""

    @property
    def outage(self) -> bool:
        """The service was out of reach, which says nothing about the task."""
        return self.kind in _OUTAGES or self.in_transit


@dataclass(frozen=True)
class _Evidence:
    text: str
    types: tuple[str, ...]
    """Class names, the most specific first."""
    status: int | None


def classify(error: BaseException | str, *, now: datetime | None = None) -> Failure:
    """The kind of an exception or an error message. Types and status codes come before words."""
    now = now or datetime.now(UTC).astimezone()
    now = now if now.tzinfo else now.astimezone()
    causes = _causes(error) if isinstance(error, BaseException) else []
    evidence = [*map(_from_exception, causes)] or [_from_message(_text(error))]
    text = "\n".join(" ".join([*each.types[:1], each.text]) for each in evidence)
    kinds = [_kind(each) for each in evidence]
    # A wrapper such as RuntimeError says less than whatever it wraps.
    vague = "runtime_error" if "runtime_error" in kinds else "other"
    kind = next((kind for kind in kinds if kind not in ("runtime_error", "other")), vague)
    resets_at = None
    if kind in ("rate_limit", "quota_exhausted", "overloaded", "network"):
        headers = next(filter(None, map(_headers, causes)), {})
        # A reset header says when a limit is whole again, which is later than need be.
        resets_at = retry_after(headers, now) or reset_time(text, now)
        if not resets_at and kind in ("rate_limit", "quota_exhausted"):
            resets_at = limit_reset(headers, now)
    if kind == "rate_limit" and resets_at and resets_at - now > _LONGEST_RATE_LIMIT:
        kind = "quota_exhausted"
    lasting = kind == "network" and signs.find(signs.LASTING_NETWORK_FAULT, text.lower())
    in_transit = kind == "timeout" and bool(signs.find(signs.IN_TRANSIT, text.lower()))
    in_transit |= kind == "timeout" and any(each.status for each in evidence)
    return Failure(kind, kind in RETRYABLE and not lasting, resets_at, in_transit)


def _kind(evidence: _Evidence) -> str:
    """A type or a status narrows the choice, and words choose within what is left."""
    if evidence.status in (400, None) and signs.find(signs.FAILED_GENERATION, evidence.text):
        return "malformed_output"
    choices = next((signs.TYPES[name] for name in evidence.types if name in signs.TYPES), None)
    if evidence.status and not (choices and len(choices) == 1):
        choices = signs.STATUSES.get(evidence.status) or signs.STATUSES[evidence.status // 100]
    text = signs.spelt_out(signs.without_names(evidence.text)).lower()
    for kind, words in WORDS:
        if (choices is None or kind in choices) and signs.find(words, text):
            return kind
    if choices:
        return choices[0]
    return "runtime_error" if evidence.types else "other"


def _from_message(text: str) -> _Evidence:
    text = re.sub(r"\x1b\[[\d;]*m", "", text).replace("\r\n", "\n").replace("\u2019", "'")
    traceback = text.rfind("Traceback (most recent call last)")
    if signs.find(signs.FAILED_TESTS, text) and not signs.find(signs.TESTS_DID_NOT_LOAD, text):
        return _Evidence(text, ("AssertionError",), None)
    raised = list(re.finditer(signs.RAISED, text[max(traceback, 0) :]))
    if traceback >= 0 and raised:
        text = text[traceback + raised[-1].start() :]
    quoted = (name for name in re.findall(signs.ERROR_NAME, text) if name in signs.TYPES)
    return _Evidence(text, (*(last["type"] for last in raised[-1:]), *quoted), _status_in(text))


def _from_exception(error: BaseException) -> _Evidence:
    message = _from_message(_text(error))
    holders = (error, _attribute(error, "response"))
    codes = (
        _attribute(held, name) for held in holders for name in ("status_code", "status", "code")
    )
    status = next((code for code in codes if isinstance(code, int) and 400 <= code < 600), None)
    types = [cls.__name__ for cls in type(error).__mro__]
    text = f"{message.text} {_text(_attribute(error, 'body') or '')}".strip()
    return _Evidence(text, (*types, *message.types), status or message.status)


def _status_in(text: str) -> int | None:
    found = signs.find(signs.STATUS, text)
    return int(next(filter(None, found.groups()))) if found else None


def _causes(error: BaseException) -> list[BaseException]:
    chain = [error]
    while len(chain) < _MAX_CAUSES:
        last = chain[-1]
        cause = last.exceptions[0] if isinstance(last, BaseExceptionGroup) else last.__cause__
        if cause is None:
            break
        chain.append(cause)
    return chain


def _headers(error: BaseException) -> dict[str, str]:
    headers = _attribute(error, "headers") or _attribute(_attribute(error, "response"), "headers")
    try:
        return {str(name).lower(): _text(value).strip() for name, value in headers.items()}
    except Exception:
        return {}


# A foreign exception's properties and __str__ can raise anything, and classifying must not.
def _attribute(owner: object, name: str) -> Any:
    try:
        return getattr(owner, name, None)
    except Exception:
        return None


def _text(value: object) -> str:
    try:
        return clip(str(value), MAX_CHARACTERS)
    except Exception:
        return ""
