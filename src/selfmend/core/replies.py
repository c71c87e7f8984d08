"""Structured replies: the schema that a model is given, and the JSON value in its reply."""

import json
import math
import re
from collections.abc import Iterator

from selfmend.core.reasoning import without_reasoning
from selfmend.core.text import encodable

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 64

_FENCED = re.compile(r"(?ms)^[ \t]*+```(\w*+)[ \t\r]*+\n(.*?)(?:```[ \t\r]*+$|\Z)")
# Near misses such as {'a': 1} count too, so that a part of one is never taken for the answer.
_OPENING = re.compile(r"""\{\s*+(?:["'}]|//|\w++\s*+:)|\[\s*+["'{\[]|\[[^\[\]{}"]*+\]""")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)


def object_schema(**properties: object) -> dict[str, object]:
    """The schema of an object that has all of these properties and no others."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def json_in(reply: str) -> object:
    """The whole reply, else its last fenced value, else the value that its prose gives.

    The `ValueError` for a reply without one is worded for the model that wrote it.
    """
    if len(reply) > MAX_CHARACTERS:
        raise ValueError(f"The reply is longer than {MAX_CHARACTERS:,} characters. Shorten it.")
    text = without_reasoning(reply).lstrip("\ufeff").strip()
    try:
        return _parse(text)
    except ValueError:
        pass
    for language, block in reversed(_FENCED.findall(text)):
        if language.lower() == "json":
            return _parse(block)
    # Code in another language is an illustration, whereas a bare fence only sets a value apart.
    text = _FENCED.sub(lambda block: "(code)" if block[1] else f"{block[2]}\n", text).strip()
    ranked = [(_standing(text, start, end), start, end) for start, end in _bracketed(text)]
    standing, start, end = max(ranked, default=((), 0, 0))
    if not standing:
        raise ValueError("The reply holds no JSON. Reply with one JSON value and nothing else.")
    return _parse(text[start:end])


def _standing(text: str, start: int, end: int) -> tuple[int, ...]:
    """How surely a bracketed span is the answer; empty for one that is only part of the prose.

    Prose has brackets of its own: `- [ ]`, "see [1]", "it returns {}", `row["id"]`.
    """
    span, is_last = text[start:end], end == len(text)
    before = text[max(0, start - 80) : start].rpartition("\n")[2].strip(" \t*`")
    after = text[end : end + 80].partition("\n")[0].strip(" \t\r*`.")
    alone, keyed = not (before or after), '":' in span or "':" in span
    if not span[1:-1].strip():
        # An empty value says "nothing is wrong", so it must be unmistakable.
        return (1, 0) if alone and len(span) == 2 and (is_last or start == 0) else ()
    if alone:
        return (2 if keyed else 1, 0)  # Of several, the last one counts.
    if keyed and not before.endswith(("=", "(")):
        return (1, len(span))
    return (0, 0) if before.endswith(":") and len(text) - end <= 2 and not after else ()


def _bracketed(text: str) -> Iterator[tuple[int, int]]:
    end = 0
    while opening := _OPENING.search(text, end):
        closings = (after for after, depth in _depths(text, opening.start()) if depth == 0)
        end = next(closings, len(text))
        yield opening.start(), end


def _depths(text: str, start: int = 0) -> Iterator[tuple[int, int]]:
    """The position after each bracket outside a string, and the nesting there."""
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text, start):
        if not token[0].startswith('"'):
            depth += 1 if token[0] in "[{" else -1
            yield token.end(), depth


def _parse(text: str) -> object:
    if any(depth > MAX_DEPTH for _, depth in _depths(text)):
        raise ValueError(f"The JSON is nested more than {MAX_DEPTH} levels deep. Flatten it.")
    try:
        value = json.loads(text, strict=False, parse_float=_finite, parse_constant=_finite)
    except ValueError as error:
        raise ValueError(
            f"The reply is not valid JSON ({error}). Reply with one JSON value and nothing else."
        ) from None
    return json.loads(encodable(json.dumps(value, ensure_ascii=False)))


def _finite(number: str) -> float:
    if not math.isfinite(value := float(number)):
        raise ValueError(f"{number[:20]} is not a finite number")
    return value
