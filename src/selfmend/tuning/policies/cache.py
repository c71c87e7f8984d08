"""Assigns each task a policy from a cache, which also serves when the ledger cannot be read."""

import random
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from selfmend.core.errors import SelfmendError, UsageError
from selfmend.core.policy import Policy
from selfmend.ledger.changes import stamp
from selfmend.tuning.policies.history import History
from selfmend.tuning.store import OutcomeStore, log

FRESH_SECONDS = 5
"""How long a change made on another machine can go unseen."""
_POLICY = TypeAdapter(Policy)


class _Reading(NamedTuple):
    history: History
    stamp: str
    at: float


class PolicyCache:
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


def starting_policy(task_type: str, values: Mapping[str, Any]) -> Policy:
    try:
        return _POLICY.validate_python({"task_type": task_type, **values})
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0]).replace("ladder", "models")
        reason = fault["msg"].replace("Input should", "it should").replace("tuple", "list")
        raise UsageError(f"{name} cannot be {fault['input']!r}: {reason}.") from None
