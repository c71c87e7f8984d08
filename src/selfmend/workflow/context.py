"""`ctx`: all that a plan's code can see of its run, and do to it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from selfmend.core.errors import UsageError
from selfmend.core.text import CUT_SHORT
from selfmend.core.tree import did_you_mean, lineage
from selfmend.core.usage import Usage
from selfmend.ledger.log import RunLog
from selfmend.workflow.records import Recorded
from selfmend.workflow.state import Artifacts, Memories, State, Writes
from selfmend.workspace import process


class MissingInputError(UsageError):
    """Resuming does not help, since a run's inputs are fixed."""


class Inputs(dict[str, str]):
    def __missing__(self, key: str) -> str:
        raise MissingInputError(
            f"The plan needs an input. Start a new run with --input {key}=VALUE, "
            f"or give it a default: ctx.inputs.get({key!r}, DEFAULT)."
        )


@dataclass
class RunView:
    """What `ctx` reads from: a run's log, its inputs and its nodes' records."""

    log: RunLog
    inputs: Mapping[str, str]
    recorded: Recorded
    watched: set[str] = field(default_factory=set)
    """What the latest render has read."""
    unknown: set[str] = field(default_factory=set)
    """The paths that code outside a render gave to `ctx.done` while the plan had no such node."""
    scripts: dict[str, str] = field(default_factory=dict)
    """The module of each subplan's script that is loaded, by the path of its `Script`."""

    @classmethod
    def of(cls, log: RunLog, inputs: Mapping[str, str]) -> "RunView":
        return cls(log, inputs, Recorded.with_state(log.journal))


@dataclass
class PendingActions:
    """What one call of the plan's code has asked for. It takes effect if the call returns."""

    writes: Writes = field(default_factory=Writes)
    stop: str | None = None
    rebase: str | None = None


def _limit_that_cut(output: object) -> str:
    if not isinstance(output, str):
        return ""
    if process.is_cut(output):
        return f"the limit of {process.KEPT}"
    return "its agent's limit on a reply" if output.endswith(CUT_SHORT.strip()) else ""


class Context:
    def __init__(
        self,
        view: RunView,
        path: str = "",
        *,
        acts: PendingActions | None = None,
        watched: bool = False,
        seen: dict[str, int] | None = None,
    ) -> None:
        """`path` is the node whose turn it is. Without `acts`, the code may only read."""
        self._view, self._path, self._acts = view, path, acts
        self._watched, self._seen = watched, seen

    @cached_property
    def inputs(self) -> Mapping[str, str]:
        return Inputs(self._view.inputs)

    @cached_property
    def state(self) -> State:
        writes = self._acts.writes if self._acts else Writes()
        changes, codec = self._view.recorded.state, self._view.log.ledger.codec
        return State(changes, writes, self._look, self._require_acting, codec)

    @cached_property
    def memories(self) -> Memories:
        return Memories(self._view.log.ledger, self._require_acting)

    @cached_property
    def artifacts(self) -> Artifacts:
        return Artifacts(self._view.log, self._path, self._require_acting)

    @property
    def iteration(self) -> int:
        """The nearest loop's turn, from 1. In its condition, how many turns it has had."""
        recorded, turns = self._view.recorded, re.findall(r"\[(\d+)\]", self._path)
        if (shape := recorded.shapes.get(self._path)) and shape.kind == "While":
            return recorded[self._path].iteration
        return int(turns[-1]) if turns else 0

    @property
    def usage(self) -> Usage:
        """What this node's agent has used, or the whole run's for any other code."""
        shape = self._view.recorded.shapes.get(self._path)
        return self._view.log.calls.spend(
            self._path if shape and shape.kind == "Agent" else None
        ).usage

    def done(self, path: str) -> bool:
        path = self._whole(path)
        if not self._watched and path not in self._view.recorded.shapes:
            self._view.unknown.add(str(path))
        return bool(self._look(f"done:{path}", lambda: self._view.recorded[path].over))

    def output(self, path: str) -> Any:
        recorded, path = self._view.recorded, self._whole(path)
        if self._watched:
            self._view.watched.add(f"done:{path}")
        if (record := recorded[path]).over:
            if limit := _limit_that_cut(record.output):
                raise UsageError(
                    f"The output of {path!r} was over {limit}, so it was not kept whole. "
                    "Have that node write it to a file, and read the file."
                )
            return self._view.log.ledger.codec.whole(record.output, f"The output of {path!r}")
        if path in recorded.shapes or not recorded.shapes:
            raise UsageError(
                f"{path!r} has not finished, so it has no output. "
                "Read it in a `lambda ctx:` that comes after it, or ask ctx.done() first."
            )
        advice = did_you_mean(str(path), list(recorded.shapes))
        raise UsageError(f"The plan has no node {path!r}. {advice}")

    def stop(self, reason: str = "") -> None:
        """Start nothing more once this node has finished. The run can be resumed."""
        self._require_acting().stop = str(reason)

    def rebase(self, reason: str = "") -> None:
        """Once this node has finished, start the running agents again from the current files."""
        self._require_acting().rebase = str(reason)

    def _whole(self, path: str) -> str:
        """A subplan's script names its nodes as a plan of its own would."""
        around = next((one for one in lineage(self._path) if one in self._view.scripts), None)
        return f"{around}/{path}" if around else path

    def _look(self, key: str, read: Callable[[], int]) -> int:
        """Read a count or flag, noting that it was read. A replayed lambda gets the old value."""
        if self._seen is not None and key in self._seen:
            return self._seen[key]
        if self._watched:
            self._view.watched.add(key)  # Before the read, so that no change slips between.
        found = int(read())
        if self._seen is not None:
            self._seen[key] = found
        return found

    def _require_acting(self) -> PendingActions:
        if self._acts is None:
            raise UsageError(
                "This code only describes the plan and may run many times, so it cannot change "
                "anything. Do that in a Call or a callback."
            )
        return self._acts
