import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfmend.code.edits.editor import Focus, apply_edits
from selfmend.code.edits.pending import EditError
from selfmend.code.sources import ProjectFiles
from selfmend.code.syntax import fingerprint
from tests.support.files import in_every_encoding, write_files

CODE = "# café\ndef f():\n    x = 0\n    return 1\n"
FIX = "a.py\n```python\ndef f():\n    x = 0\n    return 2\n```\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@in_every_encoding
def test_a_file_is_saved_the_way_it_was(tmp_path, mark, encoding, newline):
    def saved(text):
        return mark + text.replace("\n", newline).encode(encoding)

    file = write_files(tmp_path, {"a.py": saved(CODE)}) / "a.py"
    file.chmod(0o751)
    apply_edits(FIX, tmp_path, None)
    assert file.read_bytes() == saved(CODE.replace("1", "2"))
    assert file.stat().st_mode & 0o777 == 0o751


def test_mixed_endings_and_a_missing_last_one_stay(tmp_path):
    old = b"def f():\r\n    x = 0\n    return 1\r\n\x0c\r\ny = 3"
    apply_edits(FIX.replace("\n", "\r\n"), write_files(tmp_path, {"a.py": old}), None)
    assert (tmp_path / "a.py").read_bytes() == old.replace(b"1", b"2")


def test_a_character_that_the_encoding_lacks_is_an_error(edit):
    with pytest.raises(EditError, match="cannot hold"):
        edit({"a.py": CODE.encode("latin-1")}, FIX.replace("2", "'日'"))


@pytest.mark.parametrize("before", [b"", b"# \x81\x93\xff\n", "# é\n".encode()])
def test_a_line_with_bytes_that_are_not_utf8_can_be_edited(tmp_path, before):
    old = before + b"name = 'caf\xe9'\nsize = '\xbd'\n"
    file = write_files(tmp_path, {"a.py": old}) / "a.py"
    shown = ProjectFiles(tmp_path).lines("a.py")[-2]
    reply = f"a.py\n<<<<<<< SEARCH\n{shown}\n=======\n{shown} * 2\n>>>>>>> REPLACE\n"
    apply_edits(reply.encode().decode(), tmp_path, None)
    assert file.read_bytes() == old.replace(b"\xe9'", b"\xe9' * 2")


def test_a_binary_file_is_not_edited(edit):
    with pytest.raises(EditError, match="binary"):
        edit({"a.py": b"\x00\x01\x02"}, FIX)


@pytest.mark.parametrize(
    "path", ["../out/a.py", "{out}/a.py", "link/a.py", "link.py", ".git/a.py", "x/.GIT/a.py"]
)
def test_nothing_outside_the_project_is_written(tmp_path, path):
    write_files(tmp_path, {"out/a.py": CODE, "project/a.py": CODE})
    project, out = tmp_path / "project", tmp_path / "out"
    (project / "link").symlink_to(out)
    (project / "link.py").symlink_to(out / "a.py")
    with pytest.raises(EditError, match=r"outside the project|belongs to git"):
        apply_edits(FIX + FIX.replace("a.py", path.format(out=out)), project, None)
    assert (out / "a.py").read_text() == (project / "a.py").read_text() == CODE


def test_a_write_that_fails_takes_back_the_others(tmp_path):
    write_files(tmp_path, {"a.py": CODE})
    with pytest.raises(EditError, match="cannot be written"):
        apply_edits(FIX + "b.py\n```\nx\n```\nb.py/c.py\n```\ny\n```", tmp_path, None)
    assert [path.read_text() for path in tmp_path.iterdir()] == [CODE]


@pytest.mark.parametrize(
    "gap",
    ["# ... rest unchanged", "...", "# existing code here", "# (rest of the function stays)"],
)
def test_a_placeholder_never_replaces_code(edit, gap):
    with pytest.raises(EditError, match="placeholder"):
        edit({"a.py": CODE}, FIX.replace("x = 0", gap))


def test_a_comment_that_only_sounds_like_a_placeholder_is_kept(edit):
    comment = "# The rest of the string is unchanged..."
    assert comment in edit({"a.py": CODE}, FIX.replace("x = 0", comment))["a.py"]


SECRET = "def f():\n    key = 'hunter2-hunter2'\n    return 1\n"


@pytest.mark.parametrize(
    "reply",
    [
        "```\ndef f():\n    key = '[redacted]'\n    return 2\n```",
        "```diff\n@@\n     key = '[redacted:KEY]'\n-    return 1\n+    return 2\n```",
    ],
)
def test_a_line_that_was_shown_redacted_keeps_its_value(edit, reply):
    assert edit({"a.py": SECRET}, "a.py\n" + reply)["a.py"] == SECRET.replace("1", "2")


def test_a_marker_is_never_written_in_place_of_a_value(edit):
    with pytest.raises(EditError, match="redaction marker"):
        edit({"a.py": SECRET}, "a.py\n```\ndef f():\n    return '[redacted]'\n```")


PIECES = st.sampled_from(
    [
        *("```", "```python", "```diff", "a.py", "b.js", "# a.py", "", " ", "\0", "\ud800", "..."),
        *(
            "<<<<<<< SEARCH",
            "=======",
            ">>>>>>> REPLACE",
            "--- a/a.py",
            "+++ b/a.py",
            "@@ -1 +1 @@",
        ),
        *("--- /dev/null", "+++ /dev/null", "+x", "-    x = 0", "def f():", "def f(self): pass"),
        *("    return 1", "    x = 0", "class A:", "import os", "@x", "}", "[redacted]", '"""'),
    ]
)
FOCUSES = [
    None,
    Focus("a.py"),
    Focus("a.py", "f", prefilled=True),
    Focus("a.py", lines=range(2, 3), prefilled=True),
]


@settings(max_examples=300)
@given(
    lines=st.lists(PIECES, max_size=12),
    form=st.sampled_from(["{}", "```\n{}\n```", "a.py\n```\n{}\n```"]),
    focus=st.sampled_from(FOCUSES),
)
def test_any_reply_applies_or_changes_nothing(tmp_path_factory, lines, form, focus):
    folder = write_files(tmp_path_factory.mktemp("any"), {"a.py": CODE})
    try:
        changed = apply_edits(form.format("\n".join(lines)), folder, focus)
    except EditError:
        changed = []
    now = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert changed == sorted(
        n for n in {*now, "a.py"} if now.get(n) != {"a.py": CODE.encode()}.get(n)
    )


def test_python_that_differs_only_in_comments_and_layout_has_one_fingerprint():
    assert fingerprint({"a.py": b"x = f(1, 'a')\n", "b": None}) == fingerprint(
        {"b": None, "a.py": b'# Note.\r\nx=f(\r\n  1, "a",\r\n)'}
    )


def test_any_other_difference_changes_the_fingerprint():
    contents = [b"x = 1", b"x = 1.0", b"x = (", b"x =  (", b"", None]
    candidates = [{path: content} for path in ("a.py", "b.py", "a.js") for content in contents]
    assert len(set(map(fingerprint, candidates))) == len(candidates)
