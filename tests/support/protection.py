"""Reviews edits to small projects, in a real store."""

import textwrap

from selfmend.checks.integrity.protection import Protection
from selfmend.workspace.store import EMPTY, Store

CALC = "def add(a, b):\n    return a - b\n"
FIXED = "def add(a, b):\n    return a + b\n"
TESTS = """\
from calc import add

CASES = [(1, 2, 3)]


def test_add():
    for a, b, total in CASES:
        assert add(a, b) == total


class TestZero:
    def test_zero(self):
        assert add(0, 0) == 0
"""
PYTHON = {"calc.py": CALC, "tests/test_calc.py": TESTS, "tests/data/sums.csv": "1,2,3\n"}


class Guarded:
    def __init__(self, folder, files, command="pytest -q", links=None, **options):
        self.store = Store(folder / "store")
        self.base = self.link(self.write(EMPTY, files), links or {})
        self.protection = Protection(self.store, self.base, commands=[command], **options)

    def write(self, snapshot, files):
        encoded = {
            path: textwrap.dedent(content).encode() if isinstance(content, str) else content
            for path, content in files.items()
        }
        return self.store.write(snapshot, encoded)

    def link(self, snapshot, links):
        put = self.store.put
        entries = {path: ("120000", put(target.encode())) for path, target in links.items()}
        return self.store.edit(snapshot, entries)

    def review(self, files, links=None):
        return self.protection.review(self.link(self.write(self.base, files), links or {}))

    def refuses(self, files, links=None):
        """Whether the edit is a breach. What is restored must itself be no breach."""
        review = self.review(files, links)
        assert self.protection.review(review.restored).breaches == ()
        return bool(review.breaches)

    def restored(self, path, content):
        return self.store.read(self.review({path: content}).restored, path).decode()
