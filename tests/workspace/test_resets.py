"""A copy that is used again ends up as one that is made from nothing."""

import os
import random

import pytest

from selfmend.code.sources import ProjectFiles
from selfmend.code.suspects import definers_of
from selfmend.workspace.copies import lease
from tests.support.copies import as_agent, candidate_in, copy_of
from tests.support.files import write_files
from tests.support.repositories import contents, git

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
async def test_random_deeds_are_all_seen_and_undone(project, root, unconfined, overlays, seed):
    dice = random.Random(seed)
    write_files(root, FILES | CARRIED)
    snapshots = [start := project.snapshot()]
    async with copy_of(project, unconfined, start, agent=True) as reused:
        for deed in dice.sample(DEEDS[seed::2], len(DEEDS[seed::2])):
            async with copy_of(project, unconfined, start, agent=True, fresh=True) as fresh:
                assert await layout(reused) == await layout(fresh), deed
                for copy in (reused, fresh):
                    await as_agent(copy, f"({deed}) 2>/dev/null; true")
                snapshots.append(await candidate_in(fresh))
            assert await candidate_in(reused) == snapshots[-1], deed
            start = dice.choice([snapshots[0], *snapshots[-2:]])
            await reused.reset_for_agent(start, start)
        git(reused.path, "fsck", "--strict")
        assert git(reused.path, "write-tree").strip() == start
    git(project.store.path, "fsck", "--strict")


async def layout(copy):
    """Each path's kind, permissions and content, as a command sees them."""
    listing = r"find . -name .git -prune -o -printf '%p %M\n' -type f -exec cksum {} +"
    return sorted((await as_agent(copy, listing)).splitlines())


async def test_a_write_through_a_hard_link_from_outside_is_undone(
    project, root, tmp_path, unconfined
):
    write_files(root, FILES)
    base = project.snapshot()
    async with copy_of(project, unconfined, base) as copy:
        os.link(copy.path / "x/y/z", tmp_path / "outside")
        (tmp_path / "outside").write_text("9")
    async with copy_of(project, unconfined, base) as copy:
        assert contents(copy.path) == contents(root)


async def test_a_prompts_sources_follow_the_copy(project, root, unconfined):
    write_files(root, {"a/one.py": "def old(): ...", "b/two.py": "def old(): ..."})
    base = project.snapshot()
    edits = {"a/one.py": b"def new(): ...", "b/two.py": None, "c/two.py": b"def old(): ..."}
    seen = []
    async with lease(project, unconfined) as copy:
        for snapshot in (base, project.store.write(base, edits)):
            await copy.reset(snapshot)
            sources = ProjectFiles(copy.path)
            definers = definers_of(sources, {b"old"})[b"old"]
            seen += [(definers, sources.ending_with("two.py"), sources.units("a/one.py")[0].name)]
    assert seen == [
        (["a/one.py", "b/two.py"], ["b/two.py"], "old"),
        (["c/two.py"], ["c/two.py"], "new"),
    ]
