"""The nodes that hold other nodes. They are inert too."""

from collections.abc import Mapping, Sequence
from typing import Any

from selfmend.checks.combined import as_check
from selfmend.workflow.nodes import Agent, Agents, Checks, Child, Duration, Hook, Node, Text


class Group(Node):
    def __init__(self, name: str, *children: Child) -> None:
        self.name, self.children = name, children
        self._require_name()


class Phase(Group):
    """Its children, in order."""

    def __init__(
        self,
        name: str,
        *children: Child,
        skip_if: bool | Hook = False,
        on_start: Hook | None = None,
        on_complete: Hook | None = None,
        on_error: Hook | None = None,
    ) -> None:
        super().__init__(name, *children)
        self.skip_if = skip_if
        self.on_start, self.on_complete, self.on_error = on_start, on_complete, on_error
        self._require_functions("on_start", "on_complete", "on_error")

    @property
    def definition(self) -> object:
        return self.skip_if


class Step(Phase):
    """A `Phase` between two snapshots of the project. It can commit what changed."""

    def __init__(
        self, name: str, *children: Child, commit: bool | Text = False, **keywords: Any
    ) -> None:
        super().__init__(name, *children, **keywords)
        self.commit = commit
        if not isinstance(commit, bool):
            self._require_text("commit")


class Parallel(Group):
    """Its children, up to `limit` at once. After a failure it starts no more of them."""

    def __init__(self, name: str, *children: Child, limit: int = 8) -> None:
        super().__init__(name, *children)
        self.limit = limit
        self._require("limit", isinstance(limit, int) and limit > 0, "a whole number above 0")


class While(Group):
    """Its children, again and again while `condition` holds."""

    def __init__(
        self,
        name: str,
        *children: Child,
        condition: Hook | None = None,
        max_iterations: int = 10,
    ) -> None:
        super().__init__(name, *children)
        self.condition, self.max_iterations = condition, max_iterations
        self._require_functions("condition")
        fits = isinstance(max_iterations, int) and max_iterations >= 0
        self._require("max_iterations", fits, "a whole number")

    @property
    def definition(self) -> object:
        return (self.condition, self.max_iterations)


class Iteration(Group):
    """One turn of a `While`."""

    def __init__(self, loop: While, number: int) -> None:
        self.name, self.children, self.site = f"{loop.name}[{number}]", loop.children, loop.site


class TaskList(Node):
    """Tasks that each start once those that they need have finished. It adds nothing to paths."""

    def __init__(
        self, tasks: Sequence[Agent], needs: Mapping[str, Sequence[str]], limit: int
    ) -> None:
        self.children, self.needs, self.limit = tasks, needs, limit


class Supervisor(Node):
    """The root of a plan that has a goal. It adds nothing to paths."""

    def __init__(
        self,
        *children: Child,
        goal: Checks | None = None,
        max_rewrites: int = 3,
        cooldown: Duration = 60,
        require_approval: bool = True,
        rewriter: Agents = None,
    ) -> None:
        self.children = children
        self.goal = None if goal is None else as_check(goal)
        self.max_rewrites, self.cooldown = max_rewrites, cooldown
        self.require_approval, self.rewriter = require_approval, rewriter
        fits = isinstance(max_rewrites, int) and max_rewrites >= 0
        self._require("max_rewrites", fits, "a whole number")
        if cooldown != 0:
            self._require_duration("cooldown")
