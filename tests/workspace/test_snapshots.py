import asyncio
import os
import time
from pathlib import Path

import pytest

from selfmend.core.errors import UsageError
from selfmend.workspace import inventory
from selfmend.workspace.project import Project
from selfmend.workspace.state import state_folder
from tests.support.files import write_files
from tests.support.repositories import commit_all, contents, git
from tests.support.tools import require


def files(project):
    return project.store.files(project.snapshot())


@pytest.mark.parametrize("repository", [False, True])
def test_environments_caches_and_ignored_files_are_left_out(project, root, repository):
    if repository:
        git(root, "init", "-q")
    names = ["a.py", "venv/source.py", "x.log", "__pycache__/a.pyc", "web/node_modules/m/i.js"]
    names += ["my-env/pyvenv.cfg", "my-env/lib/x.py", "target/CACHEDIR.TAG", "target/debug/x"]
    write_files(root, dict.fromkeys(names, "") | {".gitignore": b"\xef\xbb\xbf*.log\r\n"})
    os.mkfifo(root / "pipe")
    assert files(project) == [".gitignore", "a.py", "venv/source.py"]


def test_bytes_modes_links_and_odd_names_survive(project, root, tmp_path):
    odd = ["-rf", "a b/ü.txt", "new\nline", ":(glob)*", "back\\slash", "git~1"]
    write_files(root, dict.fromkeys(odd, b"$Id$\r\n") | {"run": "#!/bin/sh"})
    write_files(root, {".gitattributes": "* text=auto eol=lf ident\n"})
    (root / "run").chmod(0o755)
    (root / "link").symlink_to("a b")
    (root / "dangling").symlink_to("/nowhere")
    snapshot = project.snapshot()
    expected = contents(root)
    empty = project.store.write(snapshot, dict.fromkeys(expected))
    project.move(snapshot, empty)
    assert list(root.iterdir()) == []
    project.move(empty, snapshot)
    assert contents(root) == expected
    assert os.access(root / "run", os.X_OK)


def test_tracked_but_ignored_and_submodule_files_are_kept_and_other_checkouts_are_not(
    project, root, tmp_path
):
    library = commit_all(write_files(tmp_path / "library", {"lib.py": ""}))
    commit_all(write_files(root, {"kept.log": "", "deleted": ""}))
    git(root, "submodule", "add", "-q", str(library), "sub")
    commit_all(write_files(root / "nested", {"n.py": "", ".gitignore": "secret"}))
    write_files(root, {".gitignore": "*.log", "x.log": "", "sub/new.py": "", "nested/secret": ""})
    (root / "deleted").unlink()
    assert files(project) == [
        *[".gitignore", ".gitmodules", "kept.log"],
        *["sub/lib.py", "sub/new.py"],
    ]
    project.allow = ["*.py"]
    assert "nested/n.py" not in files(project)
    project.allow = ["nested/*.py"]
    assert [name for name in files(project) if "nested" in name] == ["nested/n.py"]


def test_a_submodule_that_is_not_checked_out_is_empty(project, root):
    commit_all(write_files(root, {"a": ""}))
    git(root, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},sub")
    (root / "sub").mkdir()
    assert files(project) == ["a"]


@pytest.mark.parametrize(("rule", "expected"), [("*.log", ["a.py"]), ("*", ["a.py", "x.log"])])
def test_a_subfolder_follows_its_repository_unless_that_ignores_it_whole(
    project, root, rule, expected
):
    git(write_files(root.parent, {".gitignore": rule}), "init", "-q")
    write_files(root, {"a.py": "", "x.log": ""})
    assert files(project) == expected


def test_the_users_repository_and_settings_play_no_part(project, root, tmp_path, monkeypatch):
    commit_all(write_files(root, {"a": b"1\r\n"}))
    git(root, "config", "core.fsmonitor", f"touch '{tmp_path}/hook ran'")
    write_files(tmp_path, {"config": "[core]\nautocrlf = true\n[diff]\nnoprefix = true\n"})
    for name in ("GIT_CONFIG_GLOBAL", "GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"):
        monkeypatch.setenv(name, str(tmp_path / "config"))
    repository = contents(root / ".git")
    before = project.snapshot()
    after = project.store.write(before, {"a": b"2\r\n"})
    project.move(before, after)
    assert "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\r\n+2\r\n" in project.store.diff(before, after)
    assert contents(root / ".git") == repository
    assert not (tmp_path / "hook ran").exists()


@pytest.mark.parametrize("pause", [0, 0.05])
def test_an_edit_that_keeps_size_and_time_is_seen(project, root, pause):
    for data in (b"1", b"2", b"3"):
        (root / "a").write_bytes(data)
        os.utime(root / "a", (1e9, 1e9))
        time.sleep(pause)
        assert project.store.read(project.snapshot(), "a") == data


def test_a_folder_swapped_for_a_link_is_not_followed(project, root, tmp_path):
    commit_all(write_files(root, {"d/f": "ours"}))
    (root / "d").rename(tmp_path / "outside")
    (root / "d").symlink_to(tmp_path / "outside")
    assert files(project) == ["d"]


def test_a_snapshot_after_a_collection_is_whole(project, root):
    write_files(root, {"d/a": "1"})
    time.sleep(0.05)
    project.snapshot()
    project.store.collect(grace=-5)
    assert project.store.read(project.snapshot(), "d/a") == b"1"


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_BYTES", "MAX_FILE_BYTES"])
def test_a_huge_project_is_refused_with_its_heaviest_part(project, root, monkeypatch, limit):
    monkeypatch.setattr(inventory, limit, 2)
    write_files(root, {"a": "1", "data/1": "1234", "data/2": "1234"})
    with pytest.raises(UsageError, match=r"limit of .* mostly in data.*\.gitignore"):
        project.snapshot()


def test_an_unreadable_file_is_named(project, root, monkeypatch):
    write_files(root, {"locked": "1"}).joinpath("locked").chmod(0)
    if os.geteuid() == 0:  # Permissions stop root only once it has lost its capabilities.
        script = f'#!/bin/sh\nexec {require("setpriv")} --bounding-set=-all {require("git")} "$@"'
        write_files(Path.home(), {"git": script}).joinpath("git").chmod(0o755)
        monkeypatch.setenv("PATH", str(Path.home()))
    with pytest.raises(UsageError, match=r"locked.*Permission denied.*\.gitignore"):
        project.snapshot()


def test_missing_git_is_explained(project, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    with pytest.raises(UsageError, match="needs git"):
        project.snapshot()


def test_impossible_folders_are_explained(root):
    with pytest.raises(UsageError, match="SELFMEND_HOME"):
        Project(root, root / "state")
    with pytest.raises(UsageError, match="not a folder"):
        Project(root / "missing", root.parent)
    assert list(root.iterdir()) == []


def test_every_name_for_a_folder_shares_one_state(root, tmp_path):
    (tmp_path / "alias").symlink_to(root)
    assert state_folder(tmp_path / "alias", tmp_path) == state_folder(root, tmp_path)
    assert state_folder(tmp_path / "other" / root.name, tmp_path) != state_folder(root, tmp_path)


async def test_the_lock_has_one_holder_and_a_wait_can_be_cancelled(project):
    async def enter():
        async with Project(project.root, project.home).lock():
            return True

    async with project.lock():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(enter(), 0.1)
    assert await enter()
