"""Structured replies: the schema that a model is given, and the JSON value in its reply."""

import json
import math
import re
from collections.abc import Iterator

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
    """The whole reply, else its last fenced value, else the longest object or list in its prose.

    The `ValueError` for a reply without one is worded for the model that wrote it.
    """
    if len(reply) > MAX_CHARACTERS:
        raise ValueError(f"The reply is longer than {MAX_CHARACTERS:,} characters. Shorten it.")
    text = reply.lstrip("\ufeff").strip()
    if text.startswith("<think>"):
        text = text.partition("</think>")[2].strip()
    try:
        return _parse(text)
    except ValueError:
        pass
    for language, block in reversed(_FENCED.findall(text)):
        if language.lower() == "json" or (not language and _OPENING.match(block.strip())):
            return _parse(block)
    spans = list(_bracketed(text))
    if not spans:
        raise ValueError("The reply holds no JSON. Reply with one JSON value and nothing else.")
    # Prose has brackets of its own, as in "[see above]", so whatever has a quoted key comes first.
    return _parse(max(reversed(spans), key=lambda span: ('":' in span, len(span))))


def _bracketed(text: str) -> Iterator[str]:
    end = 0
    while opening := _OPENING.search(text, end):
        closings = (after for after, depth in _depths(text, opening.start()) if depth == 0)
        end = next(closings, len(text))
        yield text[opening.start() : end]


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
