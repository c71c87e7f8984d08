"""The tuning loop, for any agent: hand out policies, observe, analyse, fix."""

import os
import random
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from selfmend.api.outcomes import project_config
from selfmend.core.errors import SelfmendError, UsageError
from selfmend.core.policy import Policy, Routing
from selfmend.ledger.changes import stamp
from selfmend.tuning.analysis.analyzer import Analyzer
from selfmend.tuning.analysis.patterns import Pattern
from selfmend.tuning.config import Config, require_positive
from selfmend.tuning.outcomes.observer import Observer, store_of
from selfmend.tuning.outcomes.records import MAX_LABEL
from selfmend.tuning.policies.fix import Fix
from selfmend.tuning.policies.fixer import Fixer, run_cycle
from selfmend.tuning.policies.history import History
from selfmend.tuning.store import OutcomeStore, log

STOP_SECONDS = 30
FRESH_SECONDS = 5
"""How long a change made on another machine can go unseen."""
_POLICY = TypeAdapter(Policy)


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
    ) -> Policy:
        """The policy for one task. Ask anew for each, since it may be one arm of a trial.

        The keywords say where tuning starts from. They are remembered for calls that give none.
        """
        knobs = {"routing": routing, "timeout": timeout, "retries": retries, "backoff": backoff}
        given: dict[str, Any] = {"ladder": models, **knobs}
        values = {name: value for name, value in given.items() if value is not None}
        if not isinstance(task_type, str) or not task_type.strip():
            raise UsageError(f"A task type is a name such as 'summarise', not {task_type!r}.")
        name = store_of(self.observer).records.text(task_type.strip(), MAX_LABEL)
        return self._policies.assign(name, _starting_policy(name, values) if values else None)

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


class _Reading(NamedTuple):
    history: History
    stamp: str
    at: float


class PolicyCache:
    """Assigns policies from a cache, which also serves when the ledger cannot be read."""

    def __init__(self, store: OutcomeStore) -> None:
        self._store = store
        self._read: dict[str, _Reading] = {}
        # Neither `random.seed` in the caller's program nor a fork can make its coins repeat.
        self._chance = random.SystemRandom()

    def assign(self, task_type: str, start: Policy | None) -> Policy:
        """The policy for one task. Without a `start`, the last one given for its type is used."""
        last, now = self._read.get(task_type), stamp(self._store.folder)
        known = last.history if last and start in (None, last.history.start) else None
        fresh = last and last.stamp == now and time.monotonic() - last.at < FRESH_SECONDS
        if known is None or known.routes or not fresh:
            try:
                known = self._history(task_type, start)
            except (SelfmendError, OSError) as error:
                log.warning(
                    "The policy for %s could not be brought up to date: %s", task_type, error
                )
                known = known or History(start or Policy(task_type), ())
            self._read[task_type] = _Reading(known, now, time.monotonic())
        return known.assign(self._chance)

    def _history(self, task_type: str, start: Policy | None) -> History:
        with self._store.open() as ledger:
            history = History.read(ledger, task_type)
            return history.starting_from(ledger, start or history.start).ready(ledger)


def _starting_policy(task_type: str, values: Mapping[str, Any]) -> Policy:
    try:
        return _POLICY.validate_python({"task_type": task_type, **values})
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0]).replace("ladder", "models")
        reason = fault["msg"].replace("Input should", "it should").replace("tuple", "list")
        raise UsageError(f"{name} cannot be {fault['input']!r}: {reason}.") from None
