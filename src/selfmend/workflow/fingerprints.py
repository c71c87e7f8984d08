"""Digests of nodes' definitions that ignore comments, layout and line numbers."""

import hashlib
from collections.abc import Iterator, Mapping
from enum import Enum
from functools import partial
from pathlib import PurePath
from re import Pattern
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from selfmend.workflow.usercode import is_users

MAX_DEPTH = 30
_PLAIN = (str, bytes, int, float, complex, type(None), range, PurePath, Enum, Pattern)


def digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=8).hexdigest()


class Fingerprints:
    """A function's digest covers the values and the user's own functions that it names.

    Each object is read once, so a list that the plan's code appends to later does not drift.
    """

    def __init__(self) -> None:
        self._known: dict[int, tuple[object, str]] = {}
        self._globals: set[int] = set()

    def forget_locals(self) -> None:
        """Call between renders, which make new closures."""
        self._known = {key: kept for key, kept in self._known.items() if key in self._globals}

    def of(self, value: Any, depth: int = 0) -> str:
        if isinstance(value, _PLAIN):
            return repr(value)
        if id(value) not in self._known and depth < MAX_DEPTH:
            self._known[id(value)] = (value, "itself")
            parts = [self.of(part, depth + 1) for part in self._parts(value)]
            unordered = isinstance(value, set | frozenset)
            self._known[id(value)] = (value, digest(*(sorted(parts) if unordered else parts)))
        return self._known.get(id(value), (value, "deep"))[1]

    def _parts(self, value: Any) -> Any:
        match value:
            case FunctionType() if is_users(value.__code__.co_filename):
                return self._function(value)
            case list() | tuple() | set() | frozenset():
                return value
            case dict():
                return [part for item in list(value.items()) for part in item]
            case CodeType():
                return (value.co_code, value.co_names, value.co_consts)
            case partial():
                return (value.func, value.args, value.keywords)
            case MethodType():
                return (value.__func__, value.__self__)
            case type():
                methods = [one for one in vars(value).values() if isinstance(one, FunctionType)]
                own = [one for one in methods if is_users(one.__code__.co_filename)]
                return (value.__qualname__, str(getattr(value, "__annotations__", "")), own)
        fields = getattr(type(value), "__dataclass_fields__", ())
        named = (getattr(value, name, None) for name in ("__wrapped__", "__qualname__", *fields))
        return (type(value), getattr(value, "__args__", None), *named)

    def _function(self, function: FunctionType) -> Iterator[object]:
        code = function.__code__
        yield code
        yield from function.__defaults__ or ()
        yield function.__kwdefaults__
        for cell in function.__closure__ or ():
            try:
                yield cell.cell_contents
            except ValueError:  # Not assigned yet.
                yield None
        names = list(_names(code))
        for value in _named(names, function.__globals__):
            self._globals.add(id(value))
            yield value


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _named(names: list[str], scope: Mapping[str, Any]) -> Iterator[object]:
    for value in (scope[name] for name in names if name in scope):
        if not isinstance(value, ModuleType):
            yield value
        elif is_users(vars(value).get("__file__") or "<built in>"):
            yield from (vars(value)[name] for name in names if name in vars(value))
