"""Carries a round's candidates into the next round, and checks them there with no call.

A verdict holds for one set of settings and one starting point. The candidates that were
paid for outlive it, as stored drafts.
"""

import asyncio
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from selfmend.core.attempt import Attempt
from selfmend.core.errors import ConflictError
from selfmend.core.events import Notice
from selfmend.core.settings import Settings
from selfmend.core.text import plural
from selfmend.core.usage import Usage
from selfmend.ledger.log import RunLog
from selfmend.refinement import decisions
from selfmend.refinement.context import RoundContext
from selfmend.refinement.drafts import Draft
from selfmend.refinement.loop import assess
from selfmend.refinement.tests_first import with_its_tests
from selfmend.runtime.context import RunContext
from selfmend.runtime.rounds import Round
from selfmend.workspace.manifests import changed_manifests

AFFECT_VERDICTS = (
    *("setup", "sandbox", "holdout", "judge", "tests_first"),
    *("protect", "allow", "target", "refactor"),
)
"""The starts of the names of those settings."""


def environment(log: RunLog) -> int:
    """How often the settings that affect verdicts have been changed."""
    return log.journal.get("environment", int) or 0


def ladder(log: RunLog) -> int:
    """How often the run's agents have been changed."""
    return log.journal.get("ladder", int) or 0


def note_settings(log: RunLog, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    """Record it if a check could now give another verdict on the same files, or an agent is new."""
    if old.get("agent") != new.get("agent"):
        log.journal.put("ladder", ladder(log) + 1)
    usual = Settings().model_dump(mode="json")  # An older run lacks the newer settings.
    names = (name for name in usual if name.startswith(AFFECT_VERDICTS))
    if any(old.get(name, usual[name]) != new.get(name, usual[name]) for name in names):
        log.journal.put("environment", environment(log) + 1)


def is_held(log: RunLog, round_: Round) -> bool:
    """Whether a candidate of the round waits for `--setup`."""
    return any(decisions.held(part.attempts(log), round_.renewed) for part in _parts(round_))


def attempts_used(log: RunLog, round_: Round) -> int:
    """How many of the job's attempts are gone. Checking a candidate again uses none."""
    new = _judged(log, round_)[len(_carried(log, round_)) :]
    drafted = (one for one in new if not one.searched)
    by_expert = Counter(one.expert for one in drafted if one.iteration > round_.renewed)
    return round_.spent + max(by_expert.values(), default=0)


async def carry(run: RunContext, last: Round, opened: Round) -> Round:
    """`opened`, with those candidates of `last` that still apply to its files."""
    declined = opened.answers > last.answers and not run.settings.setup
    keys = []
    for part in _parts(last):
        drafts = _candidates(run.log, part)
        if last.has_files:
            rebase = partial(_rebased, run, drafts, last.origin, opened.origin, declined=declined)
            drafts = await asyncio.to_thread(rebase)
        for index, draft in enumerate(drafts):
            keys.append(f"draft:{part.node}:{opened.number}.{index}")
            run.journal.stage(keys[-1], replace(draft, round=opened.number, parent=0))
    run.journal.commit()
    return replace(opened, carried=tuple(keys))


async def recheck(context: RoundContext) -> RoundContext:
    """Assess the carried candidates until one passes. The context does not count them."""
    log, round_ = context.run.log, context.round
    carried = _carried(log, round_)
    if pending := carried[len(_judged(log, round_)) :]:
        context.run.events.emit(
            Notice(f"Checking {plural(len(pending), 'earlier attempt')} again.")
        )
    for draft in pending:
        if any(attempt.accepted for attempt in context.attempts):
            break
        await assess(context, draft, context.history(draft.expert))
    last = max((one.iteration for one in _judged(log, round_)[: len(carried)]), default=0)
    return replace(context, limits=replace(context.limits, rechecked=last))


def _parts(round_: Round) -> Iterator[Round]:
    return (replace(round_, node=node) for node in with_its_tests(round_.node))


def _judged(log: RunLog, round_: Round) -> list[Attempt]:
    """The round's attempts that have a result. Those of carried drafts come first."""
    return [attempt for attempt in round_.attempts(log) if attempt.kind != "unjudged"]


def _carried(log: RunLog, round_: Round) -> list[Draft]:
    keys = (key for key in round_.carried if key.rpartition(":")[0] == f"draft:{round_.node}")
    return [draft for key in keys if (draft := log.journal.get(key, Draft))]


def _candidates(log: RunLog, round_: Round) -> list[Draft]:
    """The drafts that the check has yet to see, then the checked attempts from the best down."""
    judged = _judged(log, round_)
    turns = Counter(attempt.expert for attempt in judged if not attempt.searched)
    stored = log.journal.items(f"draft:{round_.node}:", Draft)
    latest = [draft for key, draft in stored if key.isdigit() and draft.round == round_.number]
    interrupted = (draft for draft in latest if draft.turn == turns[draft.expert])
    # What was undone as a breach may be allowed now. Only an expert's last draft is kept whole.
    breaches = {one.call for one in judged if one.kind == "breach"} - {None}
    undone = (replace(draft, usage=Usage()) for draft in latest if draft.call in breaches)
    checked = [attempt for attempt in reversed(judged) if attempt.kind == "checked"]
    checked.sort(key=lambda attempt: (attempt.accepted, attempt.score), reverse=True)
    return [
        *interrupted,
        *map(_as_draft, [*decisions.held(judged, round_.renewed), *checked]),
        *undone,
        *_carried(log, round_)[len(judged) :],
    ]


def _as_draft(attempt: Attempt) -> Draft:
    made = Draft(attempt.round, 0, attempt.expert, attempt.rung, attempt.agent, attempt.technique)
    return replace(made, call=attempt.call, reply=attempt.reply, snapshot=attempt.snapshot or "")


def _rebased(
    run: RunContext, drafts: Sequence[Draft], old: str, new: str, *, declined: bool
) -> list[Draft]:
    """The drafts as edits of `new`. Those that need `--setup` lead if it is set, or else trail."""
    store, plain, with_dependencies = run.project.store, list[Draft](), list[Draft]()
    for draft in drafts:
        with suppress(ConflictError):
            if (snapshot := store.merge(old, new, draft.snapshot)) != new:
                store.keep(run.id, snapshot)
                group = with_dependencies if changed_manifests(store, new, snapshot) else plain
                group.append(replace(draft, before=new, snapshot=snapshot))
    if declined:
        return plain
    return with_dependencies + plain if run.settings.setup else plain + with_dependencies
