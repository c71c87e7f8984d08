"""Stores a run's events, and passes them to whoever watches it."""

import asyncio
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from selfmend.core.events import Event, Notice, OnEvent, StillWorking
from selfmend.ledger.codec import Codec
from selfmend.ledger.journal import Journal

SLOW_SECONDS = 2
LONGEST_SILENCE = 60


class EventStream:
    def __init__(self, journal: Journal, codec: Codec, on_event: OnEvent | None) -> None:
        self.watchers: tuple[OnEvent, ...] = (on_event,) if on_event else ()
        """They get each event with its secrets redacted."""
        self.listener: OnEvent | None = None
        """The engine's. It gets each event as it is."""
        self._journal, self._codec = journal, codec
        self._said: set[str] = set()

    def emit(self, event: Event) -> None:
        self._journal.stage_event(event)
        self._announce(event)

    def commit(self, events: Sequence[Event]) -> None:
        """Store all that is staged, and only then announce these events, which rest on it."""
        for event in events:
            self._journal.stage_event(event)
        self._journal.commit()
        for event in events:
            self._announce(event)

    def tell(self, text: str, *, warning: bool = False) -> None:
        """Emit a notice once, however many nodes it applies to."""
        if text not in self._said:
            self._said.add(text)
            self.emit(Notice(text, warning))

    @contextmanager
    def step(self, node: str, doing: str) -> Iterator[None]:
        """Say what is going on if the block takes long, and then at growing intervals."""

        async def report() -> None:
            seconds = 0
            while True:
                await asyncio.sleep(wait := min(max(SLOW_SECONDS, 2 * seconds), LONGEST_SILENCE))
                self.emit(StillWorking(node, doing, seconds := seconds + wait))

        reporting = asyncio.create_task(report())
        try:
            yield
        finally:
            reporting.cancel()

    def _announce(self, event: Event) -> None:
        if self.listener:
            self.listener(event)
        if self.watchers:
            event = self._codec.redacted(event)
        for watcher in self.watchers:
            try:
                watcher(event)
            except Exception as error:  # A broken watcher must not cost the run.
                warnings.warn(f"on_event raised {error!r}", RuntimeWarning, stacklevel=1)
