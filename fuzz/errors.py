"""Any message or exception gets a known kind and a group, and never raises."""

from fuzz.resets import NOW
from selfmend.core.failure_words import WORDS
from selfmend.core.failures import classify
from selfmend.core.secrets import Redactor
from selfmend.tuning.grouping import signature

KINDS = {"other", "test_failure", *(kind for kind, _ in WORDS)}
SEEDS = [
    b"Error code: 429 - {'error': {'type': 'rate_limit_error'}}. Please try again in 20s.",
    b"HTTP/1.1 401 Unauthorized: invalid API key sk-0123456789abcdefghijklmn (Bearer a1)",
    b'Traceback (most recent call last):\n  File "a/b.py", line 3\nhttpx.ReadTimeout: timed out',
    b"\x1b[31mFAILED tests/test_a.py::test_b - assert 429 == 200\n=== 1 failed in 0.1s",
    b"ERROR collecting a.py\nDuring handling of the above\nModuleNotFoundError: No module named x",
    b"The model `m-1` does not exist, see https://user:word@example.com/models",
    b"prompt is too long: 210000 tokens > 200000 maximum",
    b"CONFLICT (content): Merge conflict in src/a.rs",
    b"connect ECONNREFUSED 127.0.0.1:443: certificate has expired",
]


def check(data, folder):
    message = data.decode(errors="replace")
    failure, raised = classify(message, now=NOW), classify(RuntimeError(message), now=NOW)
    assert {failure.kind, raised.kind} <= KINDS
    assert not (failure.kind == "test_failure" and (failure.outage or failure.resets_at))
    assert isinstance(signature(Redactor({}).redact(message)), str)
    return failure.kind != "other"
