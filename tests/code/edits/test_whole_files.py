import pytest

from selfmend.code.edits.editor import Focus, apply_edits
from selfmend.code.edits.pending import EditError
from tests.support.files import write_files

OLD = "def add(a, b):\n    return a - b\n"
NEW = "def add(a, b):\n    return a + b\n"


@pytest.mark.parametrize(
    "opening",
    [
        "src/calc.py\n```python",
        "**src/calc.py**\n\n```python",
        "### File: `src/calc.py`\n```",
        "1. `src/calc.py` (updated):\n```py",
        "Here is the corrected `src/calc.py`, which `a.b` needs:\n```python",
        "```src/calc.py",
        "```python src/calc.py",
        "```python:src/calc.py",
        '```python title="src/calc.py"',
        "```python\n# src/calc.py",
        "```python\n# File: src/calc.py",
        "./src/calc.py\n```python\n# calc.py",
        "src\\calc.py\n```python",
    ],
)
def test_the_path_is_found_wherever_it_is_written(edit, opening):
    assert edit({"src/calc.py": OLD}, f"{opening}\n{NEW}```\nDone.") == {"src/calc.py": NEW}


def test_a_bare_name_means_the_file_that_was_shown(edit):
    reply = f"calc.py\n```python\n{NEW}```"
    assert edit({"src/calc.py": OLD}, reply, Focus("src/calc.py")) == {"src/calc.py": NEW}


def test_code_without_a_path_goes_to_the_shown_file_that_defines_it(edit):
    files = {"a.py": "def other():\n    pass\n", "calc.py": OLD}
    reply = f"Fixed:\n```python\n{NEW}```\nThen:\n```bash\npytest\n```\n```python\nadd(1, 2)\n```"
    assert edit(files, reply, Focus("a.py", others=("calc.py",))) == {**files, "calc.py": NEW}


def test_of_before_and_after_the_last_counts(edit):
    reply = f"It was:\n```python\n{OLD}```\nIt should be:\n```python\n{NEW}```"
    assert edit({"calc.py": OLD}, reply, Focus("calc.py")) == {"calc.py": NEW}


def test_a_reply_that_is_nothing_but_code_needs_no_fence(edit):
    assert edit({"calc.py": OLD}, NEW, Focus("calc.py")) == {"calc.py": NEW}


def test_a_command_after_a_mention_of_a_file_is_not_that_file(edit):
    reply = f"calc.py\n```python\n{NEW}```\nNow run `calc.py`:\n```sh\npython calc.py\n```"
    assert edit({"calc.py": OLD}, reply) == {"calc.py": NEW}


def test_new_files_and_their_folders_are_made(edit):
    reply = "pkg/__init__.py\n```\n```\nCreate `pkg/é 1/x.json`:\n```json pkg/x.json\n{}\n```"
    assert edit({}, reply) == {"pkg/__init__.py": "", "pkg/x.json": "{}\n"}


def test_fences_inside_a_file_do_not_end_it(edit):
    page = "# Use\n```sh\nmake\n```\nThat is all.\n"
    assert edit({}, f"README.md\n```markdown\n{page}```") == {"README.md": page}


def test_a_fence_in_a_list_loses_the_lists_indentation(edit):
    reply = "1. calc.py\n   ```python\n   def add(a, b):\n       return a + b\n   ```"
    assert edit({"calc.py": OLD}, reply) == {"calc.py": NEW}


def test_a_whole_file_may_drop_a_private_helper_and_an_import(edit):
    old = "import os\ndef _less(a, b):\n    return a - b\ndef add(a, b):\n    return _less(a, b)\n"
    assert edit({"calc.py": old}, f"calc.py\n```\n{NEW}```") == {"calc.py": NEW}


def test_a_script_without_definitions_is_replaced(edit):
    reply = "```python\nprint('hello')\n```"
    assert edit({"a.py": "print('helo')\n"}, reply, Focus("a.py")) == {"a.py": "print('hello')\n"}


def test_a_demonstration_after_a_whole_module_is_dropped(edit):
    reply = f"calc.py\n```python\n{NEW}\nx = add(1, 2)\nprint(x)\n```"
    assert edit({"calc.py": OLD}, reply) == {"calc.py": NEW}


def test_a_fragment_never_replaces_a_longer_file(edit):
    settings = "".join(f"key{n}: {n}\n" for n in range(20))
    with pytest.raises(EditError, match=r"neither all of a\.yml"):
        edit({"a.yml": settings}, "a.yml\n```yaml\nkey3: 4\n```")


@pytest.mark.parametrize("reply", ["", "It looks fine.", "Yes", "```sh\nrm x\n```"])
def test_a_reply_without_an_edit_is_an_error(edit, reply):
    with pytest.raises(EditError, match="no edit"):
        edit({"calc.py": OLD}, reply, Focus("calc.py"))


def test_an_unclosed_fence_is_a_cut_off_reply_unless_the_prompt_stopped_it(edit):
    with pytest.raises(EditError, match="ended in the middle"):
        edit({"calc.py": OLD}, f"```python\n{NEW}", Focus("calc.py"))
    assert edit({}, f"```python\n{NEW}", Focus("calc.py", prefilled=True)) == {"calc.py": NEW}


def test_only_files_that_differ_are_reported(tmp_path):
    write_files(tmp_path, {"a.py": OLD, "b.py": OLD})
    assert apply_edits(f"a.py\n```\n{OLD}```\nb.py\n```\n{NEW}```", tmp_path, None) == ["b.py"]


def test_a_statement_is_dropped_only_by_a_reply_that_starts_like_the_file(edit):
    files = {"calc.py": f'"""Sums."""\n{OLD}main()\n'}
    kept = edit(files, f"calc.py\n```\n# Fixed.\n{NEW}```")
    assert kept == {"calc.py": f'"""Sums."""\n{NEW}main()\n'}
    assert edit(files, f'calc.py\n```\n"""Sums."""\n{NEW}```') == {"calc.py": f'"""Sums."""\n{NEW}'}


def test_code_in_a_models_reasoning_is_not_applied(edit):
    reply = f"<think>\nother.py\n```\nx = 1\n```\n</think>\ncalc.py\n```\n{NEW}```"
    assert edit({"calc.py": OLD}, reply) == {"calc.py": NEW}
