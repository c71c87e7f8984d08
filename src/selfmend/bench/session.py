"""One bench, from an estimate of it to its ending: mine the tasks, then run the trials."""

import time
from collections.abc import Collection, Iterator, Sequence
from statistics import fmean

from selfmend.bench.experiments import Experiment, ExperimentTrials
from selfmend.bench.mining import Mined, Miner
from selfmend.bench.past import Past
from selfmend.bench.tasks import Selection
from selfmend.bench.trials import TRIAL, Fix, Terms, Trial, Trials, folder_of
from selfmend.core import defaults
from selfmend.core.durations import format_duration
from selfmend.core.ending import Ending, Status
from selfmend.core.settings import Settings
from selfmend.core.text import first_line, plural, some_of
from selfmend.core.usage import Usage
from selfmend.ledger import nested
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.outcomes import Outcomes
from selfmend.ledger.tallies import DAY
from selfmend.runtime.context import RunContext
from selfmend.workflow.fingerprints import digest
from selfmend.workspace.concurrency import in_thread
from selfmend.workspace.disk import remove
from selfmend.workspace.sandbox import Isolation

MINED = "mined"
Priced = tuple[str, bool]
"""An agent's name in the ledger, and whether its price is known."""
UNCONFINED = (
    "The sandbox is off, so an agent could read your checkout and its history, and copy the real "
    "fix. Trust these results only as far as you trust the agents not to look."
)
OPENED = "Your sandbox flags show agents today's {}, where they may find a later fix."
CHECK_SEES = "The check's tools need the installed copy in {}, so only the agents went without it."


async def mine(run: RunContext, past: Past, wanted: Selection) -> Mined:
    """The bench's tasks. A resumed one keeps those that it had."""
    if (mined := run.journal.get(MINED, Mined)) is None:
        folder = folder_of(run.log.ledger)
        cache = folder / f"tasks-{digest(run.settings.check, run.settings.setup)}.json"
        folder.mkdir(exist_ok=True)
        miner = await in_thread(Miner, run, past, folder / run.id, cache)
        run.journal.put(MINED, mined := await miner.mine(wanted))
    run.events.tell(str(mined))
    return mined


async def compete(
    run: RunContext,
    past: Past,
    mined: Mined,
    terms: Terms,
    fix: Fix,
    experiment: Experiment | None,
) -> Ending:
    if experiment:
        run.journal.put(MINED, mined := experiment.fair(run.log.ledger, mined))
        trials: Trials = await in_thread(ExperimentTrials, run, past, fix, mined, terms, experiment)
    else:
        trials = Trials(run, past, fix, mined, terms)
    notes = list(_openings(run.settings, past, mined))
    for note in notes:
        run.events.tell(note, warning=True)
    await trials.run()
    done = list(run.journal.under(TRIAL, Trial))
    if void := [trial for trial in done if trial.outcome == "void"]:
        count, why = plural(len(void), "run"), first_line(void[0].detail, 300)
        notes.append(f"Left out, as no fault of the agent's: {count}. The first: {why}")
    scores = "; ".join(_scores(terms.agents, done))
    if not (left := len(trials.left)):
        await in_thread(remove, trials.folder)
        status: Status = "evaluation_failed" if len(void) == len(done) else "success"
        notes += trials.conclude() if status == "success" else ()
        return Ending(status, f"{scores}.", notes=tuple(notes))
    said = f"{scores}. Still to do: {plural(left, 'run')}."
    if trials.outages:
        return Ending("paused", "\n".join([said, *trials.outages.values()]), notes=tuple(notes))
    advice = (
        f"Another could cost ${run.settings.cost_limit:g}, and pass the budget of "
        f"${terms.budget:g}. To go on, repeat the command with a higher --budget."
    )
    return Ending("budget_exhausted", f"{said} {advice}", notes=tuple(notes))


def estimate(
    ledger: Ledger,
    settings: Settings,
    agents: Sequence[Priced],
    tasks: int,
    budget: float,
    *,
    of_change: bool,
) -> str:
    earlier = Outcomes(ledger).latest("fix", time.time() - 90 * DAY, 2_000)
    runs = tasks * len(agents)
    who = "each way" if of_change else f"for {plural(len(agents), 'agent')}"
    lines = [f"Up to {plural(tasks, 'task')} {who}."]
    for name, priced in agents[:1] if of_change else agents:
        own = [one for one in earlier if one.get("model") == name]
        said = "no earlier task here to estimate from"
        if own:
            costs = [one["cost_usd"] for one in own if "cost_usd" in one]
            cost = Usage(1, cost_usd=tasks * fmean(costs) if costs else None).cost
            seconds = tasks * fmean(one.get("duration_ms", 0) for one in own) / 1000
            said = f"about {format_duration(seconds)} of calls, cost {cost}"
            said += f", going by {plural(len(own), 'earlier task')}"
        if not priced:
            tokens = settings.max_tokens or defaults.UNPRICED_TOKENS
            said += f". Its price is unknown, so its limit is {tokens:,} tokens a task"
        lines.append(f"  {'Each way' if of_change else first_line(name, 60)}: {said}.")
    most = min(budget, tasks * sum(priced for _, priced in agents) * settings.cost_limit)
    limits = [f"${most:g}"] * bool(most) + [format_duration(runs * settings.max_time)]
    lines.append(
        f"At most {' and '.join(limits)}. Finding a new task takes four runs of the check."
    )
    return "\n".join(lines)


def sweep(ledger: Ledger) -> None:
    """Delete the unfinished trials of the benches that are gone."""
    trials, folders = nested.all_nested(ledger), list(folder_of(ledger).glob("*/"))
    kept = {run.id for run in ledger.recent()} if trials or folders else set()
    for parent, name in trials:
        if parent not in kept:
            nested.discard(nested.nested(ledger, parent, name))
    for folder in folders:
        if folder.is_dir() and folder.name not in kept:
            remove(folder)


def _openings(settings: Settings, past: Past, mined: Mined) -> Iterator[str]:
    """Each known way by which a task's fix could still be found."""
    granted = Isolation.of(settings).rules(past.project.root)
    opened = [str(path) for path in granted if any(map(path.is_relative_to, past.future))]
    if settings.sandbox == "off":
        yield UNCONFINED
    elif opened:
        yield OPENED.format(some_of(opened, 3))
    if mined.needs_copies:
        yield CHECK_SEES.format(some_of(past.copies_within, 3))


def _scores(agents: Collection[str], trials: Sequence[Trial]) -> Iterator[str]:
    for agent in agents:
        own = [t.outcome for t in trials if t.agent == agent and t.outcome != "void"]
        yield f"{first_line(agent, 60)} solved {own.count('solved')} of {len(own)}"
