"""Reads the last number in a program's output."""

import re
from collections import deque
from typing import NamedTuple

from selfmend.checks.reports.scrubber import without_colours

_NUMBER = re.compile(
    r"""(?<!\w)(?<!\d\.)(?:
        (?:(?P<hours>\d++)h)?(?P<minutes>\d++)(?:m(?=[\d.]++s)|:(?=\d\d\.\d))
        (?P<seconds>\d++(?:\.\d++)?)
      | (?P<number>[-+]?(?:
            (?i:nan|inf(?:inity)?)\b
          | (?:(?:[1-9]\d{0,2}(?:[,_]\d{3}(?!\d))++|\d++)(?:\.\d++)?|(?<!\.)\.\d++)
            (?:[eE][-+]?\d++)?
        ))(?=[ ]?(?P<unit>[A-Za-z]++(?!\w|\.\w))|)
    )""",
    re.VERBOSE | re.ASCII,
)
_LOOKALIKES = str.maketrans("\N{MINUS SIGN}\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}", "-uu")
_UNITS = {
    name: size
    for names, size in {
        "ns nsec nanoseconds": 1e-9,
        "us usec microseconds": 1e-6,
        "ms msec milliseconds": 1e-3,
        "min minute minutes": 60,
        "k kB KB": 1e3,
        "MB": 1e6,
        "GB": 1e9,
        "K KiB": 2**10,
        "M MiB": 2**20,
        "G GiB": 2**30,
    }.items()
    for name in names.split()
}


class Reading(NamedTuple):
    value: float
    unit: float = 1.0
    """Its unit in seconds or bytes. Tools change units as a value grows: 900 us, then 1.1 ms."""


def last_number(output: str) -> Reading | None:
    """It may be `nan` or infinite. Digits within a word, as in `p95`, are no number."""
    found = deque(_NUMBER.finditer(without_colours(output).translate(_LOOKALIKES)), maxlen=1)
    if not found:
        return None
    match = found[0]
    if match["seconds"]:
        minutes = 60 * float(match["hours"] or 0) + float(match["minutes"])
        return Reading(60 * minutes + float(match["seconds"]))
    return Reading(float(match["number"].replace(",", "")), _UNITS.get(match["unit"], 1.0))
