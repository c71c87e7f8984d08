"""Makes a button hold only for the state that it was drawn for.

A form carries the facts that its action depends on, in the field `seen`. If any differs when the
form comes back, nothing is done. Each fact is named for the sentence that reports it.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Annotated
from urllib.parse import parse_qsl, urlencode

from fastapi import Form

from selfmend.api.results import Result
from selfmend.api.waiting import Item
from selfmend.core.change import Change
from selfmend.core.errors import UsageError
from selfmend.web.views.wording import stage, words

Facts = Mapping[str, str]
Seen = Annotated[str, Form(max_length=2_000)]
_DIGEST = "#"


def of_run(run: Result, action: str) -> Facts:
    status = {"The run's status": words(run.status)}
    if action == "stop":  # A live run moves on all the time, and must be stoppable all the same.
        return status
    return status | {
        "The number of attempts": str(len(run.history)),
        "The diff": _digest(run.solution),
        "What is applied": _digest(
            [run.applied, bool(run.commit), [node.path for node in run.nodes if node.applied]]
        ),
    }


def of_question(text: str, choices: Sequence[str]) -> Facts:
    return {"The question": _digest([text, choices])}


def of_change(change: Change, followers: list[Change] | None = None) -> Facts:
    """A change's diff is never altered, so its id stands for that."""
    facts = {"The change's status": words(stage(change))}
    if followers is not None:
        facts["What would be rolled back with it"] = _digest([one.id for one in followers])
    return facts


def of_item(item: Item) -> Facts:
    return {"What it waits for": _DIGEST + item.state}


def seen(facts: Facts) -> str:
    return urlencode(facts)


def require(drawn_for: str, now: Facts) -> None:
    """A request that names no state, as a program's would, is not held to one."""
    moved = [
        f"{name} has changed."
        if was.startswith(_DIGEST)
        else f"{name} was “{was}”, and is now “{now[name]}”."
        for name, was in parse_qsl(drawn_for)
        if now.get(name, was) != was
    ]
    if moved:
        raise UsageError("\n".join(["Nothing was done, since the page was out of date.", *moved]))


def _digest(value: object) -> str:
    return _DIGEST + hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
