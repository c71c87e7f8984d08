"""Reviews changes to small projects, in a real store."""

import textwrap
from contextlib import asynccontextmanager
from dataclasses import replace

from selfmend.checks.review import reviewer
from selfmend.checks.review.change import Change
from selfmend.checks.review.runs import Runs
from selfmend.core.check import Verdict
from selfmend.workspace.store import EMPTY, Store
from tests.support.checking import Trial

PYTEST = "python -m pytest -q -p no:cacheprovider"


def change_of(folder, files, edits, command=PYTEST, complaint="", **options):
    def encoded(texts):
        return {path: text and textwrap.dedent(text).encode() for path, text in texts.items()}

    store = Store(folder / "store")
    base = store.write(EMPTY, encoded(files))
    snapshot = store.write(base, encoded(edits))
    verdicts = Verdict(0.0, complaint), Verdict(1.0, passed=True)
    return Change(store, base, snapshot, [command], *verdicts, **options)


def read(folder, files, edits, **options):
    """The kind and severity of each finding that needs no run."""
    return {
        (one.kind, one.severity)
        for one in reviewer.read(change_of(folder, files, edits, **options))
    }


class Reviewed:
    """A change with real verdicts, whose review runs real tests."""

    def __init__(self, folder, files, edits, command=PYTEST):
        self.change, self.trial = change_of(folder, files, edits, command), Trial(folder, command)
        self.copies = 0

    @asynccontextmanager
    async def copy_of(self, snapshot):
        store = self.change.store
        for path in {*self.change.paths, *self.change.old_paths}:
            file, content = self.trial.folder.path / path, store.read(snapshot, path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink(missing_ok=True) if content is None else file.write_bytes(content)
        self.copies += 1
        yield self.trial.folder

    async def findings(self, check_seconds=100):
        verdicts = []
        for snapshot in (self.change.base, self.change.snapshot):
            async with self.copy_of(snapshot):
                verdicts.append(await self.trial({}))
        assert verdicts[1].passed, verdicts[1].feedback
        self.copies, self.runs = 0, Runs(self.copy_of, check_seconds)
        change = replace(self.change, baseline=verdicts[0], verdict=verdicts[1])
        return await reviewer.review(change, self.runs)
