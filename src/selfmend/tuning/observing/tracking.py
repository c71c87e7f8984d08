"""Times a block or a function, and records how it ended."""

import functools
import inspect
import time
from collections.abc import Callable
from copy import copy
from typing import Any, TypeVar, cast

from selfmend.tuning.observing.outcome import Outcome

F = TypeVar("F", bound=Callable[..., Any])


class Tracker:
    """An exception is recorded as a failure and raised on. Ctrl-C or a cancellation is neither."""

    def __init__(
        self, finish: Callable[[Outcome, BaseException | None], None], template: Outcome
    ) -> None:
        self._finish = finish
        self._template = template

    def __enter__(self) -> Outcome:
        """The outcome to be: set its quality, cost or anything else before the block ends."""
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
