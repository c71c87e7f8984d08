"""What can be done with a run once it exists."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from shlex import quote
from typing import Any, NamedTuple

from selfmend.api import caller, committing, rewinds, secrets, tasks, verification
from selfmend.api.attempts import attempt_numbered, edit_of_attempt, nodes_under
from selfmend.api.details import show
from selfmend.api.edits import attempt_of, diff_of, edits_of, failure_of, failures_of, install_notes
from selfmend.api.held import apply_all
from selfmend.api.home import Home, open_home
from selfmend.api.launch import Launch, Watcher, restart
from selfmend.api.results import Result, result_of
from selfmend.api.settings import amend_settings, changed_settings, note_configured
from selfmend.core.bench import BENCH
from selfmend.core.ending import FINISHED, Halt
from selfmend.core.errors import SelfmendError, UsageError
from selfmend.core.events import Notice, OnEvent, Undone
from selfmend.core.job import Edit
from selfmend.core.text import some_of
from selfmend.core.tree import is_lone_task
from selfmend.core.verification import VERIFY
from selfmend.delivery import records, writes
from selfmend.delivery.applier import take_back
from selfmend.ledger import answers
from selfmend.ledger.leases import Leases
from selfmend.ledger.ledger import RunRecord
from selfmend.ledger.log import RunLog
from selfmend.runtime.branch import RunBranch
from selfmend.runtime.context import RunContext
from selfmend.tuning.undone import account_for_undo
from selfmend.workers.relay import Relay
from selfmend.workflow import questions, undone
from selfmend.workflow.agents import RAISED_ATTEMPTS
from selfmend.workflow.records import Recorded

STOP_SECONDS = 30


class Written(NamedTuple):
    """What `apply` or `undo` did to the user's files."""

    run_id: str
    paths: Sequence[str]
    notes: tuple[str, ...]
    """What the user should know, or has yet to do."""


async def resume(
    directory: Path,
    reference: str,
    task: str | None,
    given: Mapping[str, Any],
    watcher: Watcher,
    *,
    answered: str = "",
    here: bool = False,
    start: str | None = None,
    fork: bool = False,
    detached: bool = False,
) -> Result:
    """With `here`, the run takes the branch that is checked out now for its own.

    `answered` is an answer that was just stored, without any secret that it holds.
    `start` names a node to go back to, and with `fork` a new run does that.
    `detached` says that a server started this process, for this run alone.
    """
    with open_home(directory) as home:
        log = _log(home, reference, task, given, answered)
        with home.ledger.own(log.id), caller.restored(log, given, detached=detached):
            record = log.record()
            start = rewinds.starting_node(log, start, fork=fork)
            if record.kind == BENCH:
                from selfmend.api import benches

                return await benches.resume(home, log, given, watcher)
            if record.kind == "plan" and record.status in FINISHED and task is None:
                return result_of(home, log)  # The user may have edited or removed its file since.
            over = record.status in FINISHED and is_lone_task(record.kind) and task is None
            if over and not any(map(given.get, ("apply", "branch", "commit"))):
                return result_of(home, log)
            branch = RunBranch(log)
            try:
                if not here:
                    branch.require()  # Before a plan is read from another branch's files.
            except Halt as halt:
                said = halt.ending.recommendation
                return replace(result_of(home, log), status="human_needed", recommendation=said)
            if over:
                await _deliver_again(home, log, given, watcher.on_event, here=here)
                return result_of(home, log)
            given = {**given, **_followed(home, log, given, watcher.on_event)}
            launch = _relaunch(record, task, given)
            if given.get("apply") and launch.settings.branch:
                raise UsageError(f"--branch writes no files. `selfmend apply {log.id}` does.")
            secrets.require_whole(home.ledger.codec, launch.pinned)
            with rewinds.forked(home, log) if fork else nullcontext(log) as log:
                await _prepare(home, log, launch, given, watcher.on_event, here=here)
                if start is not None:
                    with _context(home, log, watcher.on_event) as run:
                        await rewinds.go_back(run, start)
                    launch = _relaunch(log.record(), task, given)  # It is no longer finished.
                return await restart(home, log, launch, watcher)


async def _prepare(
    home: Home,
    log: RunLog,
    launch: Launch,
    given: Mapping[str, Any],
    on_event: OnEvent | None,
    *,
    here: bool,
) -> None:
    """Record what this resume changes about the run."""
    note_configured(log)
    if given.get("max_attempts"):
        log.journal.put(RAISED_ATTEMPTS, launch.settings.max_attempts)
    if here:
        RunBranch(log).pin()
    if not is_lone_task(launch.kind):
        from selfmend.api.plans import renew_fingerprints

        await renew_fingerprints(home, log, on_event)


def _followed(
    home: Home, log: RunLog, given: Mapping[str, Any], on_event: OnEvent | None
) -> Mapping[str, Any]:
    """What the user has changed in the project's settings for this resume."""
    record = log.record()
    changed = {} if record.kind == VERIFY else changed_settings(log, given)
    if changed:
        secrets.gather(home, record.spec, changed)
    if changed and on_event:
        on_event(Notice(f"Your settings have a new {' and '.join(changed)}."))
    return changed


async def _deliver_again(
    home: Home, log: RunLog, given: Mapping[str, Any], on_event: OnEvent | None, *, here: bool
) -> None:
    """Deliver the pass of a finished task in the way that `given` asks for, and in no other."""
    wanted = {"branch": given.get("branch"), "commit": bool(given.get("commit"))}
    with _context(home, log, on_event, wanted) as run:
        await committing.require_possible(run)
        if here:
            run.branch.pin()
        if given.get("apply") or given.get("commit"):
            failures = failures_of(log)
            await _write(run, [one for one in edits_of(log) if one not in failures])
        await committing.commit(home, run)


async def answer(
    directory: Path,
    reference: str,
    node: str,
    text: str,
    given: Mapping[str, Any],
    watcher: Watcher,
) -> Result:
    """Give a live run's owner the answer, or else go on with the run here."""
    run_id, taken = await leave_answer(directory, reference, node, text, given)
    if taken:
        return show(directory, run_id)
    return await resume(directory, run_id, None, given, watcher, answered=text)


async def leave_answer(
    directory: Path, reference: str, node: str, text: str, given: Mapping[str, Any]
) -> tuple[str, bool]:
    """The run's id, and whether a live owner took the answer. If none did, `resume` will."""
    with open_home(directory) as home:
        log = _log(home, reference, given)
        path = questions.addressee(log.record(), Recorded.of(log.journal), node, text)
        launch = _relaunch(log.record(), None, given)  # What would stop the run is said first.
        if log.record().status != "running":
            secrets.require_whole(home.ledger.codec, launch.pinned)
        answers.add(log, path, text)
        while log.record().status == "running":
            if not answers.any_untaken(log := home.log(log.id)):
                return log.id, True
            await asyncio.sleep(0.1)
        return log.id, not answers.any_untaken(home.log(log.id))


async def stop(directory: Path, reference: str) -> Result:
    """Ask the run's owner to stop, and wait until it has."""
    with open_home(directory) as home:
        log = home.log(reference)
        deadline = time.monotonic() + STOP_SECONDS
        if log.record().status == "crashed":
            Leases(home.ledger, log.id).revoke()  # Its workers may be going on.
        while log.record().status == "running":
            if time.monotonic() > deadline:
                raise SelfmendError(
                    f"Run {log.id} was asked to stop, and has not within {STOP_SECONDS} seconds. "
                    "It is safe to kill its process; `selfmend resume` goes on from there."
                )
            home.ledger.update(log.id, stop_requested=True)
            await asyncio.sleep(0.1)
        return result_of(home, log)


async def apply(
    directory: Path,
    reference: str,
    on_event: OnEvent,
    *,
    force: bool = False,
    attempt: int | None = None,
    node: str | None = None,
) -> Written:
    """Write what passed, on whichever branch the user has chosen. `force` adds what failed."""
    async with _reopened(directory, reference, on_event) as (home, run):
        edits, failures = edits_of(run.log), failures_of(run.log)
        if attempt is not None:
            edits, failures = _chosen(run.log, attempt, node)
        if not edits:
            raise SelfmendError(f"Run {run.id} has no change to apply.")
        notes = [*filter(None, [run.branch.moved()]), *failures.values()]
        wanted = [edit for edit in edits if force or edit not in failures]
        written = _written(home, run, await _write(run, wanted), notes)
        if len(wanted) < len(edits):
            raise SelfmendError(_refusal(written, failures.values(), attempt, node))
        if run.settings.commit and attempt is None and run.log.record().status in FINISHED:
            known = records.commits_of(run.log)
            await committing.commit(home, run)
            for made in (one for one in records.commits_of(run.log) if one not in known):
                said = f"It is committed as {made.id[:12]}."
                written = written._replace(notes=(said, *made.notes, *written.notes))
        return written


def _chosen(log: RunLog, number: int, node: str | None) -> tuple[list[Edit], dict[Edit, str]]:
    """One attempt's edit, and what fails in it."""
    edit = edit_of_attempt(log, attempt := attempt_numbered(log, number, node))
    for other in (write.edit for write in writes.in_effect(log)):
        if other and other != edit and (other.node, other.round) == (edit.node, edit.round):
            raise SelfmendError(
                f"Attempt {attempt_of(log, other).iteration} is applied. "
                f"Take it back first, with `selfmend undo {log.id}`."
            )
    return [edit], {} if attempt.accepted else {edit: log.ledger.codec.text(failure_of(attempt))}


async def undo(directory: Path, reference: str, node: str | None = None) -> Written:
    """With `node`, only its edits are taken back, or those of the agents within it."""
    async with _reopened(directory, reference) as (home, run):
        nodes = None if node is None else nodes_under(run.log, node)
        paths = await take_back(run.project, run.log, run.branch.moved(), nodes)
        if paths:
            run.events.commit([Undone(tuple(paths))])
        account_for_undo(run, run.log.record().status)
        written = _written(home, run, paths)
        said = []
        if nodes is None or (paths and not writes.in_effect(run.log)):
            said = await committing.take_back(run)
        elif paths and records.commits_of(run.log):
            said = ["The run's commit stays. The reversal is in your files, for you to commit."]
        if paths and not is_lone_task(run.log.record().kind) and undone.tasks(run.log):
            said.append(f"`selfmend resume {run.id}` does that work again.")
        return written._replace(notes=(*said, *written.notes))


async def _write(run: RunContext, edits: Sequence[Edit]) -> Sequence[str]:
    if paths := await apply_all(run, edits) if edits else ():
        run.branch.pin_applied()
    account_for_undo(run, run.log.record().status)
    return list(dict.fromkeys(paths))


def _written(
    home: Home, run: RunContext, paths: Sequence[str], notes: Sequence[str] = ()
) -> Written:
    if not paths:
        return Written(run.id, paths, ())
    return Written(run.id, paths, (*notes, *install_notes(home, run.log, diff_of(home, run.log))))


def _refusal(
    written: Written, failures: Iterable[str], attempt: int | None, node: str | None
) -> str:
    done = "Nothing was written."
    if written.paths:
        done = f"Only what passed was written: {some_of(written.paths, 10)}."
    which = (f" --attempt {attempt}" if attempt else "") + (
        f" --node {quote(node)}" if node else ""
    )
    advice = f"`selfmend apply {written.run_id}{which} --force` writes what failed all the same."
    return "\n".join(dict.fromkeys([*failures, *written.notes, f"{done} {advice}"]))


def _log(home: Home, reference: str, *given: object) -> RunLog:
    """The run's log, which reads back with every secret that can be had again."""
    log = home.log(reference)
    secrets.gather(home, log.record().spec, *given)
    return log


def _relaunch(record: RunRecord, task: str | None, given: Mapping[str, Any]) -> Launch:
    settings = amend_settings(record.spec, given)
    if flag := {"prompts": "--prompt-for", "lessons": "--lessons"}.get(record.kind):
        raise UsageError(f"This run cannot be resumed. Run `selfmend improve {flag}` again.")
    if record.kind == VERIFY:
        return verification.relaunch(record.spec, settings)
    if is_lone_task(record.kind):
        return tasks.relaunch(record.spec, settings, task)
    from selfmend.api import planning, plans  # These bring the supervisor, which `fix` lacks.

    if record.kind == planning.KIND:
        return planning.relaunch(record.spec, settings, task)
    return plans.relaunch(record, settings, task)


@asynccontextmanager
async def _reopened(
    directory: Path, reference: str, on_event: OnEvent | None = None
) -> AsyncIterator[tuple[Home, RunContext]]:
    with open_home(directory) as home:
        log = _log(home, reference)
        with home.ledger.own(log.id), _context(home, log, on_event) as run:
            yield home, run


@contextmanager
def _context(
    home: Home, log: RunLog, on_event: OnEvent | None, delivery: Mapping[str, Any] | None = None
) -> Iterator[RunContext]:
    """For work on a run that has ended. The caller owns it."""
    if log.record().kind == VERIFY:
        raise UsageError(
            f"Run {log.id} only judged a change that was in your files already, "
            "so it has nothing to apply or undo. `selfmend runs` lists the other runs."
        )
    settings = amend_settings(log.record().spec, {}).model_copy(update=delivery)
    run = RunContext(log, settings, home.redactor, lambda: home.project, on_event=on_event)
    Relay(run).end_all()
    yield run
    run.journal.commit()
