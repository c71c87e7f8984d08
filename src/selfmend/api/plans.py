"""Runs a plan file or a task list."""

import shlex
from collections.abc import Awaitable, Callable, Mapping
from contextlib import chdir, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, cast

from selfmend.api.files import read_text
from selfmend.api.held import apply_all
from selfmend.api.home import Home, open_home
from selfmend.api.launch import Launch, Watcher, executor_for, start
from selfmend.api.results import Result
from selfmend.api.settings import load_settings
from selfmend.core.ending import FINISHED, Ending
from selfmend.core.errors import UsageError
from selfmend.core.events import Notice, OnEvent
from selfmend.core.settings import Settings
from selfmend.core.tree import NodeReport, in_order
from selfmend.ledger.ledger import RunRecord
from selfmend.ledger.log import RunLog
from selfmend.refinement import unapplied
from selfmend.rewriting import loader, supervisor
from selfmend.rewriting.sources import last_played
from selfmend.rewriting.validation.new_plans import NewPlanValidator
from selfmend.runtime.context import RunContext
from selfmend.workflow import engine, frames, plans, stamps, tasklists
from selfmend.workflow.context import MissingInputError, RunView
from selfmend.workflow.rendering import render
from selfmend.workflow.usercode import PlanError

Kind = Literal["run", "build"]
_VERBS = {".py": "run", ".yaml": "build", ".yml": "build", ".json": "build", ".toml": "build"}
_UNCERTAIN = (
    "An earlier selfmend recorded this run, and its plan can no longer be loaded as it was then. "
    "A node counts as edited only if its command, task or question differs."
)


@dataclass(frozen=True)
class Source:
    kind: Kind
    file: Path
    text: str
    inputs: Mapping[str, str]
    supervise: bool = False

    @classmethod
    def read(cls, kind: Kind, file: Path, project: Path, inputs: Mapping[str, str]) -> "Source":
        """`file` is looked for from the current folder, and then from the project's."""
        if (verb := _VERBS.get(file.suffix.lower(), kind)) != kind:
            what = "a task list" if verb == "build" else "a plan in Python"
            raise UsageError(f"{file} is {what}. Use `selfmend {verb} {shlex.quote(str(file))}`.")
        file = file.expanduser()
        found = project / file if not file.exists() and (project / file).exists() else file
        return cls(kind, found.resolve(), read_text(found), inputs)

    @classmethod
    def stored(cls, record: RunRecord) -> "Source":
        """The source as it was when the run last started."""
        kind, spec = cast(Kind, record.kind), record.spec
        return cls(kind, Path(spec["file"]), spec["text"], spec["inputs"], spec["supervise"])

    def as_it_is_now(self) -> "Source":
        """With the file's present text, unless the file is gone."""
        return replace(self, text=read_text(self.file)) if self.file.exists() else self

    async def load(self) -> plans.Plan:
        if self.kind == "build":
            return tasklists.load(self.file, self.text)
        return await plans.load(self.file, self.text)


@dataclass(frozen=True)
class Preview:
    nodes: tuple[NodeReport, ...]
    xml: str
    needs: Mapping[str, tuple[str, ...]]


async def run(
    directory: Path,
    kind: Kind,
    file: Path,
    inputs: Mapping[str, str],
    given: Mapping[str, Any],
    watcher: Watcher,
    *,
    supervise: bool = False,
) -> Result:
    with open_home(directory) as home:
        source = replace(Source.read(kind, file, home.root, inputs), supervise=supervise)
        if kind == "build":
            await source.load()  # Refuses a faulty list before a run is created.
        return await start(home, _launch(source, load_settings(home.root, given)), watcher)


async def preview(directory: Path, kind: Kind, file: Path, inputs: Mapping[str, str]) -> Preview:
    """The plan as a new run would first render it."""
    with open_home(directory) as home:
        source = Source.read(kind, file, home.root, inputs)
        view = RunView.of(RunLog(home.ledger, ""), inputs)
        with chdir(home.root):
            tree = await render(plan := await source.load(), view)
        for path, slot in tree.slots.items():
            view.recorded.shapes[path] = slot.shape(plan.version, home.ledger.codec)
        nodes = tuple(node for _, node in in_order(view.recorded.reports()))
        needs = {path: slot.needs for path, slot in tree.slots.items() if slot.needs}
        return Preview(nodes, frames.as_xml(nodes), needs)


def relaunch(record: RunRecord, settings: Settings, task: str | None) -> Launch:
    """The launch that resumes a run, with its file as it is now, or as it was if it is gone."""
    source = Source.stored(record)
    if task is not None:
        raise UsageError(f"--task is for runs of `fix`. Edit {source.file} instead, then resume.")
    finished = record.ending if record.status in FINISHED else None
    return _launch(source.as_it_is_now(), settings, finished)


def _launch(source: Source, settings: Settings, finished: Ending | None = None) -> Launch:
    async def work(run: RunContext) -> Ending:
        try:
            with chdir(run.log.ledger.root):
                plan = replace(await source.load(), validator=NewPlanValidator)
                if settings.apply and (held := unapplied.pending(run.log)):
                    await apply_all(run, [link.edit for link in held])  # Resumed with --apply.
                if finished and not await engine.has_changed(run, plan, source.inputs):
                    return finished
                executor = executor_for(run)
                return await supervisor.play(
                    run, executor, plan, source.text, source.inputs, forced=source.supervise
                )
        except PlanError as error:
            if isinstance(error.__cause__, MissingInputError):
                raise
            advice = f"Put that right, then `selfmend resume {run.id}`."
            raise UsageError(f"{error}\n{advice}") from error

    kept = {"text": source.text, "inputs": source.inputs, "supervise": source.supervise}
    spec = {"file": str(source.file), **kept}
    return Launch(source.kind, source.file.name, spec, settings, work)


async def renew_fingerprints(home: Home, log: RunLog, on_event: OnEvent | None) -> None:
    """Renews the fingerprints that an earlier selfmend made, from the plan as it last ran.

    The caller owns the run, and has not yet replaced the plan's text in its spec.
    """
    if not stamps.are_outdated(log.journal):
        return
    stored, redact = Source.stored(log.record()), home.ledger.codec.text
    present = stored.as_it_is_now()
    if redact(present.text) == redact(stored.text):
        stored = replace(stored, text=present.text)  # It has what redaction took out.
    played = stamps.version_played(log.journal)

    async def renewed(load: Callable[[], Awaitable[plans.Plan]], *, exactly: bool = False) -> bool:
        with chdir(home.root), suppress(PlanError):
            if (plan := await load()).version == played or not exactly:
                await stamps.renew(log, plan, stored.inputs)
        return not stamps.are_outdated(log.journal)

    if await renewed(stored.load, exactly=True):
        return
    if files := last_played(log.journal, home.project, stored.file):
        found = await renewed(partial(loader.load, files))
        loader.forget(list(files))
        if found:
            return
    # A module that the plan imports has changed, and the ledger does not hold its earlier text.
    if (await renewed(stored.load) or await renewed(present.load)) and on_event:
        on_event(Notice(_UNCERTAIN, warning=True))
