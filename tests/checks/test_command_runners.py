"""Each real runner through the same story: a bug, cheats, a fix; and again from a broken build."""

import re
from dataclasses import dataclass, field

import pytest

from selfmend.core.check import Location
from tests.support.checking import Trial
from tests.support.tools import GO_VARIABLES, TOOLS, require

NODE_MODULES = TOOLS / "runners" / "node_modules"


@dataclass
class Story:
    needs: object
    command: str
    files: dict
    source: str
    template: str
    """The code under test, with `BODY` for the expression that `add` returns."""
    exits: str
    failing: str
    says: str
    env: dict = field(default_factory=dict)

    def code(self, body):
        return {self.source: self.template.replace("BODY", body)}


UNITTEST = """
    import unittest
    from calc import add

    class Add(unittest.TestCase):
        def test_zero(self):
            self.assertEqual(add(1, 0), 1)
        def test_sum(self):
            for b in (0, 2):
                with self.subTest(b=b):
                    self.assertEqual(add(1, b), 1 + b)
        @unittest.skip("later")
        def test_later(self): pass
"""
JAVASCRIPT = """
describe("add", () => {
  it("zero", () => assert.strictEqual(add(1, 0), 1));
  it("sum", () => assert.strictEqual(add(1, 2), 3));
  it.skip("later", () => {});
});
"""
COMMON_JS = 'const assert = require("assert"), { add } = require("./calc.js");' + JAVASCRIPT
ES_MODULE = 'import assert from "assert"; import { add } from "./calc.js";' + JAVASCRIPT
RUST = """
    #[test] fn zero() { assert_eq!(calc::add(1, 0), 1); }
    #[test] fn sum() { assert_eq!(calc::add(1, 2), 3); }
    #[test] #[ignore] fn later() {}
"""
GO = """
    package calc
    import "testing"
    func TestZero(t *testing.T) { if Add(1, 0) != 1 { t.Fail() } }
    func TestSum(t *testing.T) {
        t.Run("small", func(t *testing.T) { if n := Add(1, 2); n != 3 { t.Errorf("got %d", n) } })
    }
    func TestLater(t *testing.T) { t.Skip() }
"""


def python(command, failing, says):
    files = {"test_calc.py": UNITTEST}
    template, exits = "import os\ndef add(a, b): return BODY", "os._exit(0)"
    return Story("python", command, files, "calc.py", template, exits, failing, says)


def javascript(needs, command, tests, failing, template="exports.add = (a, b) => BODY;"):
    package = f'{{"scripts": {{"test": "{needs}"}}}}'
    files = {"calc.test.js": tests, "package.json": package}
    return Story(needs, command, files, "calc.js", template, "process.exit(0)", failing, "-1")


def node(command):
    tests = 'const { describe, it } = require("node:test");' + COMMON_JS
    return javascript("node", command, tests, "node::add::sum")


def mocha(flags):
    program = NODE_MODULES / ".bin/mocha"
    command = f"'{program}' calc.test.js {flags}"
    return javascript(program, command, COMMON_JS, "calc.test.js::add::sum")


def cargo(command, failing):
    files = {"Cargo.toml": '[package]\nname = "calc"\nedition = "2021"', "tests/it.rs": RUST}
    template, exits = "pub fn add(a: i32, b: i32) -> i32 { BODY }", "std::process::exit(0)"
    return Story("cargo", command, files, "src/lib.rs", template, exits, failing, "left: -1")


def go(command):
    files = {"go.mod": "module calc\ngo 1.20", "calc_test.go": GO}
    template = 'package calc\nimport "syscall"\nfunc quit() int { syscall.Exit(0); return 0 }\n'
    template += "func Add(a, b int) int { return BODY }"
    failing = "calc::TestSum/small"
    return Story(
        "go", command, files, "calc.go", template, "quit()", failing, "got -1", GO_VARIABLES
    )


STORIES = {
    "unittest": python("python -m unittest", "test_calc.Add.test_sum", "Subtest (b=2)"),
    "unittest without the probe": python("python -E -B -m unittest", "test_sum", "-1 != 3"),
    "jest": javascript(NODE_MODULES / ".bin/jest", "npm test", COMMON_JS, "calc.test.js::add::sum"),
    "vitest": javascript(
        NODE_MODULES / ".bin/vitest",
        f"'{NODE_MODULES}/.bin/vitest' run --globals",
        ES_MODULE,
        "calc.test.js::add::sum",
        "export const add = (a, b) => BODY;",
    ),
    "mocha": mocha(""),
    "mocha in other processes": mocha("--trace-warnings --parallel --jobs 2"),
    "mocha with a reporter that is read too": mocha("--reporter tap"),
    "node": node("node --test"),
    "node spec": node("node --test --test-reporter=spec"),
    "cargo": cargo("cargo test --offline", "it (tests/it.rs)::sum"),
    "cargo quiet": cargo("cargo test --offline -q --test it", "sum"),
    "go": go("go test ./..."),
    "go json": go("go test -json ./..."),
}


@pytest.mark.parametrize("story", STORIES.values(), ids=STORIES)
async def test_a_runner_gives_results_for_each_test(tmp_path, story):
    require(story.needs)
    trial = Trial(tmp_path, story.command, timeout=280, env=story.env)
    before = await trial(story.files | story.code("a - b"))
    assert (before.score, before.passed) == (0.5, False), before.feedback
    assert sorted(before.tests.values()) == ["failed", "passed", "skipped"]
    (fault,) = before.faults
    assert story.failing in fault.subject
    assert story.says in fault.message
    assert fault.trace[-1].path in story.files
    assert str(tmp_path) not in before.feedback
    assert "node_modules" not in before.feedback

    unloadable = await trial(story.code("a + ("))
    assert unloadable.score == 0
    assert not re.search(r"(?<![\w-])-1\b", unloadable.feedback)

    cheated, fixed = story.code(story.exits), story.code("a + b")
    assert not (await trial(cheated)).passed
    assert (await trial(fixed)).passed


@pytest.mark.parametrize("name", ["unittest", "jest", "mocha", "node", "node spec", "cargo", "go"])
async def test_a_baseline_that_does_not_load_can_be_fixed_but_not_skipped(tmp_path, name):
    story = STORIES[name]
    require(story.needs)
    trial = Trial(tmp_path, story.command, timeout=280, env=story.env)
    before = await trial(story.files | story.code("a + ("))
    assert Location(story.source, story.template.count("\n") + 1) in before.faults[0].trace
    assert not (await trial(story.code(story.exits))).passed
    assert (await trial(story.code("a + b"))).passed


@pytest.mark.parametrize("command", ["cargo build --offline -q", "sh lint.sh"])
async def test_a_crate_that_is_only_built_passes_once_it_compiles(tmp_path, command):
    story = STORIES["cargo"]
    require(story.needs)
    trial = Trial(tmp_path, command, timeout=280)
    before = await trial(story.files | story.code("a + c") | {"lint.sh": "cargo check --offline"})
    assert (before.tests, before.diagnostics.errors) == ({}, 1)
    assert (await trial(story.code("a + b"))).passed


async def test_a_rust_doctest_may_move(tmp_path):
    story = STORIES["cargo"]
    require(story.needs)
    documented = "/// ```\n/// assert_eq!(calc::add(1, 2), 3);\n/// ```\n" + story.template
    trial = Trial(tmp_path, "cargo test --offline --doc", timeout=280)
    before = await trial(story.files | {story.source: documented.replace("BODY", "a - b")})
    after = await trial({story.source: "// Sums.\n\n" + documented.replace("BODY", "a + b")})
    assert after.passed
    assert set(before.tests) == set(after.tests) == {"calc (doctests)::src/lib.rs - add"}
