"""Copies snapshots between machines, as git objects in the ledger. Only missing ones are sent.

A folder is stored after all that it holds, so a store that has a folder has its contents too.
"""

import hashlib
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from selfmend.core.errors import SelfmendError
from selfmend.ledger import objects
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.log import RunLog
from selfmend.refinement.drafts import Draft
from selfmend.refinement.tests_first import with_its_tests
from selfmend.runtime.rounds import Round, latest_round
from selfmend.workspace.disk import write_whole
from selfmend.workspace.store import EMPTY, Store

BATCH_OBJECTS = 2_000
BATCH_BYTES = 4 * 2**20
"""Even on a slow line, a batch must not look like a ledger that has fallen silent."""
_ENTRY = re.compile(rb"(\d+) [^\0]*\0(.{20})", re.DOTALL)
_FOLDER = b"40000"


class SendingStore(Store):
    """A worker's store. It sends each kept snapshot to the ledger before a record names it."""

    def __init__(self, path: Path, ledger: Ledger) -> None:
        super().__init__(path)
        self._ledger = ledger

    def keep(self, owner: str, snapshot: str) -> None:
        send(self, self._ledger, [snapshot])


def of_node(log: RunLog, node: str, *rounds: Round) -> set[str]:
    """All the snapshots that work on the node could refer to."""
    rounds += tuple(filter(None, [latest_round(log, node)]))
    drafts = log.journal.under(f"draft:{node}:", Draft)
    found = [
        *(name for one in rounds for name in (one.project, one.origin, one.start, one.unsaved)),
        *(name for one in drafts for name in (one.before, one.snapshot)),
        *(one.snapshot for part in with_its_tests(node) for one in log.attempts.of(part)),
    ]
    return {name for name in found if name}


def send(store: Store, ledger: Ledger, snapshots: Iterable[str]) -> None:
    def lacking(names: Collection[str]) -> set[str]:
        return set(names) - _sizes(ledger, names).keys()

    def read(names: Collection[str]) -> dict[str, bytes]:
        return {name: store.object_path(name).read_bytes() for name in names}

    for layer in _layers(filter(store.holds, snapshots), lacking, read):
        for batch in _batches({name: store.object_path(name).stat().st_size for name in layer}):
            objects.add(ledger, read(batch))


def fetch(store: Store, ledger: Ledger, snapshots: Iterable[str]) -> None:
    def lacking(names: Collection[str]) -> set[str]:
        return {name for name in names if not store.holds(name)}

    def read(names: Collection[str]) -> dict[str, bytes]:
        found = objects.get(ledger, names)
        return {name: _verified(ledger, name, found.get(name, b"")) for name in names}

    for layer in _layers(snapshots, lacking, read):
        for batch in _batches(dict.fromkeys(layer, 0) | _sizes(ledger, layer)):
            for name, content in read(batch).items():
                store.object_path(name).parent.mkdir(exist_ok=True)
                write_whole(store.object_path(name), content)


def _layers(
    snapshots: Iterable[str],
    lacking: Callable[[Collection[str]], set[str]],
    read: Callable[[Collection[str]], Mapping[str, bytes]],
) -> list[set[str]]:
    """The objects to copy, in order: the files, then the folders from the deepest up."""
    files: set[str] = set()
    levels, folders = [], set(snapshots)
    while folders := lacking(folders - {EMPTY}):
        levels.append(folders)
        trees = (
            tree for batch in _batches(dict.fromkeys(folders, 0)) for tree in read(batch).values()
        )
        bodies = (zlib.decompress(tree).partition(b"\0")[2] for tree in trees)
        entries = [entry for body in bodies for entry in _ENTRY.findall(body)]
        files |= {name.hex() for mode, name in entries if mode != _FOLDER}
        folders = {name.hex() for mode, name in entries if mode == _FOLDER}
    return [lacking(files), *reversed(levels)]


def _sizes(ledger: Ledger, names: Collection[str]) -> dict[str, int]:
    batches = _batches(dict.fromkeys(names, 0))
    return {name: size for batch in batches for name, size in objects.sizes(ledger, batch).items()}


def _batches(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    batch: list[str] = []
    total = 0
    for name, size in sizes.items():
        if batch and (len(batch) == BATCH_OBJECTS or total + size > BATCH_BYTES):
            yield batch
            batch, total = [], 0
        batch.append(name)
        total += size
    if batch:
        yield batch


def _verified(ledger: Ledger, name: str, content: bytes) -> bytes:
    try:
        if hashlib.sha1(zlib.decompress(content), usedforsecurity=False).hexdigest() == name:
            return content
    except zlib.error:
        pass
    raise SelfmendError(
        f"Part of a snapshot ({name}) is missing or damaged in the ledger at {ledger.place}. "
        "Restore the ledger from a backup, then resume the run."
    )
