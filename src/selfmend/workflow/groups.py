"""The nodes that hold other nodes. They are inert too."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from selfmend.checks.combined import as_check
from selfmend.core.errors import UsageError
from selfmend.workflow.nodes import (
    Agent,
    Agents,
    Checks,
    Child,
    Duration,
    Hook,
    Node,
    Text,
    several,
)

Callback: TypeAlias = Callable[[Any], object] | None
OCCASIONS = ("error", "iteration", "complete", "stall")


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
    """A `Phase` between two snapshots of the project. It can commit its own work."""

    def __init__(
        self,
        name: str,
        *children: Child,
        commit: bool | Text = False,
        skip_if: bool | Hook = False,
        on_start: Hook | None = None,
        on_complete: Hook | None = None,
        on_error: Hook | None = None,
    ) -> None:
        hooks = {"on_start": on_start, "on_complete": on_complete, "on_error": on_error}
        super().__init__(name, *children, skip_if=skip_if, **hooks)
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
        fail_at_limit: bool = False,
        on_iteration: Hook | None = None,
    ) -> None:
        super().__init__(name, *children)
        self.condition, self.max_iterations = condition, max_iterations
        self.fail_at_limit, self.on_iteration = fail_at_limit, on_iteration
        self._require_switches("fail_at_limit")
        self._require("condition", condition or not fail_at_limit, "given with `fail_at_limit`")
        self._require_functions("condition", "on_iteration")
        fits = isinstance(max_iterations, int) and max_iterations >= 0
        self._require("max_iterations", fits, "a whole number")

    @property
    def definition(self) -> object:
        return (self.condition, self.max_iterations, *(["fail"] if self.fail_at_limit else []))


class Iteration(Group):
    """One turn of a `While`."""

    def __init__(self, loop: While, number: int) -> None:
        self.name, self.children, self.site = f"{loop.name}[{number}]", loop.children, loop.site


class Script(Node):
    """The Python that a subplan's planner wrote. Its children are what that returns."""

    def __init__(self, name: str, text: str, file: str, agent: Agents) -> None:
        self.name, self.text, self.file, self.agent = name, text, file, agent

    @property
    def subject(self) -> object:
        return self.file

    @property
    def definition(self) -> object:
        return self.text


class TaskList(Node):
    """Tasks that each start once those that they need have finished. It adds nothing to paths."""

    def __init__(
        self, tasks: Sequence[Agent], needs: Mapping[str, Sequence[str]], limit: int
    ) -> None:
        self.children, self.needs, self.limit = tasks, needs, limit


class Supervisor(Node):
    """The root of a plan that has a goal, and that may be rewritten. It adds nothing to paths."""

    def __init__(
        self,
        *children: Child,
        goal: Checks | None = None,
        max_rewrites: int = 3,
        cooldown: Duration = 60,
        require_approval: bool = True,
        restart_after_rewrite: bool = True,
        rewriter: Agents = None,
        system: str = "",
        sources: str | Path | Sequence[str | Path] = (),
        observe_on: str | Sequence[str] = OCCASIONS,
        interval: Duration = 60,
        repeated_errors: int | None = 3,
        stall_after: Duration = "30m",
        time_over: Duration = None,
        tokens_over: int | None = None,
        rewrite_if: Callback = None,
        on_analysis: Callback = None,
        on_proposal: Callback = None,
        on_rewrite: Callback = None,
        on_error: Callback = None,
    ) -> None:
        if children and isinstance(children[0], str):
            raise UsageError(f"A Supervisor takes no name. Leave out {children[0]!r}.")
        self.children = children
        self.goal = None if goal is None else as_check(goal)
        self.max_rewrites, self.cooldown = max_rewrites, cooldown
        self.require_approval, self.restart_after_rewrite = require_approval, restart_after_rewrite
        self.rewriter, self.system, self.sources = rewriter, system, several(sources)
        self.observe_on, self.interval = several(observe_on), interval
        self.repeated_errors, self.stall_after = repeated_errors, stall_after
        self.time_over, self.tokens_over, self.rewrite_if = time_over, tokens_over, rewrite_if
        self.on_analysis, self.on_proposal = on_analysis, on_proposal
        self.on_rewrite, self.on_error = on_rewrite, on_error
        fits = isinstance(max_rewrites, int) and max_rewrites >= 0
        self._require("max_rewrites", fits, "a whole number")
        self._require_switches("require_approval", "restart_after_rewrite")
        self._require("system", isinstance(system, str), "text")
        self._require("sources", all(isinstance(one, str | Path) for one in self.sources), "paths")
        fits = all(one in OCCASIONS for one in self.observe_on)
        self._require("observe_on", fits, f"some of {', '.join(OCCASIONS)}")
        self._require_counts("repeated_errors", "tokens_over")
        self._require_functions(
            "rewrite_if", "on_analysis", "on_proposal", "on_rewrite", "on_error"
        )
        for length in ("interval", "stall_after", "time_over"):
            self._require_duration(length)
        if cooldown != 0:
            self._require_duration("cooldown")
