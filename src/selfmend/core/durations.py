"""Lengths of time, as people write and read them."""

import re

_UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_PART = re.compile(
    r"(\d{1,12}(?:\.\d+)?|\.\d+) ?"
    r"(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)"
)


def parse_duration(text: str) -> float:
    """The seconds in `90`, `90s`, `20m` or `1h 30m`."""
    spelling = text.strip().lower()
    if re.fullmatch(r"\d+(\.\d+)?", spelling):
        return float(spelling)
    if not spelling or _PART.sub("", spelling).strip():
        raise ValueError("expected a duration such as 90s, 20m or 2h")
    return sum(float(amount) * _UNITS[unit[0]] for amount, unit in _PART.findall(spelling))


def format_duration(seconds: float) -> str:
    """The two largest units, such as `1h 30m`."""
    if seconds < 10:
        return f"{round(seconds, 1):g}s"
    parts: list[str] = []
    rest = round(seconds)
    for unit, size in _UNITS.items():
        amount, rest = divmod(rest, size)
        if amount or parts:
            parts.append(f"{amount}{unit}" if amount else "")
    return " ".join(parts[:2]).strip()
