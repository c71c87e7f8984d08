"""`resume --from` and `--fork`: go back to a node, in the run itself or in a copy of it."""

from collections.abc import Iterator
from contextlib import contextmanager

from selfmend.api.attempts import node_named
from selfmend.api.home import Home
from selfmend.core.ending import Ending
from selfmend.core.errors import SelfmendError, UsageError
from selfmend.core.events import Notice, Undone
from selfmend.core.text import some_of
from selfmend.core.tree import in_order, is_lone_task
from selfmend.delivery import records, writes
from selfmend.delivery.applier import take_back
from selfmend.ledger import copies
from selfmend.ledger.log import RunLog
from selfmend.refinement import unapplied
from selfmend.runtime.context import RunContext
from selfmend.runtime.rounds import latest_rounds
from selfmend.workflow.records import Recorded

MAX_NAMED = 10
_FORKING = "forking from"
"""In a fork's spec until it is whole. Resumed before that, it would repeat every effect."""
_GOING_BACK = "going back to"
"""In a run's spec from before its edits are taken back, so that a resume finishes the rewind."""


def starting_node(log: RunLog, name: str | None, *, fork: bool) -> str | None:
    """The path of the node that a resume is to go back to, if one is named."""
    record = log.record()
    if first := record.spec.get(_FORKING):
        raise UsageError(
            f"Run {log.id} was cut off while it was being made. "
            f"Fork again, with `selfmend resume {first} --from NODE --fork`."
        )
    if cut_off := record.spec.get(_GOING_BACK):
        if fork or (name is not None and node_named(log, name) != cut_off):
            raise UsageError(f"Run {log.id} was cut off. {_on_its_way(log.id, cut_off)}")
        return str(cut_off)
    if name is None:
        if fork:
            raise UsageError("--fork needs --from NODE, the node at which the new run starts.")
        return None
    if (kind := record.kind) not in ("run", "build"):
        advice = f" `selfmend undo {log.id}` takes its edits back." if is_lone_task(kind) else ""
        raise UsageError(f"--from is for plans and task lists, and this is a `{kind}`.{advice}")
    path, recorded = node_named(log, name), Recorded.of(log.journal)
    if not (recorded[path].fingerprint or recorded[path].over):
        raise UsageError(f"{path} has not begun. `selfmend resume {log.id}` goes on to it.")
    return path


@contextmanager
def forked(home: Home, log: RunLog) -> Iterator[RunLog]:
    """A new run with all that this one has done, owned for the length of the block."""
    if records.commits_of(log) or records.commits_of(log, "begun"):
        raise UsageError(
            f"Run {log.id} has made a commit, which a fork would share. Leave out --fork."
        )
    record = log.record()
    with home.ledger.create(record.kind, record.title, {**record.spec, _FORKING: log.id}) as run_id:
        writes.note_fork(log, run_id)
        copies.copy_progress(log, run_id)
        home.project.store.share(log.id, run_id)
        fork = RunLog(home.ledger, run_id)
        fork.journal.put("mark", None)  # The supervisor counts from there, and no spend is copied.
        try:
            yield fork
        except SelfmendError:
            if _FORKING in fork.record().spec:  # It failed before it could start.
                home.ledger.delete(run_id)
                home.project.store.release(run_id)
            raise


def _on_its_way(run_id: str, start: str) -> str:
    return f"It was going back to {start}. `selfmend resume {run_id}` goes on."


async def go_back(run: RunContext, start: str) -> None:
    """If the edits cannot be taken back, nothing changes."""
    from selfmend.api.plans import Source  # These bring the engine, which `undo` has no use for.
    from selfmend.workflow import edits, rewinds, tasklists

    log, record, recorded = run.log, run.log.record(), Recorded.of(run.journal)
    needs = None
    if record.kind == "build":
        source = Source.stored(record).as_it_is_now()
        needs = tasklists.read(source.file, source.text).needs
    paths = rewinds.from_node(recorded, start, needs)
    rounds = [one for one in latest_rounds(log) if one.node in paths]
    spec = {key: value for key, value in record.spec.items() if key not in (_FORKING, _GOING_BACK)}
    # First, so that no kill leaves a run that is a success and has nodes to run.
    ending, intent = Ending("interrupted", _on_its_way(run.id, start)), {_GOING_BACK: start}
    log.ledger.update(run.id, status=ending.status, ending=ending, spec=spec | intent)
    try:
        changed = await take_back(run.project, log, None, paths) if rounds else ()
    except SelfmendError:
        log.ledger.update(run.id, status=record.status, ending=record.ending, spec=record.spec)
        raise
    writes.give_up(log, {(one.node, n) for one in rounds for n in range(1, one.number + 1)})
    unapplied.drop(run, paths)
    rewinds.rewind(run, start, paths)
    log.ledger.update(run.id, spec=spec)
    nodes = (node for _, node in in_order(recorded.reports()) if node.path in paths)
    work = [node.path for node in nodes if node.kind in edits.WORK and node.status != "orphaned"]
    listed = f" To run again: {some_of(work, MAX_NAMED)}." if work else ""
    again = Notice(f"Going back to {start}.{listed}")
    run.events.commit([again, Undone(tuple(changed))] if changed else [again])
