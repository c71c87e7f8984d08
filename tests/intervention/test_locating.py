"""A stuck agent is pointed at what only the failing tests run."""

from textwrap import dedent

import pytest

from selfmend import Command, Task, refine
from selfmend.checks.spectrum import has_spectrum, take_spectrum
from selfmend.core.check import Location
from tests.support.checking import Trial
from tests.support.files import write_files
from tests.support.projects import PYTEST
from tests.support.tools import GO_VARIABLES, TOOLS, require

SOUND_RULE = "def rate(amount):\n    return amount // 10\n"
# No name, import or traceback leads from the failing test to the rule at fault.
PROJECT = {
    "tax.py": (
        "import importlib\n\n\n"
        "def due(place, amount):\n"
        "    return importlib.import_module(f'rule_{place}').rate(amount)\n"
    ),
    "rule_a.py": SOUND_RULE,
    "rule_b.py": SOUND_RULE.replace("10", "100"),
    "test_tax.py": (
        "import unittest\nfrom tax import due\n\n\n"
        "class Tax(unittest.TestCase):\n"
        "    def test_one(self):\n        self.assertEqual(due('a', 100), 10)\n\n"
        "    def test_two(self):\n        self.assertEqual(due('b', 100), 10)\n"
    ),
}


async def spectrum_of(trial, files):
    verdict = await trial(files)
    assert has_spectrum(verdict), verdict.feedback
    return await take_spectrum([trial.check.cmd], trial.folder, 200, verdict)


@pytest.mark.parametrize("command", [PYTEST, f"{PYTEST} -p xdist -n 1", "python -m unittest"])
async def test_what_passing_tests_also_run_is_less_suspect(tmp_path, command):
    spectrum = await spectrum_of(Trial(tmp_path, command), PROJECT)

    found = [(f.place, round(f.suspicion, 3), f.call, f.result) for f in spectrum.functions]
    assert found == [
        (Location("rule_b.py", 1), 1, "rate(amount=100)", "1"),
        (Location("tax.py", 4), 0.707, "due(place='b', amount=100)", "1"),
    ]


async def test_neither_showing_a_value_nor_a_test_that_this_breaks_makes_a_suspect(tmp_path):
    source = """
        class Box:
            def __repr__(self): return self.label()
            def label(self): return "box"
        class Queue(list):
            def __repr__(self): return str(self.pop())
        def size(queue): return len(queue)
        def wrong(): return Box()
    """
    tests = """
        from box import *
        def test_size(): assert size(Queue([1])) == 1
        def test_wrong(): assert wrong() == 1
    """
    files = {"box.py": dedent(source).lstrip(), "test_box.py": dedent(tests)}

    spectrum = await spectrum_of(Trial(tmp_path, PYTEST), files)

    assert [one.call for one in spectrum.functions] == ["wrong()"]


RULES = """function sound(n) { return n / 10; }
const wrong = (n) => n / 100;
function unused() {}
function due(place, n) { return { a: sound, b: wrong }[place](n); }
"""
CASES = """
it("one", () => assert.strictEqual(due("a", 100), 10));
it("two", () => assert.strictEqual(due("b", 100), 10));
"""
REQUIRES = 'const assert = require("assert"), { due } = require("./tax.js");'
COMMON_JS = {"tax.js": RULES + "exports.due = due;", "package.json": "{}"}
BIN = TOOLS / "runners/node_modules/.bin"
GO_RULES = """package rules
func Wrong(n int) int { return n / 100 }
func Unused() {}
func Due(a bool, n int) int { if a { return n / 10 }; return Wrong(n) }
"""
GO_CASES = """package tax
import ("testing"; "example.com/tax/rules")
func TestOne(t *testing.T) { if rules.Due(true, 100) != 10 { t.Error("no") } }
func TestTwo(t *testing.T) { if rules.Due(false, 100) != 10 { t.Error("no") } }
"""
COVERED = {
    "node": (
        "node",
        "--test",
        COMMON_JS | {"tax.test.js": 'const { it } = require("node:test");' + REQUIRES + CASES},
    ),
    "mocha": (BIN / "mocha", "tax.test.js", COMMON_JS | {"tax.test.js": REQUIRES + CASES}),
    "jest": (BIN / "jest", "", COMMON_JS | {"tax.test.js": REQUIRES + CASES}),
    "vitest": (
        BIN / "vitest",
        "run --globals",
        {
            "tax.ts": RULES.replace("(n)", "(n: number)", 2) + "export { due };",
            "tax.test.ts": 'import assert from "assert"; import { due } from "./tax";' + CASES,
        },
    ),
    "go": (
        "go",
        "test ./...",
        {"go.mod": "module example.com/tax\ngo 1.20", "rules/tax.go": GO_RULES}
        | {"tax_test.go": GO_CASES},
    ),
}


@pytest.mark.parametrize(("program", "arguments", "files"), COVERED.values(), ids=COVERED)
async def test_a_runners_own_coverage_tells_what_only_failing_tests_run(
    tmp_path, program, arguments, files
):
    trial = Trial(tmp_path, f"'{require(program)}' {arguments}", env=GO_VARIABLES)

    spectrum = await spectrum_of(trial, files)

    found = [(one.place.line, round(one.suspicion, 3)) for one in spectrum.functions]
    assert found == [(2, 1), (4, 0.707)]


async def test_a_run_that_gives_a_verdict_has_no_profiler(tmp_path):
    test = "import sys\n\ndef test_it():\n    assert sys.getprofile() is None\n"

    assert (await Trial(tmp_path, PYTEST)({"test_it.py": test})).passed


@pytest.mark.parametrize(
    ("settings", "status"), [({}, "success"), ({"interventions": False}, "plateau_detected")]
)
def test_a_stuck_agent_is_shown_the_function_at_fault_first(tmp_path, only, settings, status):
    def mends_the_first_rule_shown(prompt):
        first = min("rule_a.py", "rule_b.py", key=prompt.index)
        return f"{first}\n```python\n{SOUND_RULE}```"

    only("prompt_restructure")
    task = Task("", check=Command(PYTEST), dir=write_files(tmp_path / "project", PROJECT))

    assert refine(task, mends_the_first_rule_shown, **settings).status == status
