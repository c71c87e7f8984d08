"""Reads single values as people write them. Each raises `ValueError` with the way out."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from selfmend.core.durations import parse_duration

MAX_AMOUNT = 1e15
WRONG_SCALE = "its scale is 1 to 5, not 0 to 1. For a score from 0 to 1, give 1 + 4 * score"
READ_AS_WORST = f"A quality of 1.0 counts as the worst, since {WRONG_SCALE}."

_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "1,0", "ok", "success"), True),
    **dict.fromkeys(("succeeded", "successful", "pass", "passed", "wahr", "vrai"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "0,0", "error", "failure"), False),
    **dict.fromkeys(("fail", "failed", "timeout", "falsch", "faux"), False),
}
_SPACING = re.compile(r"[\s'\u2019$]|usd")
_COMMA_GROUPS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_DOT_GROUPS = re.compile(r"[1-9]\d{0,2}(?:(?:\.\d{3})+,\d+|(?:\.\d{3}){2,})")


def truth(value: Any) -> bool:
    if isinstance(value, bool):
        return value
    found = _TRUTHS.get(str(value).strip().lower())
    if found is None:
        raise ValueError("write true or false")
    return found


def amount(value: Any) -> float:
    try:
        number = float(_plain_number(value) if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not 0 <= number < MAX_AMOUNT:
        raise ValueError("write a number, 0 or more")
    return number


def whole(value: Any) -> int:
    if type(value) is int and 0 <= value < MAX_AMOUNT:
        return value
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", value.strip()):
        raise ValueError("the point could mark thousands or decimals; write a whole number")
    return round(amount(value))


def fractional(value: Any) -> float:
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2},\d{3}", _SPACING.sub("", value)):
        raise ValueError("the comma could mark thousands or decimals; write a decimal point")
    return amount(value)


def quality(value: Any) -> int:
    if type(value) is int and 1 <= value <= 5:
        return value
    number = 0 if isinstance(value, int | float) and value < 0 else amount(value)
    if 0 < number < 1:  # Clamped, a score of 0.9 out of 1 would count as the worst.
        raise ValueError(WRONG_SCALE)
    return max(1, min(5, round(number)))


def is_fraction(value: Any) -> bool:
    with suppress(ValueError):
        return 0 < amount(value) < 1
    return False


def may_mean_best(value: Any) -> bool:
    """Whether a quality is 1.0, which unlike 1 suggests a scale that ends there."""
    with suppress(ValueError):
        return bool(re.match(r"\s*1[.,]0", text(value))) and amount(value) == 1
    return False


def milliseconds(value: Any) -> int:
    return whole(value.strip().removesuffix("ms") if isinstance(value, str) else value)


def seconds_as_milliseconds(value: Any) -> int:
    has_unit = isinstance(value, str) and value.strip()[-1:].isalpha()
    return round(
        1000 * (parse_duration(value.replace(",", ".")) if has_unit else fractional(value))
    )


def duration_with_unit(value: Any) -> int:
    spelling = str(value).strip()
    if not spelling[-1].isalpha():
        raise ValueError("its unit is not known; call it duration_ms or duration_s")
    return milliseconds(spelling) if spelling.endswith("ms") else seconds_as_milliseconds(spelling)


def text(value: Any) -> str:
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, default=str) if isinstance(value, dict | list) else str(value)
    except Exception:  # A foreign object's __str__ can raise anything.
        return f"<{type(value).__name__}>"


def label(value: Any) -> str:
    return (value if type(value) is str else text(value)).strip()


def labels(value: Any) -> list[str]:
    """A list, or text such as `a, b`, `a;b` or `['a', 'b']`."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value) if value.lstrip().startswith("[") else value
    if isinstance(value, str):
        value = [part.strip(" '\"") for part in re.split("[,;|]", value.strip("[] "))]
    items = value if isinstance(value, list | tuple | set | frozenset) else [value]
    return [*dict.fromkeys(filter(None, (label(item) for item in items if item is not None)))]


def issue_names(value: Any) -> list[str]:
    names = (re.sub(r"[\s-]+", "_", name.lower()) for name in labels(value))
    return [name for name in dict.fromkeys(names) if name != "none"]


def mapping(value: Any) -> Mapping[str, Any]:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return value if isinstance(value, Mapping) else {"value": value}


def _plain_number(spelling: str) -> str:
    digits = _SPACING.sub("", spelling.lower())
    if _COMMA_GROUPS.fullmatch(digits):
        return digits.replace(",", "")
    if _DOT_GROUPS.fullmatch(digits):
        digits = digits.replace(".", "")
    return digits.replace(",", ".")
