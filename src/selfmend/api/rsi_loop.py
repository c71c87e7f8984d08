"""The tuning loop, for any agent: hand out policies, observe, analyse, fix."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from selfmend.api.outcomes import project_config
from selfmend.core.backend import AgentSpec
from selfmend.core.change import IN_EFFECT, Change, ChangeStatus
from selfmend.core.defaults import PROMPT_CALLS
from selfmend.core.errors import UsageError
from selfmend.core.events import OnEvent
from selfmend.core.policy import Policy, Routing
from selfmend.ledger.changes import Changes, require_status
from selfmend.ledger.ledger import Ledger
from selfmend.tuning.analysis.analyzer import Analyzer
from selfmend.tuning.analysis.patterns import Pattern
from selfmend.tuning.config import Config, require_positive
from selfmend.tuning.outcomes.observer import Observer, listen, store_of
from selfmend.tuning.policies import trials
from selfmend.tuning.policies.cache import PolicyCache
from selfmend.tuning.policies.fix import Fix, fix_of
from selfmend.tuning.policies.fixer import Fixer, run_cycle
from selfmend.tuning.policies.submissions import policy_from, submit
from selfmend.tuning.policies.tweaks import KIND
from selfmend.tuning.store import log

if TYPE_CHECKING:
    from selfmend.api.lessons import Lessons
    from selfmend.api.prompts import Examples, Improvement
    from selfmend.tuning.prompts.evaluator import Prompted
    from selfmend.tuning.prompts.scoring import Score

STOP_SECONDS = 30


class RSILoop:
    def __init__(
        self, config: Config | None = None, *, data_dir: str | os.PathLike[str] | None = None
    ) -> None:
        """With no argument, it uses the current project's ledger and settings."""
        if not isinstance(config, Config | None):
            raise UsageError(f"RSILoop takes a Config or data_dir=..., not {config!r}.")
        self.config = config or (project_config(Path()) if data_dir is None else Config())
        if data_dir is not None:
            self.config = replace(self.config, data_dir=data_dir)
        self.observer = Observer(self.config)
        self.analyzer = Analyzer(self.config, self.observer)
        self.fixer = Fixer(self.config)
        self._policies = PolicyCache(store_of(self.observer))
        listen(self.observer, self._policies.notice)
        self._thread = threading.Thread()
        self._stop = threading.Event()

    def policy(
        self,
        task_type: str,
        *,
        models: Sequence[str] | None = None,
        routing: Routing | None = None,
        timeout: float | None = None,
        retries: int | None = None,
        backoff: float | None = None,
        prompt: str | None = None,
        feedback_wait: float | str | None = None,
    ) -> Policy:
        """The policy for one task. Ask anew for each, since it may be one arm of a trial.

        The keywords say where tuning starts from. They are remembered for calls that give none.
        """
        knobs = {"routing": routing, "timeout": timeout, "retries": retries, "backoff": backoff}
        given = {"ladder": models, "prompt": prompt, "feedback_wait": feedback_wait, **knobs}
        values = {name: value for name, value in given.items() if value is not None}
        name = self._name(task_type)
        start = policy_from(name, {**values, "keep_order": routing == "fixed"}) if values else None
        return self._policies.assign(name, start)

    def propose(
        self,
        task_type: str,
        *,
        prompt: str | None = None,
        model: str | None = None,
        lesson: str | None = None,
        routing: Routing | None = None,
        timeout: float | str | None = None,
        retries: int | None = None,
        backoff: float | str | None = None,
        reason: str | None = None,
    ) -> Fix:
        """Put a change of your own on trial at once. It is kept only if it proves better.

        It replaces any open change of the same field. Proposing it again adds nothing while it is
        on trial or verified.
        """
        knobs = {"routing": routing, "timeout": timeout, "retries": retries, "backoff": backoff}
        given = {"prompt": prompt, "model": model, "lesson": lesson, "reason": reason, **knobs}
        name = self._name(task_type)
        with store_of(self.observer).open() as ledger, trials.exclusively(ledger):
            return fix_of(submit(ledger, name, given), self.config.safe_categories)

    def improve(
        self,
        task_type: str,
        agent: "Prompted | None" = None,
        *,
        prompt: str | None = None,
        examples: "Examples" = None,
        columns: Mapping[str, str] | None = None,
        score: "Score" = None,
        reflector: AgentSpec | None = None,
        calls: int = PROMPT_CALLS,
        jobs: int = 1,
        max_output_tokens: int | None = None,
        fresh: bool = False,
        on_event: OnEvent | None = None,
        **settings: Any,
    ) -> "Improvement":
        """Search for a better prompt, and propose it if it wins on examples set aside first.

        `agent` is a spec, a function of the filled-in prompt, or one of the prompt and the input.
        `examples` is a file or pairs of input and expected answer; without it, the outcomes'.
        The same search goes on if it is unfinished, unless it is to be `fresh`.
        `settings` are those of a run, such as `max_cost`.
        """
        from selfmend.api import launch, prompts

        rest = (calls, jobs, max_output_tokens, fresh)
        options = prompts.Options(agent, prompt, examples, columns or {}, score, reflector, *rest)
        watcher = launch.Watcher(on_event)
        return launch.blocking(
            prompts.improve_prompt(self.config, task_type, options, settings, watcher)
        )

    def write_lessons(
        self, agent: AgentSpec | None = None, *, on_event: OnEvent | None = None, **settings: Any
    ) -> "Lessons":
        """Have an agent write a lesson for each recurring failure that a prompt could prevent.

        The agent is shown those failures. `settings` are those of a run, such as `max_cost`.
        """
        from selfmend.api import launch, lessons

        watcher = launch.Watcher(on_event)
        return launch.blocking(lessons.write_lessons(self.config, agent, settings, watcher))

    def approve(self, fix: Fix) -> Fix:
        """Put a proposal that waits for approval on trial, as `selfmend approve` does."""
        return self._decide(fix, ["proposed"], "approved", trials.begin)

    def rollback(self, fix: Fix) -> Fix:
        """Take back a change, and the later ones that built on it, as `selfmend rollback` does."""
        return self._decide(fix, IN_EFFECT, "rolled back", trials.roll_back)

    def run_cycle(self) -> list[Pattern]:
        """Analyse, judge the open trials, and propose changes. Returns the patterns found."""
        patterns = self.patterns()
        run_cycle(self.fixer, patterns)
        return patterns

    def health_score(self) -> float:
        return self.analyzer.health_score()

    def patterns(self) -> list[Pattern]:
        return self.analyzer.analyze()

    def fixes(self) -> list[Fix]:
        return self.fixer.load_proposals()

    def start_background(self, interval_seconds: float = 3_600) -> None:
        """Run a cycle now and then after each interval, in a thread. One that fails is logged."""
        require_positive("interval_seconds", interval_seconds)
        if self._thread.is_alive() and not self._stop.is_set():
            return
        self._stop = stop = threading.Event()

        def cycles() -> None:
            while True:
                try:
                    self.run_cycle()
                except Exception:
                    log.exception("A tuning cycle failed. The next one runs as planned.")
                if stop.wait(min(interval_seconds, threading.TIMEOUT_MAX)):
                    return

        self._thread = threading.Thread(target=cycles, name="selfmend tuning", daemon=True)
        self._thread.start()

    def stop_background(self) -> None:
        """Returns once any cycle that is under way has ended."""
        self._stop.set()
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(STOP_SECONDS)

    def _decide(
        self,
        fix: Fix,
        allowed: Sequence[ChangeStatus],
        done: str,
        move: Callable[[Ledger, Change], Change],
    ) -> Fix:
        if not isinstance(fix, Fix):
            raise UsageError(f"Only a Fix, as from `fixes()`, can be {done}, not {fix!r}.")
        with store_of(self.observer).open() as ledger, trials.exclusively(ledger):
            change = Changes(ledger).find(fix.id)
            require_status(change, allowed, done)
            if change.kind != KIND:
                raise UsageError(f"Change {change.id} is advice, so it cannot be {done}.")
            return fix_of(move(ledger, change), self.config.safe_categories)

    def _name(self, task_type: str) -> str:
        return store_of(self.observer).records.task_type(task_type)
