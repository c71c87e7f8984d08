"""`plan`: an agent writes a plan or a task list for the user to read. None of it is run."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from selfmend.api.home import open_home
from selfmend.api.launch import Launch, Watcher, blocking, executor_for, start
from selfmend.api.library_advice import for_library
from selfmend.api.results import WRITTEN_PLAN, Result, WrittenPlan
from selfmend.api.settings import load_settings
from selfmend.api.tasks import Agents
from selfmend.core.ending import FINISHED, Ending
from selfmend.core.errors import UsageError
from selfmend.core.events import OnEvent
from selfmend.core.settings import Settings
from selfmend.ledger.artifacts import keep_artifact
from selfmend.rewriting.validation.new_plans import NewPlanValidator
from selfmend.runtime.context import RunContext
from selfmend.workflow import engine, planners
from selfmend.workflow.fingerprints import digest
from selfmend.workflow.nodes import several
from selfmend.workflow.planners import Planner
from selfmend.workflow.plans import Plan
from selfmend.workflow.records import Recorded
from selfmend.workspace.disk import write_whole

KIND = NODE = "plan"
DEFAULT_FILE = "plan.py"
FOR_THE_WORK = ("judge", "tests_first", "refactor", "target", "branch", "commit", "triage")
"""Settings that bear on carrying a plan out, and not on writing it."""


@dataclass(frozen=True)
class Order:
    """What is to be written, and where."""

    task: str
    file: str
    force: bool
    command: str
    """The one that runs the file."""


def write_plan(
    task: str,
    agent: Agents = None,
    *,
    file: str | os.PathLike[str] = DEFAULT_FILE,
    dir: str | os.PathLike[str] = ".",  # noqa: A002 - as in `Task`
    force: bool = False,
    on_event: OnEvent | None = None,
    **settings: Any,
) -> Result:
    """Have an agent write a valid plan for the task into `file`, within the project `dir`.

    A `.yaml`, `.json` or `.toml` file gets a task list. Only `force` replaces an existing one.
    The result's `plan` has the file, its text and the command that runs it.
    """
    given = {**settings, "agent": several(agent) or None}
    return blocking(write(Path(dir), task, Path(file), given, Watcher(on_event), force=force))


async def write(
    directory: Path,
    task: str,
    file: Path,
    given: Mapping[str, Any],
    watcher: Watcher,
    *,
    force: bool = False,
) -> Result:
    if not (isinstance(task, str) and task.strip()):
        raise UsageError('Say what the plan is to do, as in: selfmend plan "Add a --csv flag."')
    ladder = several(given.get("agent"))
    resumable = all(isinstance(rung, str) for rung in ladder)
    given = given if resumable else {**given, "agent": None}
    with open_home(directory) as home:
        target = home.root / file.expanduser()
        _require_writable(target, force=force)
        settings = load_settings(home.root, given, but=FOR_THE_WORK)
        order = Order(task.strip(), str(target), force, _command(home.root, target, given))
        launch = _launch(order, settings)
        if not resumable:
            launch = replace(launch, ladder=ladder, spec={**launch.spec, "callable": True})
        result = await start(home, launch, watcher)
    return result if resumable else for_library(result, "write_plan")


def relaunch(spec: Mapping[str, Any], settings: Settings, task: str | None) -> Launch:
    if spec.get("callable"):
        raise UsageError("This run's agent is a Python object. Call write_plan() again instead.")
    return _launch(
        Order(task or spec["task"], spec["file"], spec["force"], spec["command"]), settings
    )


def _require_writable(file: Path, *, force: bool) -> None:
    """Asked before any spend."""
    if planners.suffix_of(file) not in planners.LANGUAGES:
        raise UsageError(
            f"{file.name} must end in .py for a plan, or in .yaml, .json or .toml for a task list."
        )
    if file.is_dir() or not (file.parent.is_dir() and os.access(file.parent, os.W_OK)):
        raise UsageError(f"{file} cannot be written. Name a file in a folder that exists.")
    if os.path.lexists(file) and not force:
        raise UsageError(f"{file} exists. Name another file with --output, or give --force.")


def _command(root: Path, file: Path, given: Mapping[str, Any]) -> str:
    """For the current folder, and with the agents and the check that were named."""
    verb = "run" if planners.suffix_of(file) == planners.PYTHON else "build"
    here = Path.cwd()
    name = str(file.relative_to(here) if file.is_relative_to(here) else file)
    words = ["selfmend", verb, f"./{name}" if name.startswith("-") else name]
    words += ["--dir", str(root)] if root != here else []
    for flag in ("agent", "check"):
        words += [word for value in several(given.get(flag)) for word in (f"--{flag}", value)]
    return shlex.join(words)


def _launch(order: Order, settings: Settings) -> Launch:
    file = Path(order.file)
    node = Planner(NODE, order.task, file=file.name, commands=several(settings.check))
    plan = Plan(lambda _: node, digest(order.task), single_task=True, validator=NewPlanValidator)

    async def work(run: RunContext) -> Ending:
        ending = await engine.play(run, executor_for(run), plan, {})
        if ending.status not in FINISHED:
            return ending
        text = planners.source_in(Recorded.of(run.journal)[NODE].output, planners.suffix_of(file))
        return replace(_deliver(run, order, text), notes=ending.notes)

    return Launch(KIND, order.task, asdict(order), settings, work, keeps_refusal=False)


def _deliver(run: RunContext, order: Order, text: str) -> Ending:
    file, content = Path(order.file), text.encode()
    keep_artifact(run.log, file.name, NODE, content)
    try:
        if order.force:
            write_whole(file, content)
        elif not (file.is_file() and file.read_bytes() == content):  # A kill may have come after.
            with file.open("xb") as new:
                new.write(content)
    except OSError as error:
        said = (
            f"The plan is valid, but {file} was not written: {error.strerror}. "
            f"Put that right, then `selfmend resume {run.id}`. "
            f"`selfmend show {run.id} --artifact {shlex.quote(file.name)}` prints it."
        )
        return Ending("human_needed", said)
    run.journal.put(WRITTEN_PLAN, WrittenPlan(order.file, order.command, text))
    return Ending("success", f"Wrote {file}. None of it has run. Read it, then `{order.command}`.")
