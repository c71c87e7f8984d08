import errno
import itertools
import os
import py_compile
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfmend.core.errors import ConflictError, UsageError
from selfmend.workspace.disk import folders_of
from selfmend.workspace.moves import Move
from selfmend.workspace.project import Project
from selfmend.workspace.store import EMPTY, FileChange
from tests.support.files import write_files
from tests.support.repositories import contents

TREES = st.dictionaries(
    st.sampled_from(["a", "a/b", "a/b/c", "a/d", "e"]), st.sampled_from([b"1", b"2"])
).filter(lambda files: folders_of(files).isdisjoint(files))


def planned(project, files):
    before = project.snapshot()
    return before, project.store.write(before, files)


@settings(max_examples=30)
@given(TREES, TREES)
def test_any_move_can_be_repeated_and_undone(old, new):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "root")
        root.mkdir()
        project = Project(write_files(root, old), Path(folder, "home"))
        before, after = project.store.write(EMPTY, old), project.store.write(EMPTY, new)
        for start, end, files in [(before, after, new)] * 2 + [(after, before, old)]:
            project.move(start, end)
            assert contents(root) == files
            assert all(any(path.iterdir()) for path in root.rglob("*") if path.is_dir())


def test_a_move_that_was_cut_off_is_finished(project, root):
    write_files(root, {"a": "1", "b": "1", "d/x": "1", "f": "1"})
    before, after = planned(project, {"a": b"2", "b": b"2", "d": b"2", "f/x": b"2"})
    (root / "a").write_text("2")
    (root / "d/x").unlink()
    (root / "f").unlink()
    (root / "f").mkdir()
    project.move(before, after)
    assert project.snapshot() == after


@pytest.mark.parametrize(
    ("users", "ours", "path"),
    [
        ({"a": "edited meanwhile"}, {"a": b"2"}, "a"),
        ({"a": "edited meanwhile"}, {"a": None}, "a"),
        ({"x.log": "ignored"}, {"x.log": b"2"}, "x.log"),
        ({"x.log": "ignored"}, {"x.log/inner": b"2"}, "x.log/inner"),
        ({"d/x.log": "ignored"}, {"d": b"2"}, "d"),
    ],
)
def test_a_conflict_writes_nothing(project, root, users, ours, path):
    write_files(root, {".gitignore": "*.log", "a": "1", "d/f": "1"})
    before, after = planned(project, {"0": b"harmless", **ours})
    expected = contents(write_files(root, users))
    with pytest.raises(ConflictError) as caught:
        project.move(before, after)
    assert caught.value.paths == [path]
    assert contents(root) == expected


@pytest.mark.parametrize("edit", [{"d/f": b"2"}, {"d/f": None}, {"d/new": b"2"}])
def test_nothing_is_written_through_a_link(project, root, tmp_path, edit):
    write_files(root, {"d/f": "1"})
    before, after = planned(project, edit)
    (root / "d").rename(tmp_path / "outside")
    (root / "d").symlink_to(tmp_path / "outside")
    with pytest.raises(ConflictError):
        project.move(before, after)
    assert contents(tmp_path / "outside") == {"f": b"1"}


def test_a_link_is_replaced_and_its_target_spared(project, root, tmp_path):
    outside = write_files(tmp_path / "outside", {"f": "1"})
    (root / "d").symlink_to(outside)
    (root / "f").symlink_to(outside / "f")
    before, after = planned(project, {"d/f": b"2", "f": b"2"})
    project.move(before, after)
    assert contents(root) == {"d/f": b"2", "f": b"2"}
    project.move(after, before)
    project.move(after, before)
    assert contents(outside) == {"f": b"1"}


def test_private_permissions_are_kept(project, root):
    write_files(root, {"key": "1", "run": "1"})
    (root / "key").chmod(0o600)
    (root / "run").chmod(0o750)
    project.move(*planned(project, {"key": b"2", "run": b"2"}))
    assert [(root / name).stat().st_mode & 0o777 for name in ("key", "run")] == [0o600, 0o750]


def test_bytecode_of_changed_files_goes_with_them(project, root):
    write_files(root, {"a.py": "x = 1", "b.py": "x = 1", "old/c.py": "x = 1"})
    a, b, _ = (py_compile.compile(root / name) for name in ("a.py", "b.py", "old/c.py"))
    project.move(*planned(project, {"a.py": b"x = 2", "old/c.py": None}))
    assert [os.path.lexists(path) for path in (a, b, root / "old")] == [False, True, False]


def modes(root):
    return {str(path.relative_to(root)): path.lstat().st_mode & 0o7777 for path in root.rglob("*")}


@pytest.mark.parametrize("call", ["rename", "replace", "mkdir", "fsync", "chmod"])
@pytest.mark.parametrize("links", [True, False])
def test_whichever_step_fails_all_is_put_back(project, root, monkeypatch, call, links):
    write_files(root, {"a": "1", "d/x": "1", "f": "1", "gone/x": "1", "z": "1"})
    (root / "a").chmod(0o600)
    edits = {"a": b"2", "d": b"2", "f/x": b"2", "gone/x": None, "new/x": b"2", "z": b"2"}
    before, after = planned(project, edits)
    expected, real = (contents(root), modes(root)), getattr(os, call)

    def refuse(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    if not links:
        monkeypatch.setattr(os, "link", refuse)
    for failing in itertools.count():
        calls = itertools.chain([real] * failing, [refuse], itertools.repeat(real))
        with monkeypatch.context() as patch:
            patch.setattr(os, call, lambda *args, _calls=calls, **kw: next(_calls)(*args, **kw))
            try:
                project.move(before, after)
                break
            except UsageError as error:
                complaint = str(error)
        assert "No space left" in complaint
        assert (contents(root), modes(root)) == expected
    assert failing
    assert project.snapshot() == after


def test_a_draft_is_never_more_readable_than_its_file(project, root, monkeypatch):
    write_files(root, {"key": "1"})
    (root / "key").chmod(0o600)
    before, after = planned(project, {"key": b"2"})
    seen = []
    monkeypatch.setattr(os, "fsync", lambda file: seen.append(os.fstat(file.fileno()).st_mode))
    project.move(before, after)
    assert [mode & 0o77 for mode in seen] == [0]


def test_a_sibling_package_is_written_and_no_folder_above_the_project_pruned(project, root):
    class Above:
        """The project's store, with every path one folder up."""

        def tree(self, snapshot):
            files = {f"../{path}": one for path, one in project.store.tree(snapshot).files.items()}
            return SimpleNamespace(files=files, folders=folders_of(files) - {".."})

        def changes(self, *sides):
            return [FileChange(f"../{one.path}", one.kind) for one in project.store.changes(*sides)]

        def read(self, snapshot, path):
            return project.store.read(snapshot, path.removeprefix("../"))

    (inner := root / "inner").mkdir()
    after = project.store.write(EMPTY, {"sibling/a.py": b"1"})
    Move(Above(), inner, EMPTY, after).carry_out()
    assert contents(root) == {"sibling/a.py": b"1"}
    Move(Above(), inner, after, EMPTY).carry_out()
    assert list(root.iterdir()) == [inner]
