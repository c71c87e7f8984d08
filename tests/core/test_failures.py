import json
import subprocess
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.core.failures import Failure, classify

NOW = datetime(2027, 3, 10, 12, 0, tzinfo=ZoneInfo("Europe/Berlin"))  # A Wednesday, 11:00 UTC.
CHAINED = """\
Traceback (most recent call last):
  File "client.py", line 429, in call
    raise RateLimitError("rate limit exceeded")
openai.RateLimitError: Error code: 429

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "client.py", line 503, in retry
    assert ready
    wait = headers["timeout"]
KeyError: 'timeout'
"""
MESSAGES = {
    "rate_limit": [
        "429 Too Many Requests",
        "The call was refused (429)",
        "connection closed: the rate limit was exceeded",
        "HTTP 403: You have exceeded a secondary rate limit",
        "status_code: 429, Quota exceeded for requests per minute; check your billing details",
        "Error code: 413 - Request too large on tokens per minute (TPM)",
        "429 RESOURCE_EXHAUSTED. Resource has been exhausted (e.g. check quota).",
    ],
    "quota_exhausted": [
        "You\u2019ve hit your limit · resets 5pm (Europe/Vilnius)",
        "Error code: 429 - Rate limit reached on requests per day",
        "HTTP 402",
        "Claude AI usage limit reached|1804680000",
        "Rate limit exceeded. Try again in 3 hours.",
        "status 400: Your credit balance is too low",
    ],
    "overloaded": [
        "502 Bad Gateway",
        "status code 500",
        "● API Error: 529",
        "HTTP 429: the engine is overloaded",
        "The model is at capacity, please wait",
    ],
    "network": [
        "getaddrinfo EAI_AGAIN host.example",
        "httpx.ConnectError: All connection attempts failed",
        "curl: (6) Could not resolve host: host.example",
        "dial tcp 127.0.0.1:429: connect: connection refused",
        "httpx.RemoteProtocolError: peer closed connection without sending any body",
    ],
    "timeout": ["Request timed out.", "504 Gateway Time-out", "The job exceeded its time limit"],
    "auth": [
        "Invalid API key · Please run /login",
        "status 400: API key not valid",
        "git@host.example: Permission denied (publickey).",
        "HTTP 403",
    ],
    "context_overflow": [
        "Error code: 400 - prompt is too long: 210000 tokens > 200000 maximum",
        "the request exceeds the available context size",
    ],
    "bad_request": [
        "422 Field `n` is wrong",
        "max_tokens: 90000 > 64000, which is the most output that this model allows",
        "Error code: 400 - 'timeout' is no field of this request",
        "Unsupported parameter: 'temperature' is not supported with this model.",
    ],
    "model_not_found": ["Error code: 404 - The model `m-9` does not exist", "Unknown model: m-9"],
    "content_filter": ["finish_reason: content_filter", "HTTP 400: flagged by our usage policy"],
    "empty_response": ["The model returned no choices", "Received empty model response"],
    "malformed_output": [
        "Unexpected end of JSON input",
        "invalid character '<' looking for beginning of value",
    ],
    "missing_dependency": [
        "ModuleNotFoundError: No module named 'ratelimit'",
        "bash: cargo: command not found",
        "make: *** [lint] Error 127",
        "a.c:1:10: fatal error: zlib.h: No such file or directory",
        "FileNotFoundError: [Errno 2] No such file or directory: 'ffmpeg'",
        "ERROR collecting test_a.py\nE   ImportError: cannot import name 'a'\n1 error",
    ],
    "syntax_error": [
        "a.ts(4,1): error TS1005: '}' expected.",
        "SyntaxError: Unexpected token '}'",
        "A.java:3: error: ';' expected",
    ],
    "test_failure": [
        "assert 429 == 200",
        "Failed example:\n    fetch()\nExpected:\n    'timeout'",
        "FAILED test_api.py::test_retry - ConnectionError: HTTP 503",
        "--- FAIL: TestTimeout (0.00s)",
        "not ok 2 - rejects an invalid API key",
    ],
    "runtime_error": [
        CHAINED,
        "panic: runtime error: index out of range [429]",
        "ValueError: timeout must be positive",
        "AttributeError: 'Quota' object has no attribute 'rate_limit_exceeded'",
        "FileNotFoundError: [Errno 2] No such file or directory: 'data/a.csv'",
    ],
    "permission_denied": ["EACCES: permission denied, open '/a'", "sh: ./a: Permission denied"],
    "resource_exhausted": ["OSError: [Errno 28] No space left on device", "Killed"],
    "tool_error": ["String to replace not found in file.", "grep: Unmatched ( or \\("],
    "vcs_conflict": ["! [rejected] main -> main (fetch first)", "error: patch does not apply"],
    "other": [
        *("", "Listening on port 503", "see line 429", "429 files were copied"),
        "org.example.Scheduler: nothing to run",
        "error: call of overloaded 'parse(int)' is ambiguous",
        "Successfully installed 3 packages. Please upgrade to version 7.",
        "try:\n    call()\nexcept RateLimitError:\n    wait()",
    ],
}


class RateLimitError(Exception):
    pass


class ProviderLimit(RateLimitError):  # noqa: N818
    pass


def error_with(message="", kind=Exception, **attributes):
    error = kind(message)
    vars(error).update(attributes)
    return error


@pytest.mark.parametrize(
    ("kind", "message"),
    [(kind, message) for kind, messages in MESSAGES.items() for message in messages],
    ids=lambda text: text[:30],
)
def test_a_message_gets_its_kind(kind, message):
    assert classify(message).kind == kind


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (ProviderLimit("no"), "rate_limit"),
        (
            error_with("limit", RateLimitError, body={"code": "insufficient_quota"}),
            "quota_exhausted",
        ),
        (error_with("rate limit exceeded", status_code=401), "auth"),
        (error_with(response=SimpleNamespace(status_code=503)), "overloaded"),
        (KeyError("rate limit exceeded"), "runtime_error"),
        (json.JSONDecodeError("timeout", "", 0), "malformed_output"),
        (ExceptionGroup("tasks", [ConnectionResetError()]), "network"),
    ],
)
def test_types_and_statuses_come_before_words(error, kind):
    assert classify(error).kind == kind


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("An error occurred (AccessDeniedException) when calling Converse: no", "auth"),
        ("Step 2 failed: litellm.ContextWindowExceededError: no", "context_overflow"),
        ("http.client.IncompleteRead: 3 more expected", "network"),
        ("UND_ERR_BODY_TIMEOUT", "timeout"),
        ("✕ [API Error: 529]", "overloaded"),
        ("Error code: 400 - {'code': 'tool_use_failed'}", "malformed_output"),
        ("Error code: 400 - Invalid JSON payload: 2 validation errors for Body", "bad_request"),
    ],
)
def test_an_error_within_another_and_a_bare_code_are_read(message, kind):
    assert classify(message).kind == kind


def test_a_wrapper_takes_the_kind_and_the_headers_of_its_cause():
    response = SimpleNamespace(status_code=429, headers={"Retry-After": "7", "Server": "a"})
    error = RuntimeError("the call failed")
    error.__cause__ = error_with(response=response)
    assert classify(error, now=NOW) == Failure("rate_limit", True, NOW + timedelta(seconds=7))


def test_only_a_timeout_in_transit_is_an_outage():
    assert classify("httpx.ReadTimeout: timed out").outage
    assert classify("HTTP 504").outage
    assert not classify(subprocess.TimeoutExpired(["curl", "api"], 5)).outage
    assert not classify("The agent timed out after 20 minutes").outage
    assert not Failure("timeout").outage


def test_what_waiting_cannot_cure_is_an_outage_but_not_retryable():
    for message in ["HTTP 401", "HTTP 402", "SSL: CERTIFICATE_VERIFY_FAILED"]:
        failure = classify(message)
        assert (failure.outage, failure.retryable) == (True, False)


@pytest.mark.parametrize(
    ("words", "utc"),
    [
        ("Retry-After: 30", "03-10 11:00:30"),
        ("retry-after-ms: 1500", "03-10 11:00:01.5"),
        ("Retry-After: Wed, 10 Mar 2027 11:20:00 GMT", "03-10 11:20"),
        ("Please retry after 20 seconds.", "03-10 11:00:20"),
        ("try again in 1m30s", "03-10 11:01:30"),
        ("try again in 250ms", "03-10 11:00:00.25"),
        ("Try again in 2 days 3 hours 4 minutes.", "03-12 14:04"),
        ("'retryDelay': '41s'", "03-10 11:00:41"),
        ("resets 5pm (Europe/Vilnius)", "03-10 15:00"),
        ("resets 12am (UTC)", "03-11 00:00"),
        ("try again at 5:05 AM.", "03-11 04:05"),
        ("try again at 11:59 AM.", "03-10 10:59"),
        ("resets Mon 9am", "03-15 08:00"),
        ("resets Apr 2 at 9:30am (America/New_York)", "04-02 13:30"),
        ("try again at Mar 12th, 2027 5:05 PM.", "03-12 16:05"),
        ("will reset at 2027-03-11T08:00:00+02:00", "03-11 06:00"),
        ("regain access on 2027-04-01 at 00:00 UTC", "04-01 00:00"),
        ("|1804680000", "03-10 12:00"),
        ("resets 5pm (Nowhere/Land)", None),
        ("resets Feb 31", None),
        ("will reset at 9999-12-31T23:00Z", None),
        ("will reset at 0001-01-01T01:00Z", None),
        ("try again later", None),
    ],
)
def test_a_stated_reset_is_read(words, utc):
    expected = utc and datetime.fromisoformat(f"2027-{utc}").replace(tzinfo=UTC)
    assert classify(f"usage limit reached {words}", now=NOW).resets_at == expected


def test_a_hostile_exception_is_still_classified():
    class HostileError(Exception):
        def __str__(self):
            raise RuntimeError

        response = property(__str__)

    error = HostileError()
    error.__cause__ = error
    assert classify(error).kind == "runtime_error"


def test_the_end_of_a_huge_log_decides():
    assert classify("a. " * 3_000_000 + "\nMemoryError").kind == "resource_exhausted"


@given(st.text(), st.sampled_from(["resets ", "try again in ", "Retry-After: "]), st.text("09:-mh"))
def test_any_text_is_classified(before, cue, after):
    resets_at = classify(f"HTTP 429 {before} {cue}{after}").resets_at
    assert resets_at is None or resets_at.tzinfo


@pytest.mark.parametrize("message", ["429 …", "429...", "429 (retry later)", "503"])
def test_a_status_alone_is_enough(message):
    assert classify(message).retryable


@pytest.mark.parametrize("piece", ["43", "no_", "max_", "glibc"])
def test_an_endless_word_is_not_searched(piece):
    assert classify(piece * 3_000 + "overloaded, ECONNREFUSED").kind == "network"
    assert classify(piece * 3_000 + "overloaded").kind == "other"
