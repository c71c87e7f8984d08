"""A plan's nodes as watchers see them, and the paths that name them."""

import difflib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

NodeStatus = Literal[
    "pending",
    "queued",  # For a worker.
    "running",
    "waiting",
    "interrupted",
    "failed",
    "done",
    "unchecked",
    "skipped",
    "orphaned",  # It began, and is no longer in the plan.
]
UNDER_WAY: tuple[NodeStatus, ...] = ("queued", "running")
OVER: tuple[NodeStatus, ...] = ("done", "unchecked", "skipped")


@dataclass(frozen=True)
class Subtask:
    description: str
    status: Literal["pending", "running", "done", "failed"]


@dataclass(frozen=True)
class NodeReport:
    path: str
    kind: str
    status: NodeStatus
    label: str = ""
    """Its task, command or question."""
    position: tuple[int, ...] = ()
    """Sorts it among its siblings."""
    output: Any = None
    detail: str = ""
    """Why it failed, what it asks, or what else its status leaves unsaid."""
    subtasks: tuple[Subtask, ...] = ()
    applied: bool | None = None
    """Whether an agent's edits are in the user's files. `None` if it has made none."""

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def parent_of(path: str) -> str:
    """`loop[2]` for `loop[2]/x`, `loop` for that, and then the empty path of the plan itself."""
    return path.rpartition("[" if path.endswith("]") else "/")[0]


def lineage(path: str) -> Iterator[str]:
    """The path, then each of its ancestors."""
    while path:
        yield path
        path = parent_of(path)


def named(name: str, paths: Collection[str]) -> list[str]:
    """The path `name`, or else those that end with it."""
    return [name] if name in paths else [path for path in paths if path.endswith(f"/{name}")]


def did_you_mean(name: str, paths: Collection[str]) -> str:
    """Advice for a name that is no path."""
    close = named(name, paths) or difflib.get_close_matches(name, paths)
    if not close:  # A misspelt name is far from the whole of a long path.
        names = difflib.get_close_matches(name, {path.rpartition("/")[2] for path in paths})
        close = [path for one in names for path in named(one, paths)]
    listed = " or ".join(map(repr, close[:3]))
    return f"Did you mean {listed}?" if close else "A path reads like 'phase/node'."


def in_order(nodes: Iterable[NodeReport]) -> Iterator[tuple[int, NodeReport]]:
    """The nodes as the plan reads from top to bottom, each with its depth."""
    children: defaultdict[str, list[NodeReport]] = defaultdict(list)
    for node in nodes:
        children[parent_of(node.path)].append(node)

    def below(path: str, depth: int) -> Iterator[tuple[int, NodeReport]]:
        for node in sorted(children.get(path, ()), key=lambda node: node.position):
            yield depth, node
            yield from below(node.path, depth + 1)

    return below("", 0)


def is_lone_task(name: str) -> bool:
    """Whether a run of this kind, or the node at this path, is a plan of one task and no more.

    Such a run is shown as its attempts, without a tree or the node's name.
    """
    return name in ("fix", "optimize", "verify")
