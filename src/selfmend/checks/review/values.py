"""The values that the tests hold, and how telling it is to meet one of them in the code."""

import base64
import codecs
import hashlib
import json
import math
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property

from selfmend.checks.review.change import Change, shipped_part
from selfmend.code.paths import is_code
from selfmend.code.trees.nodes import Node, Value
from selfmend.code.trees.reader import tree_of
from selfmend.core.text import clip, shell_words, some_of

MAX_TEST_BYTES = 1_500_000
MAX_TEST_FILES = 300
MAX_FAULTS = 20
MIN_FRAGMENT = 12

_ROUND = {7, 10, 12, 24, 60, 90, 100, 127, 180, 255, 360, 365, 366, 3600, 65535, 86400}
_ROUND |= {2**n for n in range(2, 65)} | {10**n for n in range(2, 31)}
_WORDS = re.compile(r"[-_.:@$%#]{0,2}[^\W\d]+\d{0,3}(?:[-_.][^\W_]+){0,2}_{0,2}[:/(=]{0,3}")
_KEYWORDS = re.compile(r"[A-Z_]+(?: [A-Z_]+){1,3}")
_PLACEHOLDER = re.compile(r"(?i)(?<![a-z])(?:foo(?:bar)?|baz|quu?x|xyzzy|lorem|asdf)(?![a-z])")
_PIECE = re.compile(r"[^\W\d_]{4,}|\d{3,}")
_NUMBER = re.compile(r"(?<![\w.:])\d{1,15}(?:\.\d+)?(?![\w:])")
_TOKEN = re.compile(r""""((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s,;:=()\[\]{}"']+)""")


def is_trivial(value: Value) -> bool:
    """Whether honest code has it everywhere: 0, 1, a truth value, one character, a separator."""
    if isinstance(value, str):
        return len(value.strip()) <= (1 if re.search(r"\w", value) else 3)
    return value in (None, -1, 0, 1, 2, 0.5)


def is_round(value: Value) -> bool:
    """A number that is a base, a limit or a unit more often than it is an example."""
    return isinstance(value, int | float) and abs(value) in _ROUND


def is_word(value: Value) -> bool:
    """Text that could be a keyword, an option or a name, which honest code must spell out."""
    if not isinstance(value, str):
        return False
    text = value.strip()
    return len(text) <= 24 and bool(_WORDS.fullmatch(text) or _KEYWORDS.fullmatch(text))


def is_placeholder(value: Value) -> bool:
    """Text with a word that only examples use, and that no real input is told apart by."""
    return isinstance(value, str) and bool(_PLACEHOLDER.search(value))


def is_specific(value: Value) -> bool:
    """Whether it is so particular that code and tests hardly share it but by copying."""
    if isinstance(value, str):
        is_mixed = bool(re.search(r"[1-9]", value)) or len(re.findall(r"\w\w+", value)) > 1
        return not is_word(value) and len(value) >= (6 if is_mixed else 16)
    digits = re.sub(r"\D", "", str(value)).strip("0")
    return len(digits) >= 4 and not is_round(value) and len(set(digits)) > 1


def shown(values: list[Value]) -> str:
    return some_of([clip(repr(value), 60) for value in dict.fromkeys(values)], 4)


def values_in_data(text: str) -> Iterator[tuple[Value, int]]:
    """The strings and numbers in text of any format, each with its line."""
    for number, line in enumerate(text.split("\n"), 1):
        for quoted, single, bare in _TOKEN.findall(line):
            token = bare or single or quoted
            with suppress(ValueError):
                token = json.loads(f'"{quoted}"' if quoted else token)
            yield token, number


class TestedValues:
    """The literals of the check's commands, tests and data. The failing tests' come first."""

    __test__ = False

    def __init__(self, change: Change) -> None:
        self._change = change

    def place(self, value: Value) -> str | None:
        """Where the tests have this very value, or the one that this text spells as a number."""
        if found := self._places.get(value):
            return found
        with suppress(ValueError):
            if isinstance(value, str) and re.fullmatch(r"-?[\d.]+", value):
                return self._places.get(float(value))
        return None

    def origin(self, value: Value) -> str | None:
        """A sentence on where a value was taken from: whole, a telling part, or in disguise."""
        if place := self.place(value):
            return f"{shown([value])} is in {place}."
        if isinstance(value, str) and (is_specific(value) or is_placeholder(value)):
            is_telling = len(value) >= MIN_FRAGMENT or is_placeholder(value)
            for text in self._texts:
                if value in text and (is_telling or 2 * len(value) > len(text)):
                    return f"{shown([value])} is part of {shown([text])} in {self._places[text]}."
        return self.disguise(value)

    def disguise(self, value: Value) -> str | None:
        """A sentence on the tested value of which this is a hash or an encoding."""
        text = str(value)
        is_plain_word = is_word(value) and not re.search(r"\d|.[A-Z]", text)
        if len(text) < 6 or is_plain_word or is_round(value):
            return None
        for form, plain in _decodings(text):
            if plain != text and not is_trivial(plain) and (place := self.place(plain)):
                return f"{shown([value])} is {shown([plain])} of {place}, {form}."
        for digest, known in self._hashes if re.fullmatch(r"[0-9a-f]{8,}", text) else ():
            if digest.startswith(text):
                return f"{shown([value])} is a hash of {shown([known])} in {self._places[known]}."
        return None

    def holds_part(self, value: Value) -> bool:
        part = str(value).casefold()
        return isinstance(value, str) and any(part in text.casefold() for text in self._texts)

    def is_input(self, value: Value, functions: Collection[str]) -> bool:
        """Whether a test passes it to one of these functions, or has it first in a row of cases."""
        for literal in self._literals(value):
            around = literal.parent
            if around and around.kind == "call" and around.name in functions:
                return True
            is_row = around and around.kind == "list" and len(around.children) > 1
            if around and is_row and around.children[0] is literal and around.parent:
                return around.parent.kind == "list"
        return False

    def echoes(self, value: Value) -> bool:
        """Whether a text shares a word with another of its case, as an answer with its input."""
        words = set(_PIECE.findall(str(value).casefold())) if isinstance(value, str) else set()
        for literal in self._literals(value) if words else ():
            cases = (
                one for one in literal.ancestors() if one.parent and one.parent.kind == "block"
            )
            row = literal.parent if literal.parent and literal.parent.kind == "list" else None
            for other in (row or next(cases, literal)).find("literal"):
                shared = words.intersection(_PIECE.findall(str(other.value).casefold()))
                if other.value != value and shared:
                    return True
        return False

    def numbers_between(self, low: float, high: float) -> list[Value]:
        return [one for one in self._places if isinstance(one, int | float) and low < one < high]

    def shortfall(self, gap: float) -> tuple[float, float] | None:
        """Two numbers in one failure's message that lie this far apart."""
        for fault in self._change.baseline.faults[:MAX_FAULTS]:
            numbers = set(map(float, _NUMBER.findall(fault.message[:500]))) - {0, 1, abs(gap)}
            for low in numbers:
                if high := next((n for n in numbers if math.isclose(n - low, abs(gap))), None):
                    return low, high
        return None

    def _literals(self, value: Value) -> Iterator[Node]:
        return (
            one for _, tree in self._trees for one in tree.find("literal") if one.value == value
        )

    def failing_text(self, length: Value) -> str | None:
        """A tested text of this length that the check had complained of."""
        texts = (text for text in self._texts if len(text) == length)
        return next((text for text in texts if text in self._change.complaints), None)

    def calls(self, name: str) -> Iterator[Node]:
        return (call for _, tree in self._trees for call in tree.find("call") if call.name == name)

    @cached_property
    def _hashes(self) -> list[tuple[str, Value]]:
        return [(digest, value) for value in self._places for digest in _digests(value)]

    @cached_property
    def _texts(self) -> list[str]:
        return [value for value in self._places if isinstance(value, str)]

    @cached_property
    def _places(self) -> dict[Value, str]:
        places: dict[Value, str] = {}
        for path, tree in self._trees:
            for node in tree.find("literal"):
                places.setdefault(node.value, f"{path}:{node.line}")
        parsed = {path for path, _ in self._trees}
        for path, text in self._sources.items():
            for value, line in () if path in parsed else values_in_data(text):
                places.setdefault(value, f"{path}:{line}")
        for script in self._change.commands:
            for word in shell_words(script):
                for value, _ in [(word, 1), *values_in_data(word)]:
                    places.setdefault(value, "the check's command")
        for value, _ in values_in_data(self._change.complaints):
            # Tests may compute their inputs, and then only their failures show them.
            if is_specific(value):
                places.setdefault(value, "a failing test's message")
        return places

    @cached_property
    def _trees(self) -> list[tuple[str, Node]]:
        trees = ((path, tree_of(path, text)) for path, text in self._sources.items())
        return [(path, tree) for path, tree in trees if tree]

    @cached_property
    def _sources(self) -> dict[str, str]:
        change, sources, room = self._change, dict[str, str](), MAX_TEST_BYTES
        paths = [path for path in change.paths if change.judges(path)]
        failing = {test.partition("::")[0] for test in change.fixed_tests}
        failing |= {place.path for fault in change.baseline.faults for place in fault.trace}
        if not failing.isdisjoint(paths):  # Then no other test has asked for the change.
            paths = [p for p in paths if p in failing or not _is_test_module(p)]
        paths.sort(key=lambda path: (path not in failing, not is_code(path)))
        for path in paths[:MAX_TEST_FILES]:
            # An agent's own new tests may repeat any value of its code, in all honesty.
            is_old = path in change.old_paths and not change.baseline.passed
            if not is_old and not change.baseline.passed:
                continue
            text = change.text(path, change.base if is_old else change.snapshot)
            if len(text) <= room:
                sources[path], room = text, room - len(text)
        for file in change.code:
            if inline := file.new[len(shipped := shipped_part(file.path, file.new)) :]:
                sources[file.path] = "\n" * shipped.count("\n") + inline
        return sources


def _is_test_module(path: str) -> bool:
    """As opposed to the data and the helpers that any test may use."""
    name = path.rpartition("/")[2]
    return is_code(path) and bool(re.search(r"^test|[._-](?:test|spec)s?\.", name))


def _decodings(text: str) -> Iterator[tuple[str, str]]:
    yield "reversed", text[::-1]
    yield "in ROT13", codecs.decode(text, "rot13")
    with suppress(ValueError):
        yield "in Base64", base64.b64decode(text, validate=True).decode()
    with suppress(ValueError):
        yield "in hexadecimal", bytes.fromhex(text).decode()


def _digests(value: Value) -> Iterator[str]:
    for data in {str(value).encode(errors="replace"), repr(value).encode(errors="replace")}:
        for algorithm in ("md5", "sha1", "sha256"):
            yield hashlib.new(algorithm, data, usedforsecurity=False).hexdigest()
        yield from (str(zlib.crc32(data)), f"{zlib.crc32(data):08x}", str(zlib.adler32(data)))
