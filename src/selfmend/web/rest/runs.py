"""Runs, and their events as they happen."""

import asyncio
from collections.abc import AsyncIterable
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Header, Query, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent

from selfmend.api import details, listings
from selfmend.api.documents import FORMAT, timestamp
from selfmend.api.results import Result
from selfmend.core.ending import Status
from selfmend.web.rest.documents import Document, schema_name
from selfmend.web.site import Shown, site_of

MAX_NUMBER = 2**31 - 1
POLL_SECONDS = 0.25

router = APIRouter(prefix="/api/runs", tags=["runs"])


@dataclass(frozen=True)
@schema_name("Run")
class RunDocument(Result):
    """What `selfmend show --json` prints, and the best attempt as `solution`."""

    format: int = FORMAT


@router.get("", response_model=list[listings.Listed])
def list_runs(
    directory: Shown,
    status: Annotated[tuple[Status, ...], Query()] = (),
    kind: Literal["", "fix", "run", "build"] = "",
    q: Annotated[str, Query(max_length=200, description="Part of a title, or an id's start.")] = "",
    limit: Annotated[int, Query(ge=1, le=1_000)] = 50,
    offset: Annotated[int, Query(ge=0, le=MAX_NUMBER)] = 0,
) -> Document:
    """The newest first. The header `X-Total-Count` says how many match."""
    found = listings.page(directory, listings.Wanted(status, kind, q), limit, offset)
    return Document(found.runs, headers={"x-total-count": str(found.total)})


@router.get("/{run}", response_model=RunDocument)
def read_run(directory: Shown, run: str) -> Document:
    """`run` is an id, its start, or `last`."""
    return Document(RunDocument(**vars(details.redacted(directory, run))))


def _run_id(directory: Shown, run: str) -> str:
    return details.identify(directory, run)


@router.get("/{run}/events", response_class=EventSourceResponse)
async def follow_run(
    request: Request,
    directory: Shown,
    run_id: Annotated[str, Depends(_run_id)],
    after: Annotated[int, Query(ge=0, le=MAX_NUMBER)] = 0,
    last_event_id: Annotated[int, Header(ge=0, le=MAX_NUMBER)] = 0,
) -> AsyncIterable[ServerSentEvent]:
    """The events after a number. An event named `end` says that the run is no longer running."""
    number = max(after, last_event_id)
    while not site_of(request).closing():
        batch, live = await asyncio.to_thread(details.events_after, directory, run_id, number)
        for told in batch:
            fields = {**told.data, "type": told.type, "at": timestamp(told.at), "text": told.text}
            yield ServerSentEvent(id=str(told.number), raw_data=Document.text(fields))
        if batch:
            number = batch[-1].number
        elif live:
            await asyncio.sleep(POLL_SECONDS)
        else:
            yield ServerSentEvent(event="end", data={"run_id": run_id})
            return
