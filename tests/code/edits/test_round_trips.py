"""Any edit, written out in each format, reads back the same or is refused."""

import difflib

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from selfmend.code.edits.editor import Focus, apply_edits
from selfmend.code.edits.pending import EditError

PLAIN = ["Some words.", "", "- an item", "    indented", "+ more", "Run it:", "x = 1"]
AWKWARD = [
    "Changes\n=======",
    "Usage\n=====",
    "```\nmake\n```",
    "\n```\nmake test\n```\n",
    "```sh\nmake\n```",
    "  ```\n  make\n  ```",
    "````\n```\n````",
    "~~~\nmake\n~~~",
    "```",
    "<think>",
    "</think>",
    "=======",
    ">>>>>>> REPLACE",
    "<<<<<<< SEARCH",
]
MARKERS = {"<<<<<<< SEARCH", ">>>>>>> REPLACE"}


def whole(name, start, old, new, end):
    return start + new + end


def search(name, start, old, new, end):
    return f"<<<<<<< SEARCH\n{start}{old}=======\n{start}{new}>>>>>>> REPLACE\n"


def diff(name, start, old, new, end):
    before, after = ((start + middle + end).splitlines(True) for middle in (old, new))
    return "".join(difflib.unified_diff(before, after, f"a/{name}", f"b/{name}"))


def texts(pieces):
    return st.lists(st.sampled_from(pieces), max_size=4).map(
        lambda lines: "".join(f"{line}\n" for line in lines)
    )


LAYOUTS = st.tuples(
    st.sampled_from([whole, search, diff]),
    st.sampled_from(["```", "````", "~~~"]),
    st.sampled_from(["a.md", "a.rst", "a.cfg"]),
    st.sampled_from(["", "Here it is.\n\n", "<think>b.md\n```\nA draft.\n```\n</think>\n"]),
    st.sampled_from(["", "\nDone.\n", "\nThen run:\n```\nmake\n```\n"]),
)


def read_back(folder, layout, old, new):
    """The file after the reply, and what it should be."""
    form, fence, name, opening, closing = layout
    start, end = "# Title\n", "The end.\nReally.\nTruly.\nAt last.\n" * 5
    (folder / name).write_text(start + old + end)
    reply = f"{opening}{name}\n{fence}\n{form(name, start, old, new, end)}{fence}\n{closing}"
    try:
        apply_edits(reply, folder, None)
    except EditError:
        assert (folder / name).read_text() == start + old + end
        raise
    assert [path.name for path in folder.iterdir()] == [name]
    return (folder / name).read_text(), start + new + end


@given(LAYOUTS, texts(PLAIN), texts(PLAIN))
def test_a_plain_edit_reads_back(tmp_path_factory, layout, old, new):
    assume(old != new)
    found, meant = read_back(tmp_path_factory.mktemp("edit"), layout, old, new)
    assert found == meant


@settings(max_examples=400)
@given(LAYOUTS, texts(PLAIN + AWKWARD[:-3]), texts(PLAIN + AWKWARD))
def test_an_awkward_edit_reads_back_or_is_refused(tmp_path_factory, layout, old, new):
    # A REPLACE line in the new text is the end of the block, for any reader.
    assume(layout[0] is not search or ">>>>>>> REPLACE" not in new)
    try:
        found, meant = read_back(tmp_path_factory.mktemp("edit"), layout, old, new)
    except EditError:
        return
    assert found == meant
    assert MARKERS.isdisjoint(found.split("\n"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "# A\n\nRun it:\n```\nmake\n```\nand\n\n```\nmake test\n```\n"),
        ("a.py", 'HELP = """\n```\nmake\n```\n"""\n'),
        ("a.yaml", "help: |\n  ```\n  make\n  ```\nmore: 1\n"),
    ],
)
def test_bare_fences_nest_and_the_next_file_is_still_its_own(edit, name, text):
    reply = f"{name}\n```\n{text}```\nb.txt\n```\nB\n```\n"
    assert edit({}, reply) == {name: text, "b.txt": "B\n"}


def test_a_fence_that_may_open_or_close_is_refused_with_the_way_out(edit):
    with pytest.raises(EditError, match="four backticks"):
        edit({}, "a.sh\n```sh\ncat <<END\n```\nmake\n```\nEND\n```\n")


def test_a_reply_that_was_stopped_at_an_inner_fence_does_not_shorten_the_file(edit):
    files, focus = {"a.md": "# A\n```\nmake\n```\n"}, Focus("a.md", prefilled=True)
    with pytest.raises(EditError, match="ended at a fence"):
        edit(files, "```markdown\n# B", focus)


PAGE = "Changes\n=======\n\n- First.\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Changes\n=======\n", "History\n=======\n"),
        ("Changes\n=======\n\n", "Changes\n=======\n\n- Second.\n"),
        ("Changes\n", "History\n"),
        ("- First.\n", "- First.\n\nLicence\n=======\n"),
    ],
)
def test_a_headings_underline_is_no_divider(edit, old, new):
    reply = f"a.rst\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"
    assert edit({"a.rst": PAGE}, reply)["a.rst"] == PAGE.replace(old, new)


@pytest.mark.parametrize(
    "body",
    [
        f"<<<<<<< SEARCH\n{PAGE}>>>>>>> REPLACE",
        "<<<<<<< SEARCH\n- First.\n=======\n- Second.\n=======\n>>>>>>> REPLACE",
        "<<<<<<< SEARCH\n- First.\n=======\n- Second.\n<<<<<<< SEARCH\n>>>>>>> REPLACE",
        "- First.\n=======\n- Second.\n>>>>>>> REPLACE",
        "<<<<<<< ORIGINAL\n- First.\n=======\n- Second.\n>>>>>>> UPDATED",
        "------- SEARCH\n- First.\n=======\n- Second.\n+++++++ REPLACE",
        "<<<<<<< HEAD\n- First.\n=======\n- Second.\n>>>>>>> main",
        "*** Begin Patch\n*** Update File: a.rst\n-- First.\n+- Second.\n*** End Patch",
        "The change\n@@ -4 +4 @@\n-- First.\n+- Second.",
    ],
)
def test_no_marker_lands_in_a_file(edit, body):
    with pytest.raises(EditError, match=r"marker|exactly one"):
        edit({"a.rst": PAGE}, f"a.rst\n```\n{body}\n```\n")
