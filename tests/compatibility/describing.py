"""Spells out signatures and records in the same words under any Python."""

import dataclasses
import inspect
import json
from collections.abc import Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from typing_extensions import is_typeddict

_SCALARS = {str: "text", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


def call(name, function):
    """Without annotations, which each Python prints in its own way."""
    given = inspect.signature(function).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in given if one.name != "self"]
    awaited = "async " if inspect.iscoroutinefunction(function) else ""
    return f"{awaited}{name}{inspect.Signature(bare)}"


def member(owner, name):
    """Raises if it is not there."""
    if name in getattr(owner, "__dataclass_fields__", ()):
        return name
    found = inspect.getattr_static(owner, name)
    is_method = callable(found) or isinstance(found, classmethod)
    return call(name, getattr(owner, name)) if is_method else name


def fields(record):
    """A line for each field of a record as JSON. Those of a nested one are indented below it."""
    hints = get_type_hints(record)
    names = hints if is_typeddict(record) else [one.name for one in dataclasses.fields(record)]
    for name in sorted(names):
        nested = []
        yield f"{name}: {_kind(hints[name], nested)}"
        yield from indented(line for inner in nested for line in fields(inner))


def indented(lines):
    return [f"  {line}" for line in lines]


def _kind(hint, nested):
    origin, inner = get_origin(hint), get_args(hint)
    if origin is Literal:
        return " | ".join(sorted(map(json.dumps, inner)))
    if origin in (Union, UnionType):
        return " | ".join(sorted(_kind(one, nested) for one in inner))
    if origin in (list, tuple, Sequence):
        return f"list of {_kind(inner[0], nested)}"
    if origin in (dict, Mapping):
        return f"{_kind(inner[1], nested)} by name"
    if dataclasses.is_dataclass(hint) or is_typeddict(hint):
        nested.append(hint)
        return "object"
    return "any" if hint in (Any, object) else _SCALARS[hint]
