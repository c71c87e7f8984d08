"""Applying and undoing recorded moves, around what the user does meanwhile."""

import errno
import os
import subprocess
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.api.home import open_home
from selfmend.core.errors import ConflictError, UsageError
from selfmend.core.job import Edit
from selfmend.delivery import writes
from selfmend.delivery.applier import Applier, take_back
from selfmend.ledger.log import RunLog
from selfmend.workspace.project import Project
from selfmend.workspace.reverts import merge_text
from tests.support.files import write_files
from tests.support.repositories import contents


class Desk:
    """A project and one run, whose edits are shell commands."""

    def __init__(self, home, run_id):
        self.root, self.project, self._home, self._id = home.root, home.project, home, run_id

    @property
    def run(self):
        """Read afresh, as each command does."""
        log = RunLog(self._home.ledger, self._id)
        events = SimpleNamespace(emit=lambda _: None)
        return SimpleNamespace(id=log.id, log=log, project=self.project, events=events)

    def sh(self, script):
        lines = 'put() { f=$1; shift; mkdir -p $(dirname $f); printf "%s\\n" "$@" > $f; }'
        subprocess.run(["sh", "-ec", f"umask 022; {lines}; {script}"], cwd=self.root, check=True)

    def edit(self, script):
        origin = self.project.snapshot()
        self.sh("cp -a . ../saved; " + script)
        snapshot = self.project.snapshot()
        self.sh("find . -mindepth 1 -delete; cp -a ../saved/. .; rm -r ../saved")
        return Edit(script, 1, origin, origin, snapshot, ())

    async def apply(self, edit):
        await Applier(self.run).deliver(self.edit(edit) if isinstance(edit, str) else edit)

    async def undo(self):
        await take_back(self.run.project, self.run.log)

    def modes(self):
        found = {str(path.relative_to(self.root)): path.lstat() for path in self.root.rglob("*")}
        return {name: status.st_mode & 0o7777 for name, status in found.items()}

    def state(self):
        return contents(self.root), self.modes()


@pytest.fixture
def desk(tmp_path):
    (tmp_path / "project").mkdir()
    umask = os.umask(0o022)
    with open_home(tmp_path / "project") as home, home.ledger.create("fix", "", {}) as run_id:
        yield Desk(home, run_id)
    os.umask(umask)


IGNORE = "put .gitignore"
NO_CONFLICT = {
    # The run's edits, what the user does next, and what makes the result from the start.
    "next line": (["put f a B c d"], "put f a B mine d", "put f a b mine d"),
    "line inserted beside": (["put f a B c d"], "put f a B mine c d", "put f a b mine c d"),
    "half reverted": (["put f a B C d"], "put f a b C d", ":"),
    "half of an insertion removed": (["put f a x y z b c d"], "put f a x z b c d", ":"),
    "insertion moved": (["put f a x y b c d"], "put f a b c d x y", ":"),
    "insertion copied": (["put f a x b c d"], "put f a x b c x d", "put f a b c x d"),
    "half of a deletion restored": (["put f a d"], "put f a b d", ":"),
    "reverted and extended": (["put f a B c d"], "put f a b mine c d", "put f a b mine c d"),
    "line endings": (["put f a B c d"], r"sed -i 's/$/\r/' f", r"sed -i 's/$/\r/' f"),
    "two moves reverted": (["put f a B c d", "put f a C c d"], "put f a b c d", ":"),
    "one of two moves reverted": (["put f a B c d", "put f a C c d"], "put f a B c d", ":"),
    "added, edited, removed": (["put n 1", "put n 2"], "rm n", ":"),
    "added, then ignored": (["put n 1"], f"{IGNORE} n", f"{IGNORE} n"),
    "added, then committed": (["put n 1"], "git init -q; git add -A", "git init -q"),
    "edited, then ignored": (["put f a B c d"], f"{IGNORE} f", f"{IGNORE} f"),
    "ignored and edited": (
        ["put f A b c d"],
        f"{IGNORE} f; put f A b c D; chmod +x f",
        f"{IGNORE} f; put f a b c D; chmod +x f",
    ),
    "untouched, then ignored": (["put n 1"], f"{IGNORE} f", f"{IGNORE} f"),
    "ignored and deleted": (["put n 1"], f"{IGNORE} f; rm f", f"{IGNORE} f; rm f"),
    "added, then executable": (["put n 1"], "chmod +x n", ":"),
    "edited, then private": (["put f A"], "chmod 600 f", "chmod 600 f"),
    "made executable, then deleted": (["chmod +x f"], "rm f", "rm f"),
    "caches": (["put p/m.py 1"], "put p/__pycache__/old.pyc 1; put p/.DS_Store 1", ":"),
    "the user's file in its folder": (["put p/m.py 1"], "put p/mine 1", "put p/mine 1"),
    "file for folder": (["rm f; put f/m.py 1"], "put f/.pytest_cache/v/x 1", ":"),
    "folder for file": (["rm -r dir; put dir 1"], ":", ":"),
    "empty folder": (["put empty/n 1"], ":", ":"),
}
START = "put f a b c d; put dir/x 1; mkdir empty"


@pytest.mark.parametrize(("edits", "later", "left"), NO_CONFLICT.values(), ids=NO_CONFLICT)
async def test_undo_works_around_what_the_user_did(desk, edits, later, left):
    def outside_git():
        return contents(desk.root), {k: v for k, v in desk.modes().items() if ".git/" not in k}

    desk.sh(f"{START}; {left}")
    expected = outside_git()
    desk.sh(f"find . -mindepth 1 -delete; {START}")
    for edit in edits:
        await desk.apply(edit)
    desk.sh(later)
    await desk.undo()
    assert outside_git() == expected


@pytest.mark.parametrize(
    "steps",
    [
        ["put f a B c d", "put f a mine c d"],
        ["put f a x b c d", "put f a mine b c d"],
        ["put f a x y b c d", "put f a x mine y b c d"],
        ["put n 1", "put n mine"],
        ["put n 1", f"{IGNORE} n; put n mine"],
        ["rm f", f"{IGNORE} f; put f mine"],
        ["rm f; put f/x 1", "put f/mine 1"],
        ["rm f; put f/x 1", f"{IGNORE} mine; put f/mine 1"],
        ["put f a B c d", "put f a mine c d", "put f a C c d", "put f a B c d"],
    ],
)
async def test_a_true_conflict_writes_nothing(desk, steps):
    desk.sh(START)
    for edit, later in zip(steps[::2], steps[1::2], strict=True):
        await desk.apply(f"{edit}; echo 1 >> dir/x")
        desk.sh(later)
    expected = desk.state()
    with pytest.raises(ConflictError):
        await desk.undo()
    assert desk.state() == expected
    assert writes.in_effect(desk.run.log)


PRIVATE = (
    "put key one two three; put run 0; put vault/in/k 1; put vault/j 2; put open 3; "
    "put '\udcff' 4; "
    "chmod 600 key '\udcff'; chmod 744 run; chmod 700 vault; chmod 750 vault/in; chmod 664 open"
)


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ("mv key k2; put n 9", {"k2": 0o600, "n": 0o644}),
        ("mv key k2; echo four >> k2; put n 9", {"k2": 0o600, "n": 0o644}),
        ("rm key; put k2 rotated", {"k2": 0o600}),
        ("mv key open", {"open": 0o600}),
        ("mv key k2; put key fresh", {"k2": 0o600, "key": 0o600}),
        ("mv open o2", {"o2": 0o664}),
        ("mv vault safe", {"safe": 0o700, "safe/in": 0o750, "safe/j": 0o644}),
        ("mv vault/j j", {"j": 0o600}),
        ("rm -r vault key '\udcff'", {}),
        ("chmod -x run; chmod +x key", {"run": 0o644, "key": 0o700}),
    ],
)
async def test_what_is_private_stays_so_and_undo_restores_exact_modes(desk, edit, expected):
    desk.sh(PRIVATE)
    start, change = desk.state(), desk.edit(edit)
    for _ in range(2):
        await desk.apply(change)
        assert {name: desk.modes()[name] for name in expected} == expected
        await desk.undo()
        assert desk.state() == start


async def test_what_the_user_made_private_stays_so_through_undo_and_apply(desk):
    desk.sh("put old 1")
    change = desk.edit("mv old renamed; put added 2")
    await desk.apply(change)
    desk.sh("chmod 600 renamed added")
    await desk.undo()
    assert desk.modes() == {"old": 0o600}
    await desk.apply(change)
    assert desk.modes() == {"renamed": 0o600, "added": 0o600}


async def test_a_move_that_fails_leaves_no_record(desk, monkeypatch):
    desk.sh("put a 0; put m 0; put z 0")
    start, change, replace = desk.state(), desk.edit("put a 1; put m 1; put z 1"), os.replace

    def busy(source, target):
        if target == desk.root / "m":
            raise OSError(errno.EBUSY, "Device or resource busy")
        replace(source, target)

    monkeypatch.setattr(os, "replace", busy)
    with pytest.raises(UsageError, match=r"busy \(.*/m\)"):
        await desk.apply(change)
    assert (desk.state(), writes.recorded(desk.run.log)) == (start, [])


async def test_a_killed_apply_that_cannot_be_finished_is_undone(desk, monkeypatch):
    desk.sh("put a 0; put z a b c")
    change = desk.edit("put a 1; put z A b c")

    def killed(*_):
        write_files(desk.root, {"a": "1\n"})
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(Project, "move", killed)
        with pytest.raises(SystemExit):
            await desk.apply(change)
    desk.sh("put z a b mine")
    await desk.undo()
    assert contents(desk.root) == {"a": b"0\n", "z": b"a\nb\nmine\n"}


FATES = st.sampled_from(["kept", "changed", "deleted", "followed"])


@given(st.lists(st.tuples(FATES, st.booleans()), max_size=8))
def test_the_edits_of_two_sides_to_different_lines_all_survive(fates):
    def text(*sides):
        made = {"kept": "{0}\n", "changed": "new {0}\n", "deleted": "", "followed": "{0}\n+{0}\n"}
        lines = (made[fate if side in sides else "kept"] for fate, side in fates)
        return "".join(line.format(number) for number, line in enumerate(lines)).encode()

    merged = merge_text(text(), text(True), text(False))
    if merged is None:  # Only an insertion has no certain place among its neighbours.
        assert "followed" in dict(fates)
    else:
        assert sorted(merged.splitlines()) == sorted(text(True, False).splitlines())
        assert merged == text(True, False) or "followed" in dict(fates)


async def test_an_edited_file_keeps_its_extended_attributes(desk):
    desk.sh("put a 1")
    edit = desk.edit("put a 2")
    try:
        os.setxattr(desk.root / "a", "user.origin", b"mine")
    except (AttributeError, OSError):
        pytest.skip("this file system has no extended attributes")

    await desk.apply(edit)
    await desk.undo()

    assert os.getxattr(desk.root / "a", "user.origin") == b"mine"
