"""Hands out policies in an agent's request path, mostly without opening the ledger."""

import random
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from selfmend.core.errors import SelfmendError
from selfmend.core.policy import Policy
from selfmend.ledger.changes import stamp
from selfmend.tuning.outcomes.outcome import outcome_of
from selfmend.tuning.policies.history import History
from selfmend.tuning.policies.submissions import rebase, require_storable
from selfmend.tuning.store import OutcomeStore, log

FRESH_SECONDS = 60
"""How long what another program recorded, or a change made on another machine, can go unseen."""
MIN_TASKS_BETWEEN_READS = 50


@dataclass
class _Reading:
    history: History
    stamp: str
    at: float
    tasks: int = 0

    @property
    def is_old(self) -> bool:
        """A router also rereads after so many tasks that the reading adds little to each."""
        enough = max(MIN_TASKS_BETWEEN_READS, len(self.history.recent) // 5)
        busy = self.tasks >= enough and self.history.routes
        return busy or time.monotonic() - self.at > FRESH_SECONDS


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
        if last and start not in (None, last.history.start):
            last = None
        if start and not last:
            require_storable("prompt", start.prompt, self._store.records.whole)
        if not last or last.stamp != now or last.is_old:
            try:
                history = self._history(task_type, start)
            except (SelfmendError, OSError) as error:
                log.warning(
                    "The policy for %s could not be brought up to date: %s", task_type, error
                )
                history = last.history if last else History(start or Policy(task_type), ())
            last = self._read[task_type] = _Reading(history, now, time.monotonic())
        last.tasks += 1
        return last.history.assign(self._chance)

    def notice(self, record: Mapping[str, Any]) -> None:
        """Lets the router learn at once from an outcome that this process has just recorded."""
        last = self._read.get(record["task_type"])
        if last and last.history.routes:
            last.history.count(outcome_of(record))

    def _history(self, task_type: str, start: Policy | None) -> History:
        with self._store.open() as ledger:
            history = History.read(ledger, task_type)
            if start and start != history.start:
                rebase(ledger, history, start)
                history = History.read(ledger, task_type).starting_from(ledger, start)
            return history.ready(ledger)
