"""Records any agent's outcomes. Recording never raises, and never waits for the ledger."""

import functools
import inspect
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from functools import lru_cache
from types import EllipsisType
from typing import Any, TypeVar, cast

from selfmend.core.policy import Policy
from selfmend.ledger.outcomes import Outcomes
from selfmend.ledger.tallies import Tallies
from selfmend.tuning.config import Config
from selfmend.tuning.grouping import signature
from selfmend.tuning.outcomes import values
from selfmend.tuning.outcomes.feedback import amend
from selfmend.tuning.outcomes.fields import READERS
from selfmend.tuning.outcomes.issues import issues_of
from selfmend.tuning.outcomes.outcome import Outcome, outcome_of
from selfmend.tuning.outcomes.records import MAX_FAILED_QUALITY
from selfmend.tuning.store import OutcomeStore, log

F = TypeVar("F", bound=Callable[..., Any])
Listener = Callable[[Mapping[str, Any]], None]

INBOX_BYTES = 1_000_000
"""When this much waits, a thread moves it into the ledger."""
RETRY_SECONDS = 10
# A child of a fork must not inherit a connection that is in use.
_storing = threading.Lock()


class Tracker:
    """Times a block or a function, and records how it ended.

    An exception is recorded as a failure and raised again. Ctrl-C or a cancellation is not
    recorded.
    """

    def __init__(
        self, finish: Callable[[Outcome, BaseException | None], None], template: Outcome
    ) -> None:
        self._finish = finish
        self._template = template

    def __enter__(self) -> Outcome:
        """The outcome that will be recorded. Set its quality or cost before the block ends."""
        values = {name: copy(value) for name, value in vars(self._template).items()}
        del values["id"], values["timestamp"]
        self._outcome = Outcome(**values)
        self._started = time.monotonic()
        return self._outcome

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is None or isinstance(error, Exception):
            self._outcome.duration_ms = round((time.monotonic() - self._started) * 1000)
            if error is not None:
                self._outcome.success = False
            self._finish(self._outcome, error)

    def __call__(self, function: F) -> F:
        def call(*args: Any, **kwargs: Any) -> Any:
            with copy(self):
                return function(*args, **kwargs)

        async def call_async(*args: Any, **kwargs: Any) -> Any:
            with copy(self):
                return await function(*args, **kwargs)

        def stream(*args: Any, **kwargs: Any) -> Any:
            with copy(self):
                return (yield from function(*args, **kwargs))

        async def stream_async(*args: Any, **kwargs: Any) -> Any:
            with copy(self):
                async for item in function(*args, **kwargs):
                    yield item

        wrappers = (
            (inspect.iscoroutinefunction, call_async),
            (inspect.isgeneratorfunction, stream),
            (inspect.isasyncgenfunction, stream_async),
        )
        wrapper = next((wrapper for fits, wrapper in wrappers if fits(function)), call)
        return cast(F, functools.wraps(function)(wrapper))


os.register_at_fork(
    before=_storing.acquire, after_in_parent=_storing.release, after_in_child=_storing.release
)


class Observer:
    def __init__(self, config: Config | None = None) -> None:
        self.config = config or Config()
        self._store = OutcomeStore(self.config)
        self._thread = threading.Thread()
        self._listener: Listener | None = None
        self._scored_to_one: set[str] = set()
        """The task types that were given a fraction for their quality."""

    def __reduce__(self) -> tuple[type["Observer"], tuple[Config]]:
        """Pickles only the configuration, so that it can be sent to another process."""
        return type(self), (self.config,)

    def record(self, outcome: Outcome) -> Outcome:
        """Records an outcome. If it names no `issues`, they are classified from its error."""
        try:
            if isinstance(outcome, Mapping):
                raise TypeError("record takes an Outcome. Outcome.from_dict makes one of a dict.")
            given = {**vars(outcome), "at": outcome.timestamp}
            stored = self._put(given, outcome.error_message)
            outcome.issues, outcome.quality = stored["issues"], stored["quality"]
        except Exception as error:
            _warn(f"An outcome was not recorded: {error}")
        return outcome

    def record_simple(
        self,
        task: str,
        success: bool | EllipsisType = ...,
        error: BaseException | str | None = None,
        model: str | None = None,
        duration_ms: float | None = None,
        quality: int = 3,
        source: str = "generic",
        tags: Iterable[str] | None = None,
        notes: str = "",
        *,
        policy: Policy | None = None,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cost_usd: float | None = None,
        metadata: Mapping[str, Any] | None = None,
        input: object = None,  # noqa: A002 - the outcome's field
        output: object = None,
        expected: object = None,
    ) -> Outcome:
        """Record an outcome, and return it as stored. A failure's quality is at most 2.

        Without `success`, it is a failure if there is an error.
        """
        if success is ...:
            success = error in (None, "")
        given = {
            "task_type": task,
            "success": success or False,
            "model": model,
            "duration_ms": duration_ms,
            "quality": quality,
            "source": source,
            "tags": tags,
            "notes": notes or None,
            "input_tokens": input_tokens,
            "output_tokens": output_tokens,
            "cost_usd": cost_usd,
            "metadata": metadata,
            "input": input,
            "output": output,
            "expected": expected,
        }
        try:
            if policy is not None:
                given |= _assigned(policy, model)
            return outcome_of(self._put(given, error, capped=True))
        except Exception as fault:
            _warn(f"An outcome was not recorded: {fault}")
            return Outcome(task_type=task, success=success)

    def track(self, task: str, *, policy: Policy | None = None, **fields: Any) -> Tracker:
        """A context manager or decorator that times a task and records how it ended."""
        fields |= _assigned(policy, fields.get("model"))
        return Tracker(self._finish, Outcome(task_type=task, **fields))

    def feedback(
        self,
        outcome_id: str,
        *,
        success: bool | None = None,
        quality: int | None = None,
        notes: str | None = None,
        input: object = None,  # noqa: A002 - the outcome's field
        output: object = None,
        expected: object = None,
    ) -> Outcome:
        """Amend an outcome with what became known later, and return it as it is then stored.

        Unlike recording, this waits for the ledger, and raises `UsageError` for an unknown id.
        """
        news: dict[str, object] = {"success": success, "quality": quality, "notes": notes}
        news |= {"input": input, "output": output, "expected": expected}
        with self._store.open() as ledger:
            return amend(ledger, self._store.records, outcome_id, news)

    def load_outcomes(self, days: float | None = None) -> list[Outcome]:
        """Those of the analysis window, or of the last `days`, oldest first."""
        with self._store.open() as ledger:
            entries = Outcomes(ledger).entries(self._store.window_start(days))
            return [outcome_of(entry.record) for entry in entries]

    def recurrences(self, threshold: int | None = None) -> dict[str, int]:
        """How often each issue occurred in the window, for those at or above the threshold."""
        counts: dict[str, int] = {}
        with self._store.open() as ledger:
            found = Tallies(ledger).between("issue", self._store.window_start(None))
        for subject, tally in found.items():
            counts[subject.name] = counts.get(subject.name, 0) + tally.outcomes
        least = threshold or self.config.recurrence_threshold
        return {issue: count for issue, count in counts.items() if count >= least}

    @staticmethod
    def normalize_error(error: str) -> str:
        return signature(error)

    def _finish(self, outcome: Outcome, error: BaseException | None) -> None:
        try:
            self._put(vars(outcome), outcome.error_message if error is None else error, capped=True)
        except Exception as fault:
            _warn(f"An outcome was not recorded: {fault}")

    def _put(self, given: Mapping[str, Any], error: object, capped: bool = False) -> dict[str, Any]:
        fields = _readable(given)
        if type(quality := given.get("quality")) is not int:
            self._doubt(quality, fields)
        if isinstance(error, BaseException):
            described = f"{type(error).__name__}: {values.text(error)}".removesuffix(": ")
            fields["error_message"] = message = self._store.records.text(described)
            fields["issues"] = fields.get("issues") or [*issues_of(error, message)]
        elif error:
            fields["error_message"] = values.text(error)
        record = self._store.records.make(fields)
        if capped and not record["success"]:
            record["quality"] = min(record["quality"], MAX_FAILED_QUALITY)
        try:
            waiting = self._store.inbox.put(record)
        except FileNotFoundError:
            self._store.make_folder()
            waiting = self._store.inbox.put(record)
        if self._listener:
            self._listener(record)
        if waiting > INBOX_BYTES and not self._thread.is_alive():
            self._thread = thread = threading.Thread(target=self._store_waiting, daemon=True)
            thread.start()
        return record

    def _doubt(self, quality: object, fields: dict[str, Any]) -> None:
        """Keeps a 1.0 that was meant as the best from counting as the worst unnoticed."""
        task_type = fields.get("task_type", "")
        if values.is_fraction(quality):
            self._scored_to_one.add(task_type)
        elif values.may_mean_best(quality):
            if task_type in self._scored_to_one:
                del fields["quality"]  # As the fractions were, of which the user has been warned.
            elif fields.get("success", True):
                _warn(values.READ_AS_WORST)

    def _store_waiting(self) -> None:
        try:
            with _storing, self._store.open():
                pass
        except Exception as error:
            _warn(f"Outcomes are waiting in {self._store.folder}: {error}")
            time.sleep(RETRY_SECONDS)  # While this thread lives, no other tries.


def store_of(observer: Observer) -> OutcomeStore:
    return observer._store


def listen(observer: Observer, listener: Listener) -> None:
    """Have the observer pass on each record that it makes."""
    observer._listener = listener


def _readable(given: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that can be read. An unusable one is left out with a warning."""
    fields = {}
    for name, value in given.items():
        if value is not None and name in READERS:
            try:
                fields[name] = READERS[name](value)
            except Exception as error:
                _warn(f"An outcome's {name} was left out: {error}")
                if name == "success":
                    fields[name] = bool(value)
    return fields


def _assigned(policy: Policy | None, model: str | None) -> dict[str, Any]:
    """The fields that an outcome takes from its policy, with the model unless one is named."""
    if policy is None:
        return {}
    names = {"policy_version": "version", "trial": "trial", "arm": "arm"}
    fields = {field: getattr(policy, name, None) for field, name in names.items()}
    return fields | {"model": model or getattr(policy, "model", None) or ""}


@lru_cache(maxsize=100)
def _warn(message: str) -> None:
    """Logs each message once, however many outcomes cause it."""
    log.warning("%s", message)
