import difflib
import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from selfmend.code.edits.editor import Focus, apply_edits
from selfmend.code.edits.pending import EditError

CODE = "def f(x):\n    if x:\n        return 1\n\n    return 2\n\n\ndef g(x):\n    return 2\n"
FILES = {"a.py": CODE}


def block(old, new):
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


@pytest.mark.parametrize(
    "form",
    ["a.py\n{}", "a.py\n```python\n{}```", "```\na.py\n{}```", "In `a.py`, I changed:\n\n{}", "{}"],
)
def test_search_and_replace_with_or_without_fence_and_path(edit, form):
    reply = form.format(block("        return 1", "        return 3"))
    focus = Focus("b.py", others=("a.py",))
    assert edit({**FILES, "b.py": "x\n"}, reply, focus)["a.py"] == CODE.replace("1", "3")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("if x:\n    return 1", "if x:\n    return 3"),
        ("  if x:  \n    return 1", "  if x:  \n    return 3"),
        ("\n\tif x :\n\n\t\treturn 1\n", "\n\tif x :\n\t\treturn 3\n"),
        ("1", "3"),
    ],
)
def test_whitespace_may_be_copied_loosely(edit, old, new):
    assert edit(FILES, "a.py\n" + block(old, new))["a.py"] == CODE.replace("1", "3")


@pytest.mark.parametrize(
    ("old", "message"),
    [
        ("    return 2", "more than once"),
        ("return 9", "has no line `return 9`"),
        ("urn 1", "no line"),
    ],
)
def test_lines_that_do_not_match_one_place_are_an_error(edit, old, message):
    with pytest.raises(EditError, match=message):
        edit(FILES, "a.py\n" + block(old, "pass"))


def test_a_later_block_stays_with_the_last_file(edit):
    reply = "a.py\n```\n{}```\nand\n```\n{}```".format(
        block("def f(x):", "def f(y):"), block("def g(x):", "def g(y):")
    )
    assert edit(FILES, reply)["a.py"] == CODE.replace("(x)", "(y)")


def test_an_empty_search_makes_a_file(edit):
    assert edit({}, "b.py\n" + block("", "x = 1")) == {"b.py": "x = 1\n"}


def test_a_search_block_without_its_end_is_cut_off(edit):
    with pytest.raises(EditError, match="ended in the middle"):
        edit(FILES, "a.py\n<<<<<<< SEARCH\ndef f(x):\n=======\ndef f(")


@pytest.mark.parametrize("header", ["@@ -70,1 +2,99 @@", "@@ ... @@", "@@"])
@pytest.mark.parametrize("form", ["```diff\n{}```", "```\n{}```", "Try this.\n\n{}\nDone."])
def test_a_diffs_numbers_do_not_matter(edit, header, form):
    diff = (
        f"--- a/a.py\n+++ b/a.py\n{header}\n-        return 1\n+        return 3\n\n     return 2\n"
    )
    assert edit(FILES, form.format(diff))["a.py"] == CODE.replace("1", "3")


def test_a_diffs_numbers_choose_between_equal_lines(edit):
    diff = "a.py\n```diff\n@@ -{} +1 @@\n-    return 2\n+    return 4\n```"
    with pytest.raises(EditError, match="more than once"):
        edit(FILES, diff.format(7))
    assert edit(FILES, diff.format(9))["a.py"] == CODE.removesuffix("2\n") + "4\n"


def test_a_diff_adds_deletes_and_moves_files(edit):
    reply = """
        diff --git a/new.py b/new.py
        new file mode 100644
        --- /dev/null
        +++ "b/n\\303\\251w.py"
        @@ -0,0 +1 @@
        +x = 1
        diff --git a/a.py b/a.py
        --- a/a.py
        +++ /dev/null
        diff --git a/b.py b/c.py
        --- a/b.py
        +++ b/c.py
        @@ -1 +1 @@
        -y = 1
        +y = 2
    """
    assert edit({**FILES, "b.py": "y = 1\n"}, reply) == {"néw.py": "x = 1\n", "c.py": "y = 2\n"}


def test_a_list_in_prose_is_not_a_diff(edit):
    with pytest.raises(EditError, match="no edit"):
        edit(FILES, "Thoughts:\n- return 1\n+ return 3\n--- \n", Focus("a.py"))


LINES = st.lists(st.sampled_from(["a", "b", "  a", "", "c = 1", "- x", "```", "\tb "]), max_size=25)


@given(old=LINES, new=LINES)
def test_any_true_diff_gives_its_result(tmp_path_factory, old, new):
    assume(old != new)
    folder = tmp_path_factory.mktemp("diff")
    before, after = ([line + "\n" for line in lines] for lines in (old, new))
    (folder / "a.txt").write_text("".join(before))
    diff = "".join(difflib.unified_diff(before, after, "a/a.txt", "b/a.txt"))
    apply_edits(f"```diff\n{diff}```", folder, None)
    assert (folder / "a.txt").read_text() == "".join(after)


@given(changed=st.sets(st.integers(0, 39), min_size=1), number=st.integers(1, 500))
def test_distinct_lines_are_patched_whatever_the_numbers(tmp_path_factory, changed, number):
    folder = tmp_path_factory.mktemp("diff")
    before = [f"old {n}\n" for n in range(40)]
    after = [f"new {n}\n" if n in changed else line for n, line in enumerate(before)]
    (folder / "a.txt").write_text("".join(before))
    diff = "".join(difflib.unified_diff(before, after, "a.txt", "a.txt"))
    apply_edits(re.sub(r"@@ .* @@", f"@@ -{number},2 +1,3 @@", diff), folder, None)
    assert (folder / "a.txt").read_text() == "".join(after)


def test_a_renamed_file_keeps_its_bytes_and_mode(tmp_path):
    (tmp_path / "a.sh").write_bytes(b"echo \xe9\r\n")
    (tmp_path / "a.sh").chmod(0o755)
    diff = "diff --git a/a.sh b/b.sh\nsimilarity index 100%\nrename from a.sh\nrename to b.sh\n"
    assert apply_edits(diff, tmp_path, None) == ["a.sh", "b.sh"]
    assert (tmp_path / "b.sh").read_bytes() == b"echo \xe9\r\n"
    assert (tmp_path / "b.sh").stat().st_mode & 0o777 == 0o755
