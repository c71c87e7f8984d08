"""Reads YAML, JSON or TOML into values that know their lines. Every scalar stays text."""

import json
import re
import tomllib
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from selfmend.core.text import first_line
from selfmend.workflow.usercode import PlanError

MAX_DEPTH = 4
MAX_VALUES = 200_000
MAX_REPEATED = 10_000_000
"""The characters that YAML's aliases may add to a file."""


@dataclass(frozen=True)
class Value:
    data: "str | list[Value] | tuple[tuple[Value, Value], ...] | None"
    """A mapping is its pairs, so that a repeated key is not lost."""
    line: int


def parse(file: Path, text: str) -> Value:
    if not text.strip():
        raise PlanError((str(file), 1), "The file is empty. It needs a list of `tasks`.")
    try:
        if file.suffix.lower() == ".toml":
            return _LineFinder(text).value(tomllib.loads(text))
        if file.suffix.lower() == ".json":
            data = json.loads(text, object_pairs_hook=tuple, parse_int=str, parse_float=str)
            return _LineFinder(text).value(data)
        node = yaml.compose(text, yaml.SafeLoader)
        _require_bounded(node, len(text) + MAX_REPEATED)
        return _value(node)
    except json.JSONDecodeError as error:
        raise _invalid(file, text, error.lineno, f"Not valid JSON: {error.msg}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "Indent with plain spaces, and put quotes around text that holds ': '."
        raise _invalid(file, text, line, f"Not valid YAML: {error.problem}", advice) from None
    except RecursionError:
        raise PlanError(None, f"{file} is nested too deeply for a task list.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise PlanError(None, f"{file} cannot be read: {error}") from None


def _invalid(file: Path, text: str, line: int, problem: str, advice: str = "") -> PlanError:
    words = first_line("".join(text.split("\n")[line - 1 : line]), 60)
    return PlanError((str(file), line), f"{problem}, at {words!r}. {advice}".strip())


def _require_bounded(document: yaml.Node | None, max_characters: int) -> None:
    """Aliases can make a small file huge, so this measures it without expanding them."""
    sizes: dict[yaml.Node, tuple[int, int] | None] = {}

    def size(node: yaml.Node) -> tuple[int, int]:
        """Its values and characters."""
        if isinstance(node, yaml.ScalarNode):
            return 1, len(node.value)
        if node in sizes:
            if known := sizes[node]:
                return known
            raise ValueError("an alias refers to the value that it is in. Remove that alias.")
        sizes[node] = None
        inner = chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value
        parts = list(map(size, inner))
        values, characters = 1 + sum(p[0] for p in parts), sum(p[1] for p in parts)
        advice = "with its aliases written out. Use fewer, or split the file."
        if values > MAX_VALUES:
            raise ValueError(f"it holds more than {MAX_VALUES:,} values, {advice}")
        if characters > max_characters:
            raise ValueError(f"it grows by more than {MAX_REPEATED:,} characters {advice}")
        sizes[node] = values, characters
        return values, characters

    if document:
        size(document)


def _value(node: yaml.Node | None, depth: int = 0) -> Value:
    line = node.start_mark.line + 1 if node else 1
    if node is None or node.tag.endswith(":null") or depth > MAX_DEPTH:
        return Value(None, line)
    if not re.fullmatch(r"tag:yaml.org,2002:\w{1,20}", node.tag):
        raise yaml.MarkedYAMLError(problem="unknown tag", problem_mark=node.start_mark)
    if isinstance(node, yaml.SequenceNode):
        return Value([_value(item, depth + 1) for item in node.value], line)
    if isinstance(node, yaml.MappingNode):
        return Value(tuple((_value(key), _value(one, depth + 1)) for key, one in node.value), line)
    # YAML takes the `!` of a shell's `! grep x` for a tag, which would turn the check round.
    source = node.start_mark.buffer or ""
    negated = source.startswith("! ", node.start_mark.pointer) and not getattr(node, "style", "")
    return Value(f"! {node.value}" if negated else node.value, line)


class _LineFinder:
    """JSON's and TOML's parsers tell no lines, so each key is sought after the last."""

    def __init__(self, text: str) -> None:
        self._text, self._at, self._line = text, 0, 1

    def value(self, data: Any) -> Value:
        line = self._line
        if isinstance(data, list):
            return Value(list(map(self.value, data)), line)
        if isinstance(data, dict | tuple):
            items = data.items() if isinstance(data, dict) else data
            pairs = tuple((self._key(key), self.value(item)) for key, item in items)
            return Value(pairs, pairs[0][0].line if pairs else line)
        return Value(data if data is None or isinstance(data, str) else str(data).lower(), line)

    def _key(self, key: str) -> Value:
        name = re.escape(key)
        spelt = re.compile(
            rf"""(?<!\\)"{name}"\s*[:=]|(?:^|[\[{{,])[ \t]*{name}\s*[=\]]""", re.MULTILINE
        )
        if found := spelt.search(self._text, self._at):
            self._line += self._text.count("\n", self._at, found.end())
            self._at = found.end()
        return Value(key, self._line)
