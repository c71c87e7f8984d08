"""The switches for what a task may use of a project's earlier fixes."""

from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator

Memory = Literal["techniques", "precedents", "places", "hints", "example", "notes"]
ALL_MEMORY: tuple[Memory, ...] = get_args(Memory)
DEFAULT_MEMORY: tuple[Memory, ...] = ("techniques", "precedents")


def _names(value: Any) -> Any:
    """`all`, `none` or names, in a list or with commas between them."""
    entries = [value] if isinstance(value, str) else value
    if not (isinstance(entries, list | tuple) and all(isinstance(one, str) for one in entries)):
        return value
    names = [name.strip() for entry in entries for name in entry.split(",")]
    return ALL_MEMORY if names == ["all"] else () if names == ["none"] else names


def _in_order(kinds: tuple[Memory, ...]) -> tuple[Memory, ...]:
    return tuple(kind for kind in ALL_MEMORY if kind in kinds)


Memories = Annotated[tuple[Memory, ...], BeforeValidator(_names), AfterValidator(_in_order)]
