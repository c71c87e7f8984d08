from datetime import UTC, datetime, timedelta

import pytest

from selfmend import classify

NOW = datetime(2027, 3, 10, 12, tzinfo=UTC)


def limits(requests, tokens):
    return {
        "X-RateLimit-Remaining-Requests": requests,
        "X-RateLimit-Reset-Requests": "2h0m0s",
        "X-RateLimit-Remaining-Tokens": tokens,
        "X-RateLimit-Reset-Tokens": "7.5s",
    }


ANTHROPIC = {
    "anthropic-ratelimit-requests-remaining": "49",
    "anthropic-ratelimit-requests-reset": "2027-03-10T12:00:01Z",
    "anthropic-ratelimit-input-tokens-remaining": "0",
    "anthropic-ratelimit-input-tokens-reset": "2027-03-10T12:00:40Z",
}


@pytest.mark.parametrize(
    ("status", "message", "headers", "seconds"),
    [
        (429, "", limits("90", "0"), 7.5),
        (429, "", limits("90", "512"), 7.5),
        (429, "", limits("0", "512"), 7200),
        (429, "", limits("0", "0"), 7200),
        (429, "", limits("0", "0") | {"Retry-After": "3"}, 3),
        (429, "", limits("0", "0") | {"Retry-After": "Wed, 10 Mar 2027 12:00:09 GMT"}, 9),
        (429, "Please try again in 1.2s.", limits("90", "512"), 1.2),
        (429, "", ANTHROPIC, 40),
        (429, "", {"x-ratelimit-reset": str(int(NOW.timestamp() + 5) * 1000)}, 5),
        (429, "", {"x-ratelimit-reset-tokens-minute": "11.5"}, 11.5),
        (503, "", limits("90", "512"), None),
    ],
)
def test_the_wait_is_that_of_the_limit_that_was_hit(status, message, headers, seconds):
    error = RuntimeError(message)
    error.status_code, error.headers = status, headers
    assert classify(error, now=NOW).resets_at == (seconds and NOW + timedelta(seconds=seconds))
