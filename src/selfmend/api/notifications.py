"""Tells a user who has walked away that a run has ended, or has a question for them."""

import asyncio
import json
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from selfmend.core.durations import format_duration
from selfmend.core.events import Event, NodeChanged
from selfmend.core.text import clip, first_line, harmless
from selfmend.runtime.context import RunContext
from selfmend.workspace import process

TIMEOUT = 20.0
GRACE = 2.0
"""How long a question must stay open to be told. Most end the run, which is told anyway."""
MAX_TEXT = 2_000


@dataclass(frozen=True)
class Notification:
    """Each field is a key of the JSON on standard input, and a variable SELFMEND_RUN_<FIELD>."""

    id: str
    dir: str
    title: str
    status: str = "running"
    message: str = ""


async def send(command: str, notification: Notification, redact: Callable[[str], str]) -> str:
    """Runs the user's command, with no sandbox. Returns what went wrong, if anything did."""
    facts = {
        name: clip(harmless(redact(text)), MAX_TEXT) for name, text in asdict(notification).items()
    }
    env = {**os.environ, **{f"SELFMEND_RUN_{name.upper()}": text for name, text in facts.items()}}
    # In the project, `./notify.sh` or `python -m` could run what an agent has just written.
    home = os.path.expanduser("~")  # noqa: PTH111 - `Path.home` may raise.
    folder = Path(home if os.access(home, os.X_OK) else "/")
    stdin = json.dumps({"format": 1, **facts}) + "\n"
    try:
        done = await process.run(command, cwd=folder, env=env, stdin=stdin, timeout=TIMEOUT)
    except (OSError, ValueError) as error:
        return f"The notify command could not start: {error}."
    if done.timed_out:
        return f"The notify command was stopped after {format_duration(TIMEOUT)}."
    if done.exit_code:
        said = first_line(redact(done.stderr or done.stdout), 200)
        return f"The notify command, run in {folder}, exited with {done.exit_code}. {said}".strip()
    return ""


class Notifier:
    """Runs the `notify` setting for one live run. `on_question` hears of the same questions."""

    def __init__(self, run: RunContext, title: str, on_question: Callable[[], None] | None) -> None:
        self._run, self._on_question = run, on_question
        self._about = Notification(run.id, str(run.log.ledger.root), title)
        self._untold: dict[str, tuple[float, str]] = {}
        """By node: when its question is due to be told, and its text."""

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Tells of the questions within the block, and of an error that ends it."""
        self._run.events.watchers += (self._hear,) if self._is_wanted else ()
        telling = asyncio.create_task(self._tell_questions())
        try:
            try:
                yield
            finally:
                telling.cancel()
                await asyncio.gather(telling, return_exceptions=True)
        except Exception as error:
            await self.tell("failed", str(error))
            raise

    async def tell(self, status: str, message: str) -> None:
        if command := self._run.settings.notify:
            notification = replace(self._about, status=status, message=message)
            if problem := await send(command, notification, self._run.redactor.redact):
                self._run.events.tell(problem, warning=True)

    @property
    def _is_wanted(self) -> bool:
        return bool(self._run.settings.notify or self._on_question)

    def _hear(self, event: Event) -> None:
        if isinstance(event, NodeChanged):
            self._untold.pop(event.node, None)
            if event.status == "waiting" and event.detail:  # A group that waits has no detail.
                said = f"{event.node} waits for you: {event.detail}"
                self._untold[event.node] = (time.monotonic() + GRACE, said)

    async def _tell_questions(self) -> None:
        while self._is_wanted:
            await asyncio.sleep(GRACE / 4)
            if any(due <= time.monotonic() for due, _ in self._untold.values()):
                questions, self._untold = self._untold, {}
                if self._on_question:
                    self._on_question()
                await self.tell("running", "\n".join(said for _, said in questions.values()))
