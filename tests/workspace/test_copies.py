import asyncio
import os
import shlex
from contextlib import AsyncExitStack

import pytest

from selfmend import Command, Task, refine
from selfmend.core.errors import CheckError, UsageError
from selfmend.core.events import Notice
from selfmend.workspace import carried, copies
from selfmend.workspace.copies import blank, lease, prune
from selfmend.workspace.store import EMPTY, FileChange
from selfmend.workspace.withheld import Hidden
from tests.support.copies import as_agent, as_check, candidate_in, copy_of
from tests.support.files import write_files
from tests.support.repositories import commit_all, contents, git

CARGO_CACHE = "mkdir -p target && touch target/CACHEDIR.TAG"
MADE = "made/a:{}\nmade/requirements-dev.txt:{}"


@pytest.mark.parametrize(
    "damage",
    [
        "echo 2 > a; echo 2 > new; echo 2 > x.log; mkdir -p empty/er; git add -f .",
        "echo 2 > version.log; echo new > .gitignore; echo 2 > new; echo 2 > ../beside",
        "rm -rf d a; mkdir a; echo 2 > d; mkfifo pipe",
        "chmod a-rwx d a",
        "touch d/new; chmod -R a-w .",
        'rm -rf "$PWD"',
    ],
)
async def test_a_reset_leaves_the_snapshot_and_the_projects_ignored_files(
    project, root, unconfined, overlays, damage
):
    write_files(root, {".gitignore": "*.log", "a": "1", "d/b": "1", "version.log": "1"})
    async with copy_of(project, unconfined, agent=True) as copy:
        await as_agent(copy, f"({damage}) || true")
        await copy.reset_for_agent(project.snapshot(), project.snapshot())
        listed = await as_agent(copy, "find .. -name .git -prune -o -type f -exec grep -H . {} +")
        assert sorted(listed.splitlines()) == sorted(
            f"../{root.name}/{name}:{data.decode()}" for name, data in contents(root).items()
        )
        assert await candidate_in(copy) == project.snapshot()
        assert await as_agent(copy, "git status --short") == ""


async def test_a_reset_never_writes_through_a_link_that_the_agent_left(project, root, unconfined):
    expected = contents(write_files(root, {"d/b": "1", "d/c": "1", "f": "1"}))
    base = project.snapshot()
    async with copy_of(project, unconfined) as copy:
        await as_agent(copy, f"rm -r d f; ln -s '{root}/d' d; ln '{root}/f' f")
        await copy.reset(project.store.write(base, {"d/b": b"2", "d/c": None, "f": b"2"}))
        assert contents(copy.path) == {"d/b": b"2", "f": b"2"}
    assert contents(root) == expected


async def test_the_candidate_holds_the_agents_edits_and_no_ignored_file(project, root, unconfined):
    commit_all(write_files(root, {".gitignore": "*.log", "a": "1", ".env.log": "key"}))
    write_files(root, {".git/info/exclude": "*.tmp"})
    (root / "empty").mkdir()
    async with copy_of(project, unconfined) as copy:
        await as_agent(copy, "rm a .gitignore; touch empty/new x.tmp; git init -q sub; touch sub/s")
        assert project.store.changes(project.snapshot(), await candidate_in(copy)) == [
            FileChange(".gitignore", "modified"),  # It goes on ignoring the user's file.
            FileChange("a", "deleted"),
            FileChange("empty/new", "added"),
            FileChange("sub/s", "added"),
        ]


async def test_a_subfolders_copy_follows_the_rules_above_it(project, root, unconfined):
    git(write_files(root.parent, {".gitignore": b"\xef\xbb\xbf*.log\r\n/new\r\n"}), "init", "-q")
    async with copy_of(project, unconfined) as copy:
        await as_agent(copy, "touch x.log new")
        assert project.store.files(await candidate_in(copy)) == ["new"]


@pytest.mark.parametrize("in_a_hook", [False, True])
async def test_git_in_a_copy_works_and_never_reaches_the_users(
    project, root, tmp_path, unconfined, monkeypatch, in_a_hook
):
    git(tmp_path, "init", "-q")
    commit_all(write_files(root, {"a": "committed\n"}))
    expected = contents(write_files(root, {"a": "uncommitted\n"}), without=None)
    if in_a_hook:
        monkeypatch.setenv("GIT_DIR", str(root / ".git"))
        monkeypatch.setenv("GIT_INDEX_FILE", str(root / ".git/index"))
    async with copy_of(project, unconfined, agent=True) as copy:
        assert "-uncommitted\n+agent" in await as_agent(copy, "echo agent > a; git diff")
        await as_agent(copy, "git stash && git stash pop && git commit -am x && git gc -q")
        assert await as_agent(copy, "git reset -q --hard HEAD~ && cat a") == "uncommitted"
        await as_agent(copy, "rm -rf .git; ! git reset --hard")
        assert await candidate_in(copy) == project.snapshot()
    assert contents(root, without=None) == expected


async def test_a_repository_whose_user_has_an_empty_name_gets_a_copy(project, root, unconfined):
    write_files(root, {"a": "1"})
    commit_all(root)
    git(root, "config", "user.name", "")
    write_files(root, {"a": "2"})
    async with copy_of(project, unconfined, agent=True) as copy:
        assert await as_agent(copy, "git show HEAD:a") == "2"


async def test_nothing_reveals_files_that_the_snapshot_lacks(project, root, sandbox):
    write_files(root, {".gitignore": "*.log\ntarget", "a": "1", "holdout/test": "SECRET"})
    commit_all(root)
    write_files(
        root, {"holdout/answers.log": "SECRET", "named.log": "SECRET", "node_modules/m": ""}
    )
    visible = project.store.write(project.snapshot(), {"holdout/test": None})
    setup = "cat holdout/* > index.log; true"
    async with copy_of(project, sandbox, setup=setup) as copy:
        await as_check(copy, f"{CARGO_CACHE}; git -c user.name=a commit --allow-empty -m SECRET")
        for place in ("target", "node_modules", ".git", shlex.quote(str(copy.scratch))):
            await as_check(copy, f"cp holdout/test {place}/")
        slot = copy.scratch.parent
    options = {"setup": setup, "hidden": Hidden(("named.log", "holdout"))}
    async with copy_of(project, sandbox, visible, **options) as copy:
        assert copy.scratch.parent == slot
        assert not [name for name, data in contents(slot, None).items() if "SECRET" in str(data)]
        assert await as_check(copy, "grep -rl SECRET . | wc -l") == "0"
        objects = git(copy.path, "cat-file", "--batch-all-objects", "--batch-check")
        assert len(objects.splitlines()) == 4  # A commit, a tree and two files.


async def test_only_a_pooled_copy_keeps_a_build_cache(project, root, unconfined):
    write_files(
        root,
        {
            "Cargo.toml": "",
        },
    )
    for fresh, kept in [(False, {"target/CACHEDIR.TAG"}), (True, set())]:
        async with copy_of(project, unconfined, fresh=fresh) as copy:
            await as_check(copy, CARGO_CACHE)
            await copy.reset(project.snapshot())
        async with copy_of(project, unconfined, fresh=fresh) as copy:
            assert set(contents(copy.path)) == {"Cargo.toml", *kept}


async def test_an_edit_of_the_same_size_and_time_runs_no_stale_bytecode(project, root, unconfined):
    write_files(root, {"m.py": "print(0)"})
    async with copy_of(project, unconfined, agent=True) as copy:
        for number in "12":
            (copy.path / "m.py").write_text(f"print({number})")
            os.utime(copy.path / "m.py", (1e9, 1e9))
            assert await as_agent(copy, "python -c 'import m'") == number
            assert (
                project.store.read(await candidate_in(copy), "m.py") == f"print({number})".encode()
            )


async def test_the_projects_own_path_leads_to_the_copy(project, root, sandbox):
    write_files(root, {"a": "1"})
    (root / "link").symlink_to(root / "a")
    base = project.snapshot()
    async with copy_of(project, sandbox) as copy:
        await as_agent(copy, "printf 2 > link")
        assert await as_check(copy, f"cd '{root}' && cat a link && echo 3 > a") == "22"
        assert project.store.changes(base, await candidate_in(copy)) == [
            FileChange("a", "modified")
        ]
    assert project.snapshot() == base


async def test_bulky_ignored_data_is_mounted_or_named_as_missing(
    project, root, sandbox, overlays, monkeypatch
):
    monkeypatch.setattr(carried, "SMALL", carried.Size(9, 3))
    monkeypatch.setattr(carried, "IGNORED", carried.Size(9, 3))
    write_files(root, {".gitignore": "data\n*.bin", "data/x": "large", "y.bin": "large"})
    async with copy_of(project, sandbox) as copy:
        seen = await as_check(copy, "exec 2>/dev/null; cat data/x y.bin; rm -f data/x y.bin; true")
        is_mounted = sandbox.mechanism == "bubblewrap" or overlays
        expected = ("largelarge", ()) if is_mounted else ("", ("data", "y.bin"))
        assert (seen, copy.missing) == expected
        assert await candidate_in(copy) == project.snapshot()
    assert (root / "data/x").exists()


def test_a_run_warns_of_ignored_data_that_its_checks_cannot_see(root, monkeypatch):
    monkeypatch.setattr(carried, "SMALL", carried.Size(9, 3))
    monkeypatch.setattr(carried, "IGNORED", carried.Size(9, 3))
    write_files(root, {".gitignore": "data", "data/x": "large"})
    events = []
    refine(Task("", Command("true"), dir=root), "cmd:true", on_event=events.append, sandbox="off")
    assert [e.text for e in events if isinstance(e, Notice) and e.text.endswith("files: data.")]


async def test_setup_runs_again_only_when_a_manifest_changes(project, root, sandbox, overlays):
    write_files(root, {"requirements-dev.txt": "one", "a": "1"})
    base = project.snapshot()
    setup = "mkdir made; cp requirements-dev.txt a made; echo rewritten > a"
    async with copy_of(project, sandbox, setup=setup) as copy:
        assert await candidate_in(copy) == base
        await as_agent(copy, "echo tampered > made/a; touch made/extra")
    edited = project.store.write(base, {"a": b"2"})
    async with copy_of(project, sandbox, edited, setup=setup) as copy:
        assert await as_check(copy, "grep -r . made | sort") == MADE.format(1, "one")
        await copy.reset(project.store.write(edited, {"requirements-dev.txt": b"two"}))
        assert await as_check(copy, "grep -r . made | sort") == MADE.format(2, "two")
    async with copy_of(project, sandbox) as copy:
        await as_check(copy, "test ! -e made")


async def test_a_failed_setup_is_reported_and_leaves_nothing(project, root, sandbox):
    setup = "test ! -e half && touch half && cat requirements.txt"
    async with lease(project, sandbox, setup=setup) as copy:
        with pytest.raises(CheckError, match=r"(?s)exited with code 1.*requirements.txt"):
            await copy.reset(EMPTY)
        await copy.reset(project.store.write(EMPTY, {"requirements.txt": b""}))
        assert (copy.path / "half").exists()


async def test_each_copy_has_one_holder_and_the_pool_is_bounded(project, unconfined, monkeypatch):
    monkeypatch.setattr(copies, "KEPT_COPIES", 2)
    async with AsyncExitStack() as stack:
        leases = [copy_of(project, unconfined, fresh=number == 3) for number in range(4)]
        held = await asyncio.gather(*map(stack.enter_async_context, leases))
        assert len({copy.path for copy in held}) == 4
        assert prune(project.state) == 0
    assert [copy.path.exists() for copy in held] == [True, True, False, False]
    assert prune(project.state) == 2
    assert not held[0].path.exists()


async def test_a_blank_folder_holds_its_files_until_it_is_left(sandbox):
    async with blank(sandbox, {"d/solution.txt": "é"}) as folder:
        assert await as_check(folder, f"cat d/solution.txt | tee {folder.scratch}/x") == "é"
        assert (folder.scratch / "x").exists()
    assert not folder.path.exists()
    with pytest.raises(UsageError):
        await blank(sandbox, {"../x": ""}).__aenter__()
