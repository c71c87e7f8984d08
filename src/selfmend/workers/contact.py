"""A worker that cannot reach the ledger can record nothing, so it must hold no job."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from selfmend.core.durations import format_duration
from selfmend.core.errors import SelfmendError
from selfmend.workers.station import Station

ASK_SECONDS = 1.0
SILENCE_SECONDS = 10.0
"""Long enough for a server to restart, and short enough for a job to go on within 15 s."""


async def while_connected(
    station: Station, listen: Callable[[], Coroutine[Any, Any, None]]
) -> None:
    """Cancel `listen` whenever the ledger falls silent, and start it again once that answers."""
    while True:
        listening = asyncio.create_task(listen())
        try:
            while await _answers(station):
                if (await asyncio.wait([listening], timeout=ASK_SECONDS))[0]:
                    return listening.result()
            station.tell(
                f"The ledger has not answered for {format_duration(SILENCE_SECONDS)}. "
                "This worker hands its jobs back, and takes none until it does."
            )
        finally:
            listening.cancel()
            await asyncio.gather(listening, return_exceptions=True)
        while not await _answers(station):  # noqa: ASYNC110 - only asking can tell
            await asyncio.sleep(ASK_SECONDS)


async def _answers(station: Station) -> bool:
    def ask() -> bool:
        try:
            station.ask_ledger()
        except SelfmendError:
            return False
        return True

    asking = asyncio.get_running_loop().run_in_executor(None, ask)
    try:
        await asyncio.wait([asking], timeout=SILENCE_SECONDS)
    except asyncio.CancelledError:
        await asyncio.wait([asking], timeout=ASK_SECONDS)  # The connection is about to be closed.
        raise
    finally:
        asking.cancel()
    return not asking.cancelled() and asking.result()
