"""Before a plan's run is resumed, renews fingerprints that an earlier selfmend made.

That takes the plan as the run last played it, which the user may have edited since.
"""

from collections.abc import Awaitable, Callable
from contextlib import chdir, suppress
from dataclasses import replace
from functools import partial

from selfmend.api.home import Home
from selfmend.api.plans import Source
from selfmend.core.events import Notice, OnEvent
from selfmend.ledger.log import RunLog
from selfmend.rewriting import loader
from selfmend.rewriting.sources import last_played
from selfmend.workflow import stamps
from selfmend.workflow.plans import Plan
from selfmend.workflow.usercode import PlanError

_UNCERTAIN = (
    "An earlier selfmend recorded this run, and its plan can no longer be loaded as it was then. "
    "A node counts as edited only if its command, task or question differs."
)


async def renew_fingerprints(home: Home, log: RunLog, on_event: OnEvent | None) -> None:
    """The caller owns the run, and has not yet replaced the plan's text in its spec."""
    if not stamps.are_outdated(log.journal):
        return
    stored, redact = Source.stored(log.record()), home.ledger.codec.text
    present = stored.as_it_is_now()
    if redact(present.text) == redact(stored.text):
        stored = replace(stored, text=present.text)  # It has what redaction took out.
    played = stamps.version_played(log.journal)

    async def renewed(load: Callable[[], Awaitable[Plan]], *, exactly: bool = False) -> bool:
        with chdir(home.root), suppress(PlanError):
            if (plan := await load()).version == played or not exactly:
                await stamps.renew(log, plan, stored.inputs)
        return not stamps.are_outdated(log.journal)

    if await renewed(stored.load, exactly=True):
        return
    if files := last_played(log.journal, home.project, stored.file):
        found = await renewed(partial(loader.load, files))
        loader.forget(list(files))
        if found:
            return
    # A module that the plan imports has changed, and the ledger does not hold its earlier text.
    if (await renewed(stored.load) or await renewed(present.load)) and on_event:
        on_event(Notice(_UNCERTAIN, warning=True))
