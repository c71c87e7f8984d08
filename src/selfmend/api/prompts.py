"""Improves a task type's prompt: one run that searches, proves, and proposes only a winner."""

import os
import runpy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from selfmend.api.home import open_home
from selfmend.api.launch import Launch, Watcher, start_or_go_on, unfinished_run
from selfmend.api.settings import load_settings
from selfmend.api.tuning_runs import advise, limits_of
from selfmend.backends.specs import open_backend
from selfmend.checks.judge import Judge
from selfmend.core.backend import AgentSpec
from selfmend.core.change import OPEN, Change
from selfmend.core.defaults import PROMPT_CALLS
from selfmend.core.ending import Ending, Status
from selfmend.core.errors import MissingExtraError, UsageError
from selfmend.core.events import AgentAsked, AgentProgressed, Event, OnEvent
from selfmend.core.text import clip, plural
from selfmend.core.usage import Usage
from selfmend.ledger.ledger import Ledger
from selfmend.runtime.context import RunContext
from selfmend.tuning.config import Config
from selfmend.tuning.policies.fix import Fix, fix_of
from selfmend.tuning.policies.fixer import Fixer
from selfmend.tuning.policies.history import History
from selfmend.tuning.policies.submissions import policy_from, require_storable, require_users_task
from selfmend.tuning.policies.tweaks import KIND, TrialDetails, Tweak
from selfmend.tuning.prompts import examples
from selfmend.tuning.prompts.evaluator import NODE, Evaluator, Prompted, Setup, takes_input_apart
from selfmend.tuning.prompts.examples import Example
from selfmend.tuning.prompts.proof import Proof, Proofs
from selfmend.tuning.prompts.scoring import Score, spelt_alike
from selfmend.tuning.prompts.search import Search
from selfmend.tuning.store import OutcomeStore
from selfmend.workflow.fingerprints import digest

CATEGORY = "prompts"
MIN_EXAMPLES = 12
"""For the search, and as many for the proof, which fewer could hardly win."""
_RANGES = {"calls": (60, 100_000), "jobs": (1, 64), "max_output_tokens": (1, 10**6)}
_OVER: tuple[Status, ...] = ("success", "budget_exhausted")
_BEST = "best"
Examples = str | os.PathLike[str] | Iterable[tuple[object, object]] | None


@dataclass(frozen=True)
class Options:
    """What a search takes beside the settings."""

    agent: Prompted | None = None
    prompt: str | None = None
    examples: Examples = None
    columns: Mapping[str, str] = field(default_factory=dict)
    score: Score = None
    reflector: AgentSpec | None = None
    calls: int = PROMPT_CALLS
    jobs: int = 1
    max_output_tokens: int | None = None
    fresh: bool = False

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            value = getattr(self, name)
            unset = value is None and name == "max_output_tokens"
            if not (unset or (type(value) is int and least <= value <= most)):
                raise UsageError(f"{name} cannot be {value!r}: it should be {least} to {most:,}.")
        if not (self.score is None or callable(self.score) or isinstance(self.score, Judge)):
            raise UsageError("score takes a function of input, output and expected, or a Judge.")
        if self.columns.keys() - {"input", "expected"} or not all(self.columns.values()):
            raise UsageError("--map takes input=COLUMN or expected=COLUMN.")
        if self.columns and not isinstance(self.examples, str | os.PathLike):
            raise UsageError("--map names the columns of a file, so it needs --examples FILE.")


@dataclass(frozen=True)
class Improvement:
    """What a search came to."""

    status: Status
    """"success" if it ran to its end, whether or not it found a better prompt."""
    summary: str
    prompt: str | None
    """The winner. It and its `fix` are `None` unless it won the proof."""
    fix: Fix | None
    usage: Usage
    run_id: str


async def improve_prompt(
    config: Config, task_type: str, options: Options, given: Mapping[str, Any], watcher: Watcher
) -> Improvement:
    """Goes on with the same search, if that is unfinished."""
    if not find_spec("gepa"):
        raise MissingExtraError("Improving a prompt", "prompts")
    store = OutcomeStore(config)
    task_type = store.records.task_type(task_type)
    with open_home(config.project) as home, store.open() as ledger:
        settings = load_settings(home.root, given, but=["agent"] if options.agent else [])
        if not (agent := options.agent or next(iter(settings.agent), None)):
            raise UsageError("Name the agent that the prompt is for, as in --agent local.")
        found = examples.distinct(_examples(ledger, task_type, options), home.ledger.codec.text)
        if options.score is None:
            found = spelt_alike(found)
        limits = (options.calls, options.jobs, options.max_output_tokens)
        setup = Setup(agent, options.score, options.reflector, *limits)
        work = _Work(config, ledger, task_type, setup, found, options.prompt)
        launch = Launch(
            NODE,
            f"A better prompt for {task_type}",
            {"files": False, "key": work.key},
            settings,
            work,
            keeps_refusal=False,
            limits=limits_of(options.calls, settings),
        )
        quiet = watcher.on_event and partial(_without_calls, watcher.on_event)
        log = None if options.fresh else unfinished_run(home, NODE, work.key, _OVER)
        result = await start_or_go_on(home, log, launch, replace(watcher, on_event=quiet))
        summary = result.recommendation
        if result.status != "success":
            reuse = "" if result.status in _OVER else ", and it goes on from here"
            summary = advise(home, result, f"Nothing was proposed. Start the search again{reuse}.")
    return Improvement(result.status, summary, work.winner, work.fix, result.usage, result.run_id)


def load_score(scorer: str | None, judge: str | None) -> Score:
    """What the command's --scorer FILE:FUNCTION or --judge AGENT stands for."""
    if scorer is None:
        return None if judge is None else Judge(judge)
    file, _, name = scorer.rpartition(":")
    if judge is not None or not file:
        raise UsageError("Give either --scorer FILE.py:FUNCTION or --judge AGENT.")
    try:
        function: Callable[..., object] | None = runpy.run_path(file).get(name)
    except Exception as error:
        problem = f"{type(error).__name__}: {clip(str(error), 400)}"
        raise UsageError(f"{file} cannot be loaded. {problem}") from error
    if not callable(function):
        raise UsageError(f"{file} has no function {name!r}.")
    return function


class _Work:
    """Refuses what cannot succeed when it is made, and does the search when it is called."""

    def __init__(
        self,
        config: Config,
        ledger: Ledger,
        task_type: str,
        setup: Setup,
        found: Sequence[Example],
        prompt: str | None,
    ) -> None:
        self.winner: str | None = None
        self.fix: Fix | None = None
        self._config, self._task_type, self._setup = config, task_type, setup
        self._ledger, self._proofs = ledger, Proofs(ledger, task_type)
        self._seen, self._unseen = _split(found, setup.score, self._proofs.spent)
        self._first = _current_prompt(ledger, task_type, prompt)
        apart = takes_input_apart(setup.agent)
        self._reflector = setup.reflector or (None if apart else setup.agent)
        if not (self._reflector or any(one.expected for one in found)):
            raise UsageError("Without expected answers, name a reflector to rewrite the prompt.")
        judge = setup.score.agent if isinstance(setup.score, Judge) else None
        agents = [open_backend(one).name for one in (setup.agent, setup.reflector, judge) if one]
        self.key = digest(task_type, self._first, found, agents, setup.calls, setup.jobs)
        """The same for two searches that would make the same calls."""

    async def __call__(self, run: RunContext) -> Ending:
        traits = (await run.agents.ready(self._setup.agent)).traits
        weak = not self._reflector or (await run.agents.ready(self._reflector)).traits.small
        evaluator = Evaluator(run, self._setup, self._first, traits)
        if evaluator.calls:
            paid = plural(evaluator.calls, "call")
            run.events.tell(f"The search goes on after {paid}. --fresh would start it over.")
        counts = len(self._seen), len(self._unseen)
        run.events.tell("{:,} examples are for the search, and {:,} for the proof.".format(*counts))
        # A proof uses up examples, so after one has begun the search could not be repeated.
        if (best := run.journal.get(_BEST, str)) is None:
            search = Search(evaluator, self._seen, run.settings.seed or 0)
            best = await search.best(self._reflector, reflects_well=not weak)
            run.journal.put(_BEST, best)
        if best == self._first:
            return Ending("success", "The search found no better prompt within its budget.")
        proof = await self._proofs.test(evaluator, best, self._unseen)
        if proof.verdict != "better":
            said = "The best candidate was not shown to be better, so it is not proposed."
            return Ending("success", f"{said} {proof}")
        self.winner, self.fix = best, self._propose(best, proof, run.id)
        return Ending("success", f"A better prompt is proposed as change {self.fix.id}. {proof}")

    def _propose(self, prompt: str, proof: Proof, run_id: str) -> Fix:
        history = History.read(self._ledger, self._task_type)
        if history.policy.prompt is None:
            history.starting_from(self._ledger, replace(history.start, prompt=self._first))
        tweak = Tweak({"prompt": self._first}, {"prompt": prompt})
        right_or_wrong = {*proof.old, *proof.new} <= {0, 1}
        details = TrialDetails(tweak, CATEGORY, "", goal="success" if right_or_wrong else "any")
        reason = f"A search found this prompt. {proof} It may quote your examples."
        change = Change(KIND, self._task_type, reason, tweak.diff, details=asdict(details))
        fix = fix_of(change, self._config.safe_categories)
        Fixer(self._config).apply_if_safe(fix)
        if fix.id != change.id:
            raise UsageError(f"Change {fix.id} of the same prompt was proposed during the search.")
        return fix


def _examples(ledger: Ledger, task_type: str, options: Options) -> list[Example]:
    if options.examples is None:
        return examples.from_outcomes(ledger, task_type)
    if isinstance(options.examples, str | os.PathLike):
        return examples.from_file(Path(options.examples).expanduser(), options.columns)
    return examples.from_pairs(options.examples)


def _split(
    found: Sequence[Example], score: Score, spent: set[int]
) -> tuple[list[Example], list[Example]]:
    # Where most examples have an answer, a scoring function is likely to need it.
    answered = [one for one in found if one.expected]
    usable = answered if score is None or 2 * len(answered) > len(found) else found
    seen, unseen = examples.split(usable, spent)
    if len(usable) < min(len(found), 3 * MIN_EXAMPLES):
        raise UsageError(
            f"Only {len(usable):,} of {plural(len(found), 'example')} have an expected answer. "
            "Add those, name their column with --map expected=COLUMN, or give --scorer or --judge."
        )
    if min(len(seen), len(unseen)) < MIN_EXAMPLES:
        earlier = " Those that an earlier proof used cannot prove again." if spent else ""
        raise UsageError(
            f"There are {plural(len(seen), 'distinct example')} for the search and {len(unseen):,} "
            f"for the proof, and each needs {MIN_EXAMPLES}.{earlier} Record more outcomes with "
            "input= and expected=, or give --examples FILE."
        )
    return seen, unseen


def _current_prompt(ledger: Ledger, task_type: str, given: str | None) -> str:
    """The policy's prompt, or the given one if it has none."""
    history = History.read(ledger, task_type).with_recent(ledger)
    require_users_task(history)
    for change in history.changes:
        if change.status in OPEN and "prompt" in TrialDetails.of(change).tweak.after:
            ways = "approve or reject it" if change.status == "proposed" else "let its trial end"
            raise UsageError(f"Change {change.id} of this prompt is still open. First {ways}.")
    if given is not None and history.policy.prompt is None:
        require_storable(
            "prompt", policy_from(task_type, {"prompt": given}).prompt, ledger.codec.text
        )
        return given
    if history.policy.prompt is None:
        raise UsageError(f"{task_type} has no prompt yet. Give one with --prompt-file or prompt=.")
    if given not in (None, history.start.prompt, history.policy.prompt):
        raise UsageError(
            f"{task_type} has another prompt already. Leave yours out to improve that one, "
            "or put yours on trial with `selfmend propose`."
        )
    return history.policy.prompt


def _without_calls(on_event: OnEvent, event: Event) -> None:
    """A search makes hundreds of short calls, which its progress sums up."""
    chatter = isinstance(event, AgentProgressed) and event.progress.kind != "download"
    if not (chatter or isinstance(event, AgentAsked)):
        on_event(event)
