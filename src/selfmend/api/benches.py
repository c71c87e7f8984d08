"""`bench`: a `fix` for each agent and each task from history, with nothing applied."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from selfmend.api import secrets, tasks
from selfmend.api.bench_reports import BenchReport, report_of
from selfmend.api.experiments import Proposal, experiment_of
from selfmend.api.files import read_text
from selfmend.api.home import Home, open_home
from selfmend.api.launch import (
    Launch,
    Watcher,
    Work,
    blocking,
    restart,
    start,
    start_or_go_on,
    unfinished_run,
)
from selfmend.api.results import Result, result_of
from selfmend.api.settings import amend_settings, configured, load_settings, require_check
from selfmend.backends.discovery import choose
from selfmend.backends.specs import open_backend
from selfmend.bench import session
from selfmend.bench.experiments import ARMS, Experiment
from selfmend.bench.history import History, checked_date
from selfmend.bench.past import Past
from selfmend.bench.tasks import (
    MAX_TASKS,
    BenchTask,
    Selection,
    commits_in,
    exported,
)
from selfmend.bench.trials import TRIAL, Terms, Trial
from selfmend.checks.command import Command
from selfmend.core import defaults
from selfmend.core.backend import AgentSpec
from selfmend.core.bench import BENCH
from selfmend.core.ending import Ending, Status
from selfmend.core.errors import CheckError, UsageError
from selfmend.core.events import Event, JobClaimed, Notice, OnEvent, Waiting
from selfmend.core.policy import Policy
from selfmend.core.settings import Settings
from selfmend.core.text import plural
from selfmend.ledger.codec import as_record
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.log import RunLog
from selfmend.ledger.nested import unadopted
from selfmend.ledger.policies import pin
from selfmend.refinement import endings
from selfmend.runtime.context import RunContext
from selfmend.workers.queue import Queue
from selfmend.workflow.fingerprints import digest
from selfmend.workflow.pins import described
from selfmend.workspace.concurrency import in_thread
from selfmend.workspace.disk import explained
from selfmend.workspace.project import Project

NOT_FOR_A_BENCH = (
    *("apply", "branch", "commit", "target", "refactor", "tests_first", "judge"),
    *("holdout", "holdout_files"),
)
WITHOUT = {
    "holdout": (
        "A bench does not run your holdout, which is for today's code. Nor does it hide any "
        "file of that which a past commit has."
    ),
    "judge": "A bench does without your judge, since its tasks have no words to judge by.",
}
MAX_AGENTS = 10
MAX_JOBS = 64
_OVER: tuple[Status, ...] = ("success", "evaluation_failed")
FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Options:
    """What a bench takes beside the settings. Each is the flag of that name."""

    tasks: int | None = None
    since: str | None = None
    max_lines: int | None = None
    max_files: int | None = None
    import_file: FilePath | None = None
    export_file: FilePath | None = None
    budget: float | None = None
    jobs: int | None = None
    fresh: bool = False

    def __post_init__(self) -> None:
        limits = {"tasks": MAX_TASKS, "jobs": MAX_JOBS, "max_lines": 10**6, "max_files": 10**6}
        for name, most in limits.items():
            value, flag = getattr(self, name), name.replace("_", "-")
            if value is not None and not (type(value) is int and 1 <= value <= most):
                raise UsageError(f"--{flag} takes a number from 1 to {most:,}, not {value!r}.")
        if (budget := self.budget) is not None and not (
            isinstance(budget, int | float) and 0 < budget < math.inf
        ):
            raise UsageError(f"--budget takes US dollars, above 0, not {budget!r}.")
        if self.since is not None and self.import_file:
            raise UsageError("--import names its commits, so leave out --since.")

    def selection(self) -> Selection:
        file = Path(self.import_file).expanduser() if self.import_file else None
        commits = commits_in(read_text(file), str(file)) if file else None
        since = None if self.since is None else checked_date(str(self.since))
        count = self.tasks or (len(commits) if commits else defaults.BENCH_TASKS)
        return Selection(count, since, self.max_lines, self.max_files, commits)


def bench(
    check: str | None = None,
    agents: AgentSpec | Sequence[AgentSpec] = (),
    *,
    dir: FilePath = ".",  # noqa: A002 - as in `Task`
    tasks: int | None = None,
    since: str | None = None,
    max_lines: int | None = None,
    max_files: int | None = None,
    import_file: FilePath | None = None,
    export_file: FilePath | None = None,
    budget: float | None = None,
    jobs: int | None = None,
    fresh: bool = False,
    on_event: OnEvent | None = None,
    **settings: Any,
) -> BenchReport:
    """Compare agents on the past bugs of the repository in `dir`, which is left as it is.

    An agent is a spec or a callable. `settings` are the command's, and hold for each task.
    """
    if not isinstance(check, str | None):
        raise UsageError("bench() takes a shell command, as in bench('pytest -q', ['claude']).")
    if "agent" in settings:
        raise UsageError("bench() takes its agents as `agents`.")
    wanted = (tasks, since, max_lines, max_files, import_file, export_file)
    options = Options(*wanted, budget, jobs, fresh)
    several = tuple(agents) if isinstance(agents, list | tuple) else (agents,)
    return blocking(compare(dir, {**settings, "check": check}, several, options, Watcher(on_event)))


async def compare(
    directory: FilePath,
    given: Mapping[str, Any],
    agents: Sequence[AgentSpec],
    options: Options,
    watcher: Watcher,
    approve: Callable[[str], None] = lambda _estimate: None,
    proposal: Proposal | None = None,
) -> BenchReport:
    """Goes on with the same bench if that is unfinished. `approve` may raise, before any work.

    With a proposal, it compares one agent without that change and with it.
    """
    _require_fit(given)
    with open_home(directory) as home:
        History(home.root)
        only_mines = bool(options.export_file and not agents)
        unused = (*NOT_FOR_A_BENCH, *(["agent"] if agents or only_mines else []))
        settings = load_settings(home.root, given, but=unused)
        require_check(settings, home.root)
        named = _named(() if only_mines else agents or settings.agent or [choose().spec])
        experiment = None
        if proposal:
            if len(named) != 1:
                raise UsageError("A change is tried with one agent. Name it with --agent.")
            ((name, agent),) = named.items()
            experiment = experiment_of(home.ledger, proposal, settings, name)
            named = dict.fromkeys(ARMS, agent)
        spec = _spec(options, named, settings, experiment)
        spec["notes"] = [WITHOUT[name] for name in configured(home.root, WITHOUT)]
        launch = _launch(home, spec, settings, named)
        secrets.gather(home, launch.pinned)
        session.sweep(home.ledger)
        log = None if options.fresh else unfinished_run(home, BENCH, spec["key"], _OVER)
        if named:
            approve(home.redactor.redact(_estimate(home, log, spec, settings, named)))
        result = await start_or_go_on(home, log, launch, watcher)
        return report_of(home.log(result.run_id))


async def resume(home: Home, log: RunLog, given: Mapping[str, Any], watcher: Watcher) -> Result:
    """The caller owns the run. Its settings can change only until an agent has begun."""
    _require_fit(given)
    if (record := log.record()).status == "success":
        return result_of(home, log)
    spec, settings = record.spec, amend_settings(record.spec, given)
    if spec["has_callables"]:
        raise UsageError("An agent of this bench is a Python function. Call bench() again instead.")
    if (key := _key(spec, settings)) != spec["key"]:
        if given.get("agent") or any(log.journal.under(TRIAL, Trial)) or unadopted(log):
            raise UsageError("A bench keeps its agents and limits. For others, start another.")
        log.journal.put(session.MINED, None)
    experiment = _experiment(spec)
    agents = {name: experiment.agent if experiment else name for name in spec["agents"]}
    launch = _launch(home, {**spec, "key": key}, settings, agents)
    secrets.require_whole(home.ledger.codec, launch.pinned)
    return await restart(home, log, launch, watcher)


def _require_fit(given: Mapping[str, Any]) -> None:
    if unfit := [name for name in NOT_FOR_A_BENCH if given.get(name) is not None]:
        raise UsageError(f"A bench chooses each task's goal and applies nothing: drop {unfit[0]}.")


def _named(agents: Sequence[AgentSpec]) -> dict[str, AgentSpec]:
    if len(agents) > MAX_AGENTS:
        raise UsageError(f"A bench compares at most {MAX_AGENTS} agents, not {len(agents)}.")
    named: dict[str, AgentSpec] = {}
    for number, agent in enumerate(agents, 1):
        name = open_backend(agent).name
        if isinstance(agent, str) and (name := agent.strip()) in named:
            raise UsageError(f"The agent {name!r} is named twice.")
        named[f"{name} #{number}" if name in named else name] = agent
    return named


def _spec(
    options: Options,
    agents: Mapping[str, AgentSpec],
    settings: Settings,
    experiment: Experiment | None,
) -> dict[str, Any]:
    limit, selection = settings.cost_limit, asdict(options.selection())
    budget = options.budget or max(defaults.BENCH_COST, limit * len(agents))
    if budget < limit:
        raise UsageError(
            f"One task may cost ${limit:g}, which is over the budget of ${budget:g}. "
            "Lower --max-cost, or raise --budget."
        )
    export = Path(options.export_file).expanduser().absolute() if options.export_file else None
    if export and (export.is_dir() or not os.access(export.parent, os.W_OK)):
        raise UsageError(f"--export needs a file in a folder that you can write, not {export}.")
    spec = {
        "experiment": experiment and asdict(experiment),
        "selection": selection,
        "agents": list(agents),
        "has_callables": any(map(callable, agents.values())),
        "budget": budget,
        "jobs": options.jobs,
        "export": str(export) if export else None,
        "files": False,  # It is tied to no branch.
    }
    return {**spec, "key": _key(spec, settings)}


def _experiment(spec: Mapping[str, Any]) -> Experiment | None:
    return as_record(Experiment, spec["experiment"]) if spec.get("experiment") else None


def _key(spec: Mapping[str, Any], settings: Settings) -> str:
    """The same for two benches whose trials could be put in one table."""
    terms = settings.model_dump(exclude={"max_wait", "notify"})
    selection = as_record(Selection, spec["selection"])
    return digest(selection, spec["agents"], terms, repr(_experiment(spec)))


def _estimate(
    home: Home,
    log: RunLog | None,
    spec: Mapping[str, Any],
    settings: Settings,
    agents: Mapping[str, AgentSpec],
) -> str:
    count, start = spec["selection"]["count"], ""
    if log and (so_far := report_of(log)).tasks:
        done = min(sum(trial.agent == name for trial in so_far.trials) for name in agents)
        count, start = len(so_far.tasks) - done, f"Bench {log.id} is unfinished, and goes on. "
    backends = [open_backend(agent) for agent in agents.values()]
    known = [(backend.name, backend.traits.priced) for backend in backends]
    outlook = [experiment.outlook(home.ledger)] if (experiment := _experiment(spec)) else []
    said = session.estimate(
        home.ledger, settings, known, count, spec["budget"], of_change=bool(experiment)
    )
    return "\n".join([*outlook, start + said, *spec["notes"]])


def _launch(
    home: Home, spec: Mapping[str, Any], settings: Settings, agents: Mapping[str, AgentSpec]
) -> Launch:
    experiment = _experiment(spec)

    async def work(run: RunContext) -> Ending:
        # The limit on time is each task's, and their number bounds the whole.
        run.budget.limits = settings.model_copy(update={"max_time": math.inf})
        queue, past = Queue.from_environment(), Past(run.project, History(home.root))
        jobs = 1  # An experiment's task needs what the one before it has learnt.
        if not experiment:
            jobs = spec["jobs"] or (await _workers(run, queue) if queue and agents else 1)
        await _require_agents(run, () if queue else agents.values())
        await in_thread(run.checks.redact_credentials)
        try:
            mined = await session.mine(run, past, as_record(Selection, spec["selection"]))
        except CheckError as error:
            return endings.check_failed(BENCH, error)
        if spec["export"]:
            with explained("export the tasks", "Name another file; they are cached."):
                Path(spec["export"]).write_text(exported(report_of(run.log).tasks))
        if not agents:
            return Ending("success", f"{spec['export']} lists {plural(len(mined.tasks), 'task')}.")
        terms = Terms(agents, spec["budget"], jobs, on_workers=bool(queue))
        fix = partial(_fix, home, run, past)
        ending = await session.compete(run, past, mined, terms, fix, experiment)
        return replace(ending, notes=(*spec["notes"], *ending.notes))

    what = f"Bench of {plural(len(agents), 'agent')}" if agents else "Tasks for a bench"
    title = f"{'Bench of a change' if experiment else what} with `{settings.check}`"
    each = settings.limits.replace(" per task;", ",").removesuffix(" in all")
    limits = f"{each} per task; ${spec['budget']:g} in all" if agents else "no agent"
    return Launch(BENCH, title, spec, settings, work, keeps_refusal=False, limits=limits)


async def _require_agents(run: RunContext, agents: Iterable[AgentSpec]) -> None:
    """Refuse an agent that cannot start before the long search, and download what any needs."""
    for agent in agents:
        backend = await run.agents.ready(agent)
        await backend.require_setup()
        await backend.close()  # Each trial loads its own.


async def _workers(run: RunContext, queue: Queue) -> int:
    """More trials than workers would spend their time limit in the queue."""
    from selfmend.workers.temporal.connection import Connection

    listening = await Connection(queue, run.events.tell, max_wait=0).listeners()
    return min(max(1, listening), MAX_JOBS)


@dataclass(frozen=True)
class _TrialHome(Home):
    past: Project

    @cached_property
    def project(self) -> Project:
        return self.past


async def _fix(
    home: Home,
    parent: RunContext,
    past: Past,
    ledger: Ledger,
    project: Project,
    agent: AgentSpec,
    task: BenchTask,
    policy: Policy | None,
) -> None:
    specs = (agent,) if isinstance(agent, str) else ()
    own: dict[str, Any] = {"agent": specs, "apply": False, "target": task.targets, "notify": None}
    if policy and parent.settings.seed is None:  # Both arms of a task get the same luck.
        own["seed"] = int(task.commit[:7], 16)
    settings = parent.settings.model_copy(update=own)
    # The task has no words, since the commit's message often tells the fix.
    spec = {"task": "", "checks": described(Command(str(settings.check))), "files": True}
    launch = tasks.relaunch(spec, settings, None)
    hidden = {**launch.spec, "hidden": list(map(str, past.future))}
    launch = replace(launch, spec=hidden, ladder=(agent,), follows_branch=False)
    if policy:
        launch = replace(launch, work=partial(_under, policy, launch.work))
    trial = _TrialHome(home.root, home.folder, ledger, home.redactor, project)
    watcher = Watcher(partial(_pass_on, parent))
    if not (earlier := ledger.recent()):
        await start(trial, launch, watcher)
        return
    with ledger.own(earlier[0].id):
        await restart(trial, RunLog(ledger, earlier[0].id), launch, watcher)


async def _under(policy: Policy, work: Work, run: RunContext) -> Ending:
    pin(run.journal, policy.task_type, policy)
    return await work(run)


def _pass_on(parent: RunContext, event: Event) -> None:
    if isinstance(event, Notice) and event.warning:
        parent.events.tell(event.text, warning=True)
    elif isinstance(event, Waiting | JobClaimed):
        parent.events.emit(event)
