"""Digests of what a plan's author wrote, which tell whether a node has been edited.

They are stored with each run, so they must not change with the version of Python or of selfmend.
`test_fingerprints.py` pins some. To change how they are made, raise `stamps.SCHEME`.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum
from functools import partial
from pathlib import Path, PurePath
from re import Pattern
from sys import modules
from types import CodeType, FunctionType, MethodType, ModuleType, UnionType
from typing import Any, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from selfmend.checks.combined import AllOf, members
from selfmend.workflow import syntax
from selfmend.workflow.usercode import is_users

MAX_DEPTH = 30
_PLAIN = (str, bytes, int, float, complex, type(None), range, PurePath, Enum, Pattern)


def digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=8).hexdigest()


@dataclass(frozen=True)
class _FunctionText:
    """What a function's source says: its digest, and the names that lead out of it."""

    digest: str
    variables: list[str]
    attributes: list[str]


class Fingerprints:
    """Digests values for one version of a plan.

    A function of the user's counts by its syntax tree and by the values that it names. A library's
    function or class counts by its name alone, and its dataclasses by the arguments that they were
    given. Each object is read once, so a list that the plan appends to later keeps its digest.
    """

    def __init__(self, sources: Mapping[Path, str | bytes] | None = None) -> None:
        """`sources` are the texts that the plan was loaded from. Other files are read from disk."""
        self._sources = {str(file): text for file, text in (sources or {}).items()}
        self._texts: dict[int, tuple[CodeType, _FunctionText | None]] = {}
        self._known: dict[int, tuple[object, str]] = {}
        self._globals: set[int] = set()

    def add_source(self, file: str, text: str) -> None:
        """For code that is not on disk, and is loaded after the plan."""
        self._sources[file] = text

    def forget_locals(self) -> None:
        """Call between renders, which make new closures."""
        self._known = {key: kept for key, kept in self._known.items() if key in self._globals}

    def of(self, value: Any, depth: int = 0) -> str:
        if isinstance(value, _PLAIN):
            return ascii(value)
        if id(value) not in self._known and depth < MAX_DEPTH:
            self._known[id(value)] = (value, "itself")
            parts = [self.of(part, depth + 1) for part in self._parts(value)]
            unordered = isinstance(value, set | frozenset)
            self._known[id(value)] = (value, digest(*(sorted(parts) if unordered else parts)))
        return self._known.get(id(value), (value, "deep"))[1]

    def definitions(self, function: object) -> Sequence[syntax.Definition]:
        """The syntax of a function of the user's."""
        if not isinstance(function, FunctionType):
            return ()
        return syntax.definitions_of(function.__code__, self._source(function.__code__.co_filename))

    def _parts(self, value: Any) -> Iterable[object]:
        if origin := get_origin(value):
            return ("|" if origin in (Union, UnionType) else origin, *get_args(value))
        match value:
            case FunctionType() if text := self._text(value.__code__):
                return self._function(value, text)
            case list() | tuple() | set() | frozenset():
                return value
            case dict():
                return [part for item in list(value.items()) for part in item]
            case AllOf():
                return members(value)  # The user wrote a list.
            case partial():
                return (value.func, value.args, value.keywords)
            case MethodType():
                self._globals.add(id(value.__self__))  # The method may change it as the plan runs.
                return (value.__func__, value.__self__)
            case FieldInfo():
                return (value.metadata, value.description)
            case type() if _is_users_class(value):
                methods = (one for one in vars(value).values() if isinstance(one, FunctionType))
                written = [one for one in methods if self._text(one.__code__)]
                return (value.__qualname__, getattr(value, "__annotations__", {}), written)
        return _object_parts(value)

    def _function(self, function: FunctionType, text: _FunctionText) -> Iterator[object]:
        yield from (text.digest, function.__defaults__, function.__kwdefaults__)
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        imports = syntax.imports(self._source(function.__code__.co_filename))
        for name in text.variables:
            module, imported = imports.get(name, ("", ""))
            if name in cells:
                with suppress(ValueError):  # It is not assigned yet.
                    yield cells[name].cell_contents
            elif module in modules and not _is_users_module(modules[module]):
                yield imported  # What a library keeps under that name may vary with its version.
            elif name in function.__globals__:
                for value in _used_of(function.__globals__[name], text.attributes):
                    self._globals.add(id(value))
                    yield value

    def _text(self, code: CodeType) -> _FunctionText | None:
        """`None` for a library's code, or code whose source is not to be found."""
        if id(code) not in self._texts:
            found = syntax.definitions_of(code, self._source(code.co_filename))
            text = _FunctionText(
                digest(*map(syntax.normal_form, found)),
                sorted({name for one in found for name in syntax.outer_names(one)}),
                sorted({name for one in found for name in syntax.attribute_names(one)}),
            )
            self._texts[id(code)] = (code, text if found else None)
        return self._texts[id(code)][1]

    def _source(self, file: str) -> str | bytes:
        if file not in self._sources and is_users(file):
            with suppress(OSError):
                self._sources[file] = Path(file).read_bytes()
        return self._sources.get(file, "")


def _used_of(value: object, attributes: Iterable[str]) -> list[object]:
    """The value itself, or, if it is a module of the user's, those of its members."""
    if not isinstance(value, ModuleType):
        return [value]
    own = vars(value) if _is_users_module(value) else {}
    return [own[name] for name in attributes if name in own]


def _object_parts(value: object) -> tuple[object, ...]:
    if is_dataclass(value) and not isinstance(value, type):
        return (type(value), _arguments(value))
    return (getattr(value, "__name__", None) or type(value), getattr(value, "__wrapped__", None))


def _arguments(record: Any) -> dict[str, object]:
    """A dataclass's values by name. A library may add fields, so its defaults are left out."""
    whole, found = _is_users_class(type(record)), {}
    for field in sorted(fields(record), key=lambda field: field.name):
        value = getattr(record, field.name, None)
        default = field.default_factory() if callable(field.default_factory) else field.default
        is_default = type(value) is type(default) and value == default
        if whole or (field.init and not is_default):
            found[field.name] = value
    return found


def _is_users_class(kind: type) -> bool:
    """A module that is no longer imported belonged to another version of the plan."""
    return kind.__module__ not in modules or _is_users_module(modules[kind.__module__])


def _is_users_module(module: ModuleType) -> bool:
    return is_users(getattr(module, "__file__", None) or "<built in>")
