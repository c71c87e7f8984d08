"""Has an agent write lessons from a project's recurring failures, in one run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import islice
from typing import Any

from selfmend.api.home import open_home
from selfmend.api.launch import Launch, Watcher, start
from selfmend.api.settings import load_settings
from selfmend.api.tuning_runs import advise, limits_of
from selfmend.core.backend import AgentSpec
from selfmend.core.ending import Ending, Status
from selfmend.core.errors import UsageError
from selfmend.core.text import plural
from selfmend.core.usage import Usage
from selfmend.runtime.context import RunContext
from selfmend.tuning.analysis.analyzer import Analyzer
from selfmend.tuning.config import Config
from selfmend.tuning.lessons import writer
from selfmend.tuning.lessons.cases import MIN_FAILURES, Case, case_for
from selfmend.tuning.policies.fix import Fix, fix_of
from selfmend.tuning.policies.fixer import Fixer
from selfmend.tuning.policies.history import History
from selfmend.tuning.store import OutcomeStore

MAX_PATTERNS = 5
NOTHING_DUE = (
    f"No agent was asked. A lesson needs {MIN_FAILURES} like failures that a prompt could prevent, "
    "each with an error, notes or an output, and newer than their last lesson's verdict."
)


@dataclass(frozen=True)
class Lessons:
    fixes: list[Fix] = field(default_factory=list)
    """The lessons that were proposed."""
    notes: list[str] = field(default_factory=list)
    """Why a pattern got none."""
    status: Status = "success"
    usage: Usage = field(default_factory=Usage)
    run_id: str | None = None


async def write_lessons(
    config: Config, agent: AgentSpec | None, given: Mapping[str, Any], watcher: Watcher
) -> Lessons:
    with open_home(config.project) as home:
        settings = load_settings(home.root, given, but=["agent"] if agent else [])
        if not (agent or settings.agent):  # None is chosen, since it would read the users' text.
            raise UsageError("Name the agent that may read your failures, as in --agent local.")
        if not (cases := _cases(config)):
            return Lessons(notes=[NOTHING_DUE])
        found = Lessons()
        launch = Launch(
            writer.NODE,
            f"Lessons for {plural(len(cases), 'pattern')}",
            {"files": False},
            settings,
            partial(_write, config, cases, found),
            ladder=(agent,) if agent else (),
            keeps_refusal=False,
            limits=limits_of(writer.TRIES * len(cases), settings),
        )
        result = await start(home, launch, watcher)
        if result.status != "success":
            found.notes.append(advise(home, result, "Ask again for the other lessons."))
    return replace(found, status=result.status, usage=result.usage, run_id=result.run_id)


def _cases(config: Config) -> list[Case]:
    """Those of the patterns with the greatest impact."""
    patterns = Analyzer(config).analyze()
    with OutcomeStore(config).open() as ledger:
        history = cache(lambda name: History.read(ledger, name).with_recent(ledger))
        cases = (case_for(pattern, history(pattern.task_type)) for pattern in patterns)
        return [*islice(filter(None, cases), MAX_PATTERNS)]


async def _write(config: Config, cases: Sequence[Case], found: Lessons, run: RunContext) -> Ending:
    """Adds to `found` as it goes, so that a limit loses nothing that was paid for."""
    for case in cases:
        written = await writer.write(run, run.agents.ladder[-1], case)
        if isinstance(written, str):
            pattern = case.pattern
            advice = f"{written} {pattern.suggested_action}"
            found.notes.append(f"No lesson for {pattern.issue} in {pattern.task_type}. {advice}")
        else:
            found.fixes.append(fix := fix_of(written, config.safe_categories))
            Fixer(config).apply_if_safe(fix)
    said = f"It proposed {plural(len(found.fixes), 'lesson')}."
    return Ending("success", " ".join([said, *found.notes]))
