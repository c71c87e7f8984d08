"""A stated reset is a moment that can be waited for, and shown in any zone; or it is none."""

from datetime import UTC, datetime, timedelta, timezone

from selfmend.core.resets import reset_time

NOW = datetime(2027, 3, 10, 12, tzinfo=timezone(timedelta(hours=1)))
SEEDS = [
    b"Retry-After: 30",
    b"'retry-after-ms': '1500'",
    b"Retry-After: Wed, 10 Mar 2027 11:20:00 GMT",
    b"Try again in 2 days, 3 hours and 1m30.5s.",
    b"You've hit your limit \xc2\xb7 resets 5pm (Europe/Vilnius)",
    b"resets tomorrow at 9:30 a.m. PST",
    b"resets Mon 9am UTC+2",
    b"try again at Mar 12th, 2027 5:05 PM.",
    b"will reset at 2027-12-31T23:00:00.5-02:00",
    b"available again on 2027-12-31 at 23:59 UTC",
    b"limit reached|1804680000",
]


def check(data, folder):
    moment = reset_time(data.decode(errors="replace"), NOW)
    if moment is None:
        return False
    assert moment.tzinfo is UTC
    for hours in (-12, 14):
        assert moment.astimezone(timezone(timedelta(hours=hours))) == moment
    return True
