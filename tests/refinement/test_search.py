"""The search that a small model's attempts get, with no call."""

import shutil
from unittest.mock import Mock

import pytest

from selfmend import Command, Task, refine
from selfmend.backends.function import FunctionAgent
from selfmend.core.backend import Reply, Traits
from selfmend.refinement.search import _Finds, next_find
from tests.support.files import write_files
from tests.support.projects import PYTEST

CART = """\
class Base:
    def total(self, prices):
        return sum(prices)


class Cart(Base):
    def total(self, prices):
        total = super().total(prices)
        {}
        return total
"""
TESTS = """\
from cart import Cart

def test_small():
    assert Cart().total([2, 7]) == 9

def test_large():
    assert Cart().total([6, 4]) == 0
"""


@pytest.fixture
def replies(monkeypatch):
    """What a small model is yet to say. It repeats the last."""
    script = ["No idea."]

    class Small(FunctionAgent):
        traits = Traits(8192, small=True)

        async def ask(self, request, on_progress):
            return Reply(script.pop(0) if script[1:] else script[0])

    monkeypatch.setattr("selfmend.runtime.agents.open_backend", lambda _: Small(print))
    monkeypatch.setattr("selfmend.checks.screening.PATIENCE", 100)
    return script


def cart(folder, line):
    files = {"cart.py": CART.format(line), "test_cart.py": TESTS}
    return write_files(folder / "project", files)


def fix(project, check=PYTEST, **settings):
    return refine(Task("", Command(check), dir=project), "local", max_attempts=1, **settings)


def test_a_wrong_operator_is_mended_with_no_call_though_other_mutants_hang(tmp_path, replies):
    project = cart(tmp_path, "while total > 10: total -= 10")

    result = fix(project)

    assert (result.status, result.usage.calls) == ("success", 0)
    assert [one.agent for one in result.history] == ["search (no call)"]
    assert "found with no call" in result.recommendation
    assert (project / "cart.py").read_text() == CART.format("while total >= 10: total -= 10")


@pytest.mark.parametrize("off", ["search", "interventions"])
def test_it_can_be_turned_off(tmp_path, replies, off):
    result = fix(cart(tmp_path, "while total > 10: total -= 10"), **{off: False})

    assert [one.kind for one in result.history] == ["unusable"]


def test_the_good_hunk_of_the_last_failed_attempt_is_kept(tmp_path, replies):
    files = {
        "text.py": "def slug(text):\n    text = text.strip()\n    return text\n",
        "test_text.py": "from text import slug\ndef test_it():\n    assert slug(' a b') == 'a-b'\n",
    }
    project = write_files(tmp_path / "project", files)
    replies[:] = ["def slug(text):\n    text = text.title()\n    return text.replace(' ', '-')\n"]

    result = fix(project)

    assert (result.status, result.usage.calls) == ("success", 1)
    assert [one.technique for one in result.history] == [None, "recombination"]
    assert "strip()\n    return text.replace" in (project / "text.py").read_text()


@pytest.mark.parametrize(
    ("body", "doubt"),
    [
        ("if name == 'a':\n        raise ValueError\n    return name", "removed or disabled code"),
        ("if not name:\n        return name\n    raise ValueError", "removed or disabled code"),
        ("return default", "only one test speaks for it"),
    ],
)
def test_a_doubtful_find_is_held_and_costs_the_agent_no_attempt(tmp_path, replies, body, doubt):
    files = {
        "names.py": f"def check(name, default=None):\n    {body}\n",
        "test_names.py": "from names import check\ndef test_it():\n    assert check('a') == 'a'\n",
    }
    project = write_files(tmp_path / "project", files)

    held = fix(project)

    assert (held.status, held.usage.calls) == ("human_needed", 1)
    assert doubt in held.recommendation
    assert (project / "names.py").read_text() == files["names.py"]


async def test_a_find_that_is_held_for_one_expert_does_not_hide_anothers():
    held = Mock(expert=2, searched=True, accepted=True, doubts=["A doubt."])
    context, draft = Mock(attempts=[held]), Mock()
    context.run.journal.get.return_value = _Finds((draft,), 0)

    assert await next_find(context, 1, []) is draft


def test_a_disabled_guard_is_held_though_a_new_entry_was_run_before_it(tmp_path, replies):
    rows = "".join(f"    '{key}': 1,\n" for key in ("AT", "DE", "FR", "IT"))
    files = {
        "codes.py": f"CODES = {{\n{rows}}}\n\n\n"
        "def check(code):\n    if code == 'ES':\n        raise ValueError(len(CODES))\n"
        "    return code\n",
        "test_codes.py": "from codes import CODES, check\n"
        "def test_it():\n    assert check('ES') not in CODES\n"
        "def test_size():\n    assert len(CODES) == 4\n",
    }

    held = fix(write_files(tmp_path / "project", files))

    assert held.status == "human_needed"
    assert "removed or disabled code" in held.recommendation


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_another_runner_screens_each_mutant_in_a_run_of_its_own(tmp_path, replies, monkeypatch):
    monkeypatch.setattr("selfmend.refinement.search.FIRST_SECONDS", 300)
    test = (
        "const adult = require('./adult')\n"
        "require('node:test')('adult', () => require('node:assert').ok(adult(18) && adult(19)))\n"
    )
    source = "function adult(age) {\r\n  return age > 18\r\n}\r\nmodule.exports = adult"
    project = write_files(tmp_path / "project", {"adult.js": source, "adult.test.js": test})

    result = fix(project, "node --test")

    assert (result.status, result.usage.calls) == ("success", 0)
    assert (project / "adult.js").read_bytes() == source.replace(">", ">=").encode()


@pytest.mark.parametrize(
    ("ending", "status"),
    [(" text.replace(' ', '-')", "success"), (" '-'.join('ab')", "human_needed")],
)
def test_a_replys_encodable_lines_are_screened_and_its_start_holds_no_secret(
    tmp_path, monkeypatch, ending, status
):
    secret, asked = "sk-ant-" + "a1B2" * 10, []
    endings = [" text.title()", f"{ending}  # €", ending]

    class Local(FunctionAgent):
        traits = Traits(8192, small=True, finishes_lines=True)

        async def ask(self, request, on_progress):
            asked.append(request)
            starts = (start.rpartition("\n")[2] for start in request.line_starts)
            return Reply("\n".join(one + endings[n % 3] for n, one in enumerate(starts)))

    monkeypatch.setattr("selfmend.runtime.agents.open_backend", lambda _: Local(print))
    monkeypatch.setattr("selfmend.refinement.search.FIRST_SECONDS", 0.2)
    source = f'# coding: ascii\ndef _dashed(text):\n    """Not {secret}."""\n    return text\n'
    files = {
        "text.py": f"{source}\n\nslug = _dashed\n",
        "test_text.py": "from text import slug\ndef test_it():\n    assert slug('a b') == 'a-b'\n",
    }
    project = write_files(tmp_path / "project", files)

    result = refine(Task("", Command(PYTEST), dir=project), "local", max_attempts=3)

    assert result.status == status
    assert f"+    return{ending}\n" in result.solution
    assert any("Not " in request.prefill for request in asked)
    assert secret not in repr(asked)
