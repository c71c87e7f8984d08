import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.backends.hosted.tools import (
    MAX_BYTES,
    RESULT_CHARACTERS,
    FileTools,
    ToolError,
    permitted_tools,
)
from selfmend.core.backend import Permissions, Request
from selfmend.core.secrets import Redactor
from tests.support.files import in_every_encoding, write_files

SECRET = "s3cr3t-value-0123"
REDACTOR = Redactor({"MY_TOKEN": SECRET})


@pytest.fixture
def root(tmp_path):
    return write_files(tmp_path / "copy", {"src/a.py": "one\ntwo\n", ".git/config": "two"})


@pytest.fixture
def folder(root):
    return FileTools(root, REDACTOR)


def test_listing_and_searching_skip_links_git_and_dependencies(root, folder, tmp_path):
    write_files(tmp_path, {"outside/b.py": "two", "copy/node_modules/c.js": "two"})
    (root / "folder-link").symlink_to(tmp_path / "outside")
    (root / "file-link").symlink_to(tmp_path / "outside/b.py")
    os.mkfifo(root / "pipe")
    assert folder.list_files() == "src/a.py"
    assert folder.search("TWO") == "src/a.py:2: two"


@pytest.mark.parametrize(
    "path",
    [
        *("../outside/b.py", "{outside}/b.py", "link/b.py", "loop/../link/b.py", "dangling"),
        *(".git/config", "src/../.GIT/config", "git-link/config"),
    ],
)
def test_no_tool_reaches_outside_the_folder_or_into_git(root, folder, tmp_path, path):
    outside = write_files(tmp_path / "outside", {"b.py": "two"})
    links = {"link": outside, "loop": "loop", "dangling": outside / "new", "git-link": ".git"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    path = path.format(outside=outside)
    for use in (
        lambda: folder.list_files(path),
        lambda: folder.read(path),
        lambda: folder.search("two", path),
        lambda: folder.edit(path, "two", "x"),
        lambda: folder.write(path, "x"),
    ):
        with pytest.raises(ToolError, match=r"outside the project|off limits"):
            use()
    assert [file.read_text() for file in outside.iterdir()] == ["two"]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@in_every_encoding
def test_a_file_keeps_its_encoding_and_line_endings(root, folder, mark, encoding, ending):
    def saved(text):
        return mark + text.replace("\n", ending).encode(encoding)

    file = root / "mé nu.txt"
    file.write_bytes(saved("café\ntea\njuice\n"))
    assert folder.read(file.name) == "café\ntea\njuice\n"
    folder.edit(file.name, "tea\njuice", "thé\nmilk")
    assert file.read_bytes() == saved("café\nthé\nmilk\n")
    folder.write(file.name, "purée\n")
    assert file.read_bytes() == saved("purée\n")


def test_a_new_character_is_not_written_in_a_guessed_encoding(root, folder):
    (root / "menu").write_bytes(b"caf\xe9\n")
    with pytest.raises(ToolError, match="cannot hold"):
        folder.edit("menu", "café", "crème")
    assert (root / "menu").read_bytes() == b"caf\xe9\n"


@given(before=st.lists(st.sampled_from(["a", "\n", "\r\n"])).map("".join))
def test_an_edit_leaves_the_rest_of_a_file_with_mixed_endings_alone(tmp_path_factory, before):
    file = tmp_path_factory.mktemp("mixed") / "f"
    file.write_bytes(f"{before}X\r\nY\r\n{before}".encode())
    FileTools(file.parent, REDACTOR).edit("f", "X\nY", "Z")
    assert file.read_bytes() == f"{before}Z\r\n{before}".encode()


@pytest.mark.parametrize(("old", "fault"), [("", "not in"), ("six", "not in"), ("o", "than once")])
def test_an_edit_must_match_exactly_once(root, folder, old, fault):
    with pytest.raises(ToolError, match=fault):
        folder.edit("src/a.py", old, "x")
    assert (root / "src/a.py").read_text() == "one\ntwo\n"


def test_results_are_bounded_and_say_how_to_go_on(root, folder):
    lines = "".join(f"line {number}\n" for number in range(1, 9000))
    write_files(root, {"long": lines, "wide": "x" * 10**6, "huge": b"x" * (MAX_BYTES + 1)})
    for result in (folder.read("long"), folder.read("wide"), folder.search("line")):
        assert len(result) < RESULT_CHARACTERS + 100
    *_, last, advice = folder.read("long").splitlines()
    assert f"from line {int(last.split()[1]) + 1}." in advice
    with pytest.raises(ToolError, match="larger than"):
        folder.read("huge")


def test_secrets_are_hidden_and_their_markers_never_written(root, folder):
    write_files(root, {"conf": f"token = {SECRET}\nport = 1\n"})
    shown = folder.read("conf")
    assert shown == "token = [redacted:MY_TOKEN]\nport = 1\n"
    assert folder.search(SECRET[:6]) == "No matches."
    for use in (lambda: folder.write("conf", shown), lambda: folder.edit("conf", "port", shown)):
        with pytest.raises(ToolError, match="stands for a secret"):
            use()
    folder.edit("conf", "port = 1", "port = 2")
    assert (root / "conf").read_text() == f"token = {SECRET}\nport = 2\n"


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, "list read search edit write"),
        ({"permissions": Permissions(mode="plan")}, "list read search"),
        ({"permissions": Permissions(allowed_tools=("Read", "Grep", "Bash"))}, "read search"),
        ({"permissions": Permissions(denied_tools=("write", "Edit(docs/**)"))}, "list read search"),
    ],
)
def test_permissions_choose_the_tools(root, options, names):
    assert list(permitted_tools(Request("", folder=root, **options), REDACTOR)) == names.split()


def test_no_tool_reaches_a_file_that_git_ignores(tmp_path):
    for name in ("own.txt", "private.txt"):
        (tmp_path / name).write_text("some text")
    (tmp_path / "link").symlink_to("private.txt")
    request = Request("", folder=tmp_path, ignored=frozenset([str(tmp_path / "private.txt")]))
    tools = permitted_tools(request, REDACTOR)
    assert (tools["list"](), tools["search"]("text")) == ("own.txt", "own.txt:1: some text")
    for name, *arguments in [("read",), ("edit", "some", "no"), ("write", "")]:
        for path in ("private.txt", "link"):
            with pytest.raises(ToolError, match="git ignores"):
                tools[name](path, *arguments)
