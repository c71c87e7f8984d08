"""A copy that looks only where something happened ends up as one that looks everywhere."""

import os
import random
import sys
from pathlib import Path

import pytest

from selfmend.refinement.prompting.definitions import definers_of
from selfmend.refinement.prompting.sources import Sources
from selfmend.workspace import checkout, copies, watching
from selfmend.workspace.copies import lease
from selfmend.workspace.store import Change
from tests.support.copies import as_agent, copy_of
from tests.support.files import write_files
from tests.support.repositories import contents, git

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="inotify")
FILES = {".gitignore": "*.log", "a/b/f": "1", "a/b/c/g": "2", "a/h": "3", "a.b": "4", "x/y/z": "5"}
CARRIED = {"a/b/kept.log": "6", "node_modules/m/i.js": "7", "env/pyvenv.cfg": "", "env/l/p.py": ""}
DEEDS = [
    *("echo 8 >> a/b/f", "chmod +x a/b/c/g", "rm a/h", "touch a/b/new 'x/y/*'", "touch x/y/n.log"),
    *("mv a/b x/b", "mv x ../x; mkdir -p x/y; echo 9 > x/y/z", "rm -r a; echo 9 > a"),
    *("rm -r a/b; mkdir -p a/b/c; echo 9 > a/b/c/g", "mkdir -p n/e/w; touch n/e/w/f"),
    *("mv a t; mv x a; mv t x", "rm -r x/y; ln -s ../a/b x/y", 'ln -s "$PWD/a/h" x/link'),
    *("echo 9 > node_modules/m/i.js", "touch env/l/q.py", "rm a/b/kept.log", "rm .gitignore"),
    *("ln x/y/z a/z; echo 9 > a/z", "git init -q a/b; touch a/b/c/n", "git init -q n; touch n/f"),
    *("touch x/CACHEDIR.TAG x/y/n", "mkdir a/__pycache__; touch a/__pycache__/f", 'rm -rf "$PWD"'),
    'cd ..; mv "$PWD" ../old$$; mkdir -p "$OLDPWD"',
]


@pytest.mark.parametrize("seed", range(2))
async def test_random_deeds_are_all_seen_and_undone(project, root, unconfined, seed):
    dice = random.Random(seed)
    write_files(root, FILES | CARRIED)
    snapshots = [project.snapshot()]
    async with (
        copy_of(project, unconfined) as watched,
        copy_of(project, unconfined, fresh=True) as unwatched,
    ):
        for deed in dice.sample(DEEDS, len(DEEDS)):
            for copy in (watched, unwatched):
                await as_agent(copy, f"({deed}) 2>/dev/null; true")
            snapshots.append(await unwatched.snapshot())
            assert await watched.snapshot() == snapshots[-1], deed
            start = dice.choice([snapshots[0], *snapshots[-2:]])
            for copy in (watched, unwatched):
                await copy.reset(start)
            assert layout(watched) == layout(unwatched), deed
        git(watched.path, "fsck", "--strict")
        assert git(watched.path, "write-tree").strip() == start
    git(project.store.path, "fsck", "--strict")


def layout(copy):
    paths = [path for path in copy.path.rglob("*") if ".git" not in path.parts]
    return {
        path.relative_to(copy.path): (path.lstat().st_mode, is_plain(path) and path.read_bytes())
        for path in paths
    }


def is_plain(path):
    return path.is_file() and not path.is_symlink()


@pytest.fixture
def surveyed(monkeypatch):
    """The folders that resets and snapshots have looked into."""
    seen, survey = set(), checkout.survey

    def spy(root, files, folders, only):
        seen.update(only)
        return survey(root, files, folders, only)

    monkeypatch.setattr(checkout, "survey", spy)
    return seen


@on_linux
async def test_the_next_lease_looks_only_at_what_was_touched(project, root, unconfined, surveyed):
    write_files(root, FILES | CARRIED)
    base = project.snapshot()
    async with copy_of(project, unconfined, base) as copy:
        (copy.path / "x/y/z").write_text("9")
    surveyed.clear()
    async with copy_of(project, unconfined, base) as copy:
        assert contents(copy.path) == contents(root)
    assert surveyed == {"", "x", "x/y"}


@pytest.mark.parametrize("cause", ["a snapshot", "another holder"])
async def test_what_no_watch_can_see_is_still_undone(project, root, tmp_path, unconfined, cause):
    write_files(root, FILES)
    base = project.snapshot()
    async with copy_of(project, unconfined, base) as copy:
        os.link(copy.path / "x/y/z", tmp_path / "outside")
        (tmp_path / "outside").write_text("9")
    if cause == "a snapshot":
        project.snapshot()
    else:
        with pytest.MonkeyPatch.context() as other_process:
            other_process.setattr(copies, "_idle", {})
            async with lease(project, unconfined):
                pass
    async with copy_of(project, unconfined, base) as copy:
        assert contents(copy.path) == contents(root)


@on_linux
async def test_lost_events_hide_nothing(project, root, unconfined):
    write_files(root, FILES)
    async with copy_of(project, unconfined) as copy:
        for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
            os.utime(copy.path / ("a/h", "a.b")[number % 2])  # Equal neighbours would be merged.
        (copy.path / "x/y/z").write_text("9")
        changes = project.store.changes(project.snapshot(), await copy.snapshot())
    assert changes == [Change("x/y/z", "modified")]


@pytest.mark.parametrize("obstacle", ["no library", "too many folders"])
async def test_a_copy_that_cannot_be_watched_works_the_same(
    project, root, unconfined, monkeypatch, obstacle
):
    if obstacle == "no library":
        monkeypatch.setitem(sys.modules, "inotify_simple", None)
    else:
        monkeypatch.setattr(watching, "MAX_FOLDERS", 2)
    write_files(root, FILES)
    base = project.snapshot()
    async with copy_of(project, unconfined, base) as copy:
        (copy.path / "x/y/z").write_text("9")
        assert project.store.read(await copy.snapshot(), "x/y/z") == b"9"
        await copy.reset(base)
        assert contents(copy.path) == contents(root)


async def test_a_prompts_sources_follow_the_copy(project, root, unconfined):
    write_files(root, {"a/one.py": "def old(): ...", "b/two.py": "def old(): ..."})
    base = project.snapshot()
    edits = {"a/one.py": b"def new(): ...", "b/two.py": None, "c/two.py": b"def old(): ..."}
    seen = []
    async with lease(project, unconfined) as copy:
        for snapshot in (base, project.store.write(base, edits)):
            await copy.reset(snapshot)
            sources = Sources(copy.path)
            definers = definers_of(sources, {b"old"})[b"old"]
            seen += [(definers, sources.ending_with("two.py"), sources.units("a/one.py")[0].name)]
    assert seen == [
        (["a/one.py", "b/two.py"], ["b/two.py"], "old"),
        (["c/two.py"], ["c/two.py"], "new"),
    ]
