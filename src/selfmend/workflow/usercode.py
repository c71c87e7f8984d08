"""Calls a plan's own code within a time limit, and says where it went wrong."""

import asyncio
import inspect
import sysconfig
import traceback
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from selfmend.core.durations import format_duration
from selfmend.core.ending import Halt
from selfmend.core.errors import SelfmendError, UsageError
from selfmend.core.text import clip
from selfmend.ledger.codec import LostSecretError
from selfmend.workspace.concurrency import DaemonThread

QUICK_SECONDS = 10.0
"""For `plan(ctx)` and its lambdas, which only describe work."""
SLOW_SECONDS = 60.0
"""For a plan's imports, conditions and callbacks."""
_LIBRARIES = ("<", str(Path(__file__).parents[1]) + "/", sysconfig.get_path("stdlib") + "/")


class PlanError(UsageError):
    """A fault in a plan's source, with its file and line."""

    def __init__(self, site: tuple[str, int] | None, problem: str) -> None:
        super().__init__(f"{site[0]}, line {site[1]}: {problem}" if site else problem)


@cache
def is_users(filename: str) -> bool:
    """Whether the file is the user's own, and not part of Python, selfmend or a package."""
    return not filename.startswith(_LIBRARIES) and "-packages/" not in filename


def site_of(function: object) -> tuple[str, int] | None:
    code = getattr(function, "__code__", None)
    return (code.co_filename, code.co_firstlineno) if code and is_users(code.co_filename) else None


async def call(
    function: Callable[..., Any],
    *arguments: object,
    timeout: float | None,
    site: tuple[str, int] | None = None,
) -> Any:
    """The result of a sync or async function, or `PlanError`. `site` is where it was named."""
    worker = None if inspect.iscoroutinefunction(function) else DaemonThread.take()
    try:
        async with asyncio.timeout(timeout) as clock:
            result = await worker.call(function, *arguments) if worker else function(*arguments)
            return await result if inspect.isawaitable(result) else result
    except PlanError:
        raise
    except LostSecretError as error:  # The plan is not at fault, and no rewrite could help.
        raise Halt("paused", f"{error} Then resume the run.") from None
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        site = site_of(function) or site
        if timeout and clock.expired():
            site = _innermost(worker.stuck_in if worker else ()) or site
            raise PlanError(site, f"it did not return within {format_duration(timeout)}.") from None
        raise located(error, site) from error


def located(error: BaseException, site: tuple[str, int] | None = None) -> PlanError:
    if isinstance(error, SyntaxError) and error.filename and is_users(error.filename):
        return PlanError((error.filename, error.lineno or 1), f"SyntaxError: {error.msg}")
    frames = reversed(list(traceback.walk_tb(error.__traceback__)))
    kind = "" if isinstance(error, SelfmendError) else f"{type(error).__name__}: "
    return PlanError(_innermost(frames) or site, f"{kind}{clip(str(error), 2_000)}".rstrip(": "))


def _innermost(frames: Iterable[tuple[FrameType, int]]) -> tuple[str, int] | None:
    sites = (
        (frame.f_code.co_filename, line or frame.f_code.co_firstlineno) for frame, line in frames
    )
    return next((site for site in sites if is_users(site[0])), None)
