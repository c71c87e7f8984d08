"""One task until its check passes: `refine` for programs, `fix` and `optimize` for the command."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from selfmend.api.home import open_home
from selfmend.api.launch import Launch, Watcher, blocking, executor_for, start
from selfmend.api.library_advice import for_library
from selfmend.api.results import Result
from selfmend.api.settings import load_settings, require_check
from selfmend.checks.combined import as_check, commands_of, members, metric_of
from selfmend.checks.command import Command
from selfmend.checks.hidden import HiddenCheck
from selfmend.checks.metric import Metric as Metric
from selfmend.core.backend import AgentSpec
from selfmend.core.check import Check
from selfmend.core.ending import Ending
from selfmend.core.errors import UsageError
from selfmend.core.events import OnEvent
from selfmend.core.job import Job
from selfmend.core.settings import Settings
from selfmend.runtime.context import RunContext
from selfmend.workflow import engine
from selfmend.workflow.fingerprints import digest
from selfmend.workflow.nodes import Agent
from selfmend.workflow.pins import described, restored
from selfmend.workflow.plans import Plan

Agents = AgentSpec | Sequence[AgentSpec] | None


@dataclass(frozen=True)
class Task:
    """Text in, text out; or, with `dir`, a change to the files in that folder."""

    description: str
    check: Check | Sequence[Check]
    _: KW_ONLY
    dir: str | os.PathLike[str] | None = None
    start: str = ""
    """For text: a solution to improve on."""
    holdout: Check | Sequence[Check] | None = None
    """For text: a check that must pass too, and whose feedback the agent never sees."""

    def __post_init__(self) -> None:
        if not isinstance(self.description, str):
            raise UsageError(f"A task's description must be text, not {self.description!r}.")
        if not self.description.strip() and self.dir is None:
            raise UsageError("A task without `dir` needs a description.")
        if not isinstance(self.start, str):
            raise UsageError(f"A task's `start` must be text, not {self.start!r}.")
        if self.dir is not None and (self.start or self.holdout is not None):
            raise UsageError(
                "A task with `dir` starts from its files, and its holdout is a command, "
                'as in refine(task, holdout="pytest hidden").'
            )
        if self.holdout is not None and metric_of(as_check(self.holdout)):
            raise UsageError("A holdout passes or fails, so it cannot be a Metric.")
        as_check(self.check)


def refine(
    task: Task, agent: Agents = None, *, on_event: OnEvent | None = None, **settings: Any
) -> Result:
    """Attempt the task until its check passes or a limit is reached.

    `agent` is a spec such as "local", a callable from prompt to reply, or a list of them, cheapest
    first. `settings` are the command's, as in `max_attempts=3` or `max_time="10m"`.
    """
    return blocking(arefine(task, agent, on_event=on_event, **settings))


async def arefine(
    task: Task, agent: Agents = None, *, on_event: OnEvent | None = None, **settings: Any
) -> Result:
    """`refine`, for async code. Cancelling it ends the run as `interrupted`."""
    if not isinstance(task, Task):
        raise UsageError("refine() takes a Task, as in refine(Task('...', check=...)).")
    if "check" in settings:
        raise UsageError("The check belongs to the task: Task(description, check=...).")
    ladder = tuple(agent) if isinstance(agent, list | tuple) else (agent,) if agent else ()
    specs = ladder if all(isinstance(rung, str) for rung in ladder) else ()
    with open_home("." if task.dir is None else task.dir) as home:
        commands = " && ".join(commands_of(as_check(task.check)))
        given = {**settings, "agent": specs or None, "check": commands or None}
        chosen = load_settings(home.root, given)
        hidden = () if task.holdout is None else map(HiddenCheck, members(as_check(task.holdout)))
        check = as_check([as_check(task.check), *hidden])
        launch = _launch(task.description, check, task.dir is not None, chosen, task.start.strip())
        if specs != ladder:
            launch = replace(launch, ladder=ladder, spec={**launch.spec, "checks": None})
        result = await start(home, launch, Watcher(on_event))
    # The command can go on with a run on files, unless that holds a Python object.
    resumable = task.dir is not None and launch.spec["checks"] is not None
    return result if resumable else for_library(result)


async def fix(
    directory: os.PathLike[str],
    task: str,
    given: Mapping[str, Any],
    watcher: Watcher,
    *,
    metric: Metric | None = None,
) -> Result:
    """With a metric, this is `optimize`."""
    with open_home(directory) as home:
        settings = load_settings(home.root, given)
        check = as_check([Command(require_check(settings, home.root)), *filter(None, [metric])])
        return await start(home, _launch(task, check, True, settings), watcher)


def relaunch(spec: Mapping[str, Any], settings: Settings, task: str | None) -> Launch:
    if spec["checks"] is None:
        raise UsageError(
            "This run's agent or check is a Python object, which the ledger cannot hold. "
            "Call refine() again instead."
        )
    description = spec["task"] if task is None else task
    check, given = restored(spec["checks"]), spec.get("start", "")
    return _launch(description, check, spec["files"], settings, given)


def _launch(task: str, check: Check, files: bool, settings: Settings, given: str = "") -> Launch:
    task = task.strip()
    if not files and (settings.holdout or settings.tests_first):
        raise UsageError(
            "`holdout` and `tests_first` need a task with `dir`. "
            "For text, the holdout belongs to the task: Task(..., holdout=CHECK)."
        )
    if not files and (settings.target or settings.refactor):
        raise UsageError("`target` and `refactor` need a task with `dir`.")
    if settings.refactor and not task:
        raise UsageError("--refactor needs a TASK that says what to change.")
    if settings.refactor and settings.tests_first:
        raise UsageError("A refactor keeps its tests as they are, so leave out --tests-first.")
    if not task and (settings.tests_first or settings.judge):
        raise UsageError("--tests-first and --judge need a TASK that says what is wanted.")
    spec = {"task": task, "checks": described(check), "files": files, "start": given}
    metric = metric_of(check)
    kind = "optimize" if metric else "fix"
    title = task or (metric.goal.removesuffix(".") if metric else f"Make `{check.label}` pass")
    # The check may stand in for the task's words. Only other words make it another job.
    node = Agent(kind, task or (lambda _: ""), check=lambda _: check)
    template = Job(
        kind,
        task,
        files=files,
        start=given,
        must_fail_first=True,
        retries_conflict=False,
        followed=False,
    )
    plan = Plan(lambda _: node, digest(task), template=template, single_task=True)

    async def work(run: RunContext) -> Ending:
        return await engine.play(run, executor_for(run), plan, {})

    return Launch(kind, title, spec, settings, work, keeps_refusal=False)
