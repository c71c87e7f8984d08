from concurrent.futures import ThreadPoolExecutor

import pytest

from selfmend.core.errors import ConflictError, UsageError
from selfmend.workspace.store import EMPTY, FileChange
from tests.support.files import write_files
from tests.support.repositories import contents, git

LINES = b"1\r\n2\r\n3\r\n4\r\n5\r\n"


@pytest.fixture
def store(project):
    return project.store


def test_writes_make_a_new_snapshot_and_leave_the_old(store):
    old = store.write(EMPTY, {"a": b"1", "b/c": b"2"})
    new = store.write(old, {"a": None, "b/c": b"3", "d": b"", "never": None})
    assert store.changes(old, new) == [
        FileChange("a", "deleted"),
        FileChange("b/c", "modified"),
        FileChange("d", "added"),
    ]
    assert [store.read(old, "a"), store.read(new, "a"), store.read(new, "b")] == [b"1", None, None]


def test_an_overlay_displaces_what_is_in_its_way(store):
    flat = store.write(EMPTY, {"a": b"file", "keep": b""})
    deep = store.write(EMPTY, {"a/b/c": b"inner", "extra": b""})
    assert store.files(store.overlay(flat, deep, ["a/b/c", "keep"])) == ["a/b/c"]
    assert store.files(store.overlay(deep, flat, ["a"])) == ["a", "extra"]


@pytest.mark.parametrize(
    "path", ["a/../x", "..", "/x", "a//b", ".git/config", "a/.GIT/x", "", "a\0b"]
)
def test_a_path_outside_the_project_is_refused(store, path):
    with pytest.raises(UsageError, match="not a plain relative path"):
        store.write(EMPTY, {path: b""})


@pytest.mark.parametrize("snapshot", ["1" * 40, "--help", "HEAD"])
def test_an_unknown_snapshot_is_named(store, snapshot):
    with pytest.raises(UsageError, match="not in the store"):
        store.files(snapshot)


def test_git_apply_accepts_a_diff_of_any_encoding(store, tmp_path):
    texts = {
        "crlf": LINES,
        "latin-1": "café\n".encode("latin-1"),
        "utf-16": "café\n".encode("utf-16"),
        "bom": "café\n".encode("utf-8-sig"),
        'naïve "name"\n.txt': b"diff --git a b\rno end",
    }
    edited = {name: data + b"more" for name, data in texts.items()} | {"new": b"\xff\n"}
    diff = store.diff(store.write(EMPTY, texts), store.write(EMPTY, edited))
    folder = write_files(tmp_path / "elsewhere", texts)
    git(folder, "apply", stdin=diff.encode())
    assert contents(folder) == edited
    assert "café" in diff


def test_separate_edits_merge(store):
    base = store.write(EMPTY, {"f": LINES, "gone": b""})
    ours = store.write(base, {"f": LINES.replace(b"1", b"one"), "both": b"same"})
    theirs = store.write(base, {"f": LINES.replace(b"5", b"five"), "both": b"same", "gone": None})
    merged = store.merge(base, ours, theirs)
    assert store.files(merged) == ["both", "f"]
    assert store.read(merged, "f") == b"one\r\n2\r\n3\r\n4\r\nfive\r\n"


@pytest.mark.parametrize(
    ("ours", "theirs", "path"),
    [
        ({"f": b"x"}, {"f": b"y"}, "f"),
        ({"f": b"x"}, {"f": None}, "f"),
        ({"f": b"\0" + LINES}, {"f": LINES + b"\0"}, "f"),
        ({"n": b"x"}, {"n": b"y"}, "n"),
        ({"n": b"x"}, {"n/inner": b"y"}, "n"),
    ],
)
def test_overlapping_edits_conflict(store, ours, theirs, path):
    base = store.write(EMPTY, {"f": LINES})
    with pytest.raises(ConflictError) as caught:
        store.merge(base, store.write(base, ours), store.write(base, theirs))
    assert caught.value.paths == [path]


def test_only_what_is_old_and_unkept_is_collected(store):
    first, second, dropped = (store.write(EMPTY, {"f": data}) for data in (b"1", b"2", b"3"))
    store.keep("run/../one", first)
    store.keep("run/../one", second)
    store.keep("two", dropped)
    store.release("two")
    store.collect()
    assert store.read(dropped, "f") == b"3"
    store.collect(grace=-5)
    assert [store.read(first, "f"), store.read(second, "f")] == [b"1", b"2"]
    with pytest.raises(UsageError, match="collected"):
        store.files(dropped)


def test_threads_share_a_store(store):
    def work(number):
        snapshot = store.write(EMPTY, {"same": b"x", "own": b"%d" % (number % 3)})
        store.keep("owner", snapshot)
        return store.read(snapshot, "own")

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(12))) == [b"0", b"1", b"2"] * 4
    git(store.path, "fsck", "--strict")
