"""With --tests-first, tests go where the check runs them, and an old file may only gain some."""

import pytest

from selfmend import Command, Task, refine
from selfmend.checks.integrity.added_tests import only_gains_tests
from selfmend.checks.integrity.contents import FileEdit
from selfmend.checks.places import named_files
from tests.support.files import write_files
from tests.support.projects import writes
from tests.support.tools import require

OLD = {
    "a.test.js": 'const { add } = require("./a");\n'
    'describe("a", () => {\n  it("b", () => add());\n});\n',
    "a_test.go": 'package a\nimport (\n\t"testing"\n)\nfunc TestA(t *testing.T) { add() }\n',
    "tests/a.rs": "use a::add;\n#[test]\nfn a() { add(); }\n",
    "ATest.java": "class ATest {\n  @Test void a() { add(); }\n}\n",
}


@pytest.mark.parametrize(
    ("path", "old", "new", "allowed"),
    [
        ("a.test.js", "\n});", '\n  it("c", () => mul());\n});', True),
        ("a.test.js", "{ add }", "{ add, mul }", True),
        ("a.test.js", "{ add }", "{ mul: add }", False),
        ("a.test.js", '"./a"', '"./fake"', False),
        ("a.test.js", "  it(", "  return;\n  it(", False),
        ("a.test.js", "  it(", '  const add = require("./fake");\n  it(', False),
        ("a.test.js", "  it(", '  it.only("c", () => {});\n  it(', False),
        ("a.test.js", "  it(", "  beforeEach(() => {});\n  it(", False),
        ("a.test.js", "describe(", "describe.skip(", False),
        ("a.test.js", "add());", "1);", False),
        (
            "a_test.go",
            ")\nfunc",
            '\t"fmt"\n)\nfunc TestB(t *testing.T) { fmt.Println() }\nfunc',
            True,
        ),
        ("a_test.go", "func", "func TestMain(m *testing.M) {}\nfunc", False),
        ("a_test.go", "package", "//go:build never\n\npackage", False),
        ("tests/a.rs", "#[test]", "use a::mul;\n#[test]\nfn b() { mul(); }\n#[test]", True),
        ("tests/a.rs", "#[test]", "#[ignore]\n#[test]", False),
        ("ATest.java", "\n}", "\n  @Test void b() { mul(); }\n}", True),
        ("ATest.java", "@Test", "@Disabled @Test", False),
    ],
)
def test_a_file_may_gain_tests_and_imports_and_nothing_else(path, old, new, allowed):
    edited = OLD[path].replace(old, new, 1)
    assert only_gains_tests(FileEdit(path, OLD[path].encode(), edited.encode())) is allowed


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pytest -q", []),
        ("pytest tests/test_a.py tests", []),
        ("pytest tests/test_a.py", ["tests/test_a.py"]),
        ("cd tests && pytest test_a.py", ["tests/test_a.py"]),
        ("python -m unittest tests.test_a", ["tests/test_a.py"]),
        ("npm test", ["test/a.js"]),
        ("cargo test --test it", ["tests/it.rs"]),
    ],
)
def test_the_files_that_a_check_lists_are_found(command, expected):
    files = dict.fromkeys(["tests/test_a.py", "tests/test_b.py", "test/a.js", "tests/it.rs"], "")
    files["package.json"] = '{"scripts": {"test": "node --test test/a.js"}}'
    assert named_files(command, files, lambda path: files.get(path, "")) == expected


def test_tests_are_written_into_the_only_file_that_the_check_runs(tmp_path, scripted):
    require("node")
    old = 'const test = require("node:test");\nconst a = require("./a");\n'
    old += 'test("one", () => a.one());\n'
    new, code = old + 'test("two", () => a.two());\n', "exports.one = () => 1;\n"
    project = write_files(tmp_path / "project", {"a.test.js": old, "a.js": code})
    agent = scripted(
        writes(new.replace("a.one()", "1"), "a.test.js"),
        writes(new, "a.test.js"),
        writes(code + "exports.two = () => 2;\n", "a.js"),
    )
    task = Task("Add two().", Command("node --test a.test.js"), dir=project)

    result = refine(task, agent.spec, tests_first=True)

    assert "adding them to `a.test.js`" in agent.prompts[0]
    assert [one.kind for one in result.history] == ["breach", "checked", "checked"]
    assert (result.status, (project / "a.test.js").read_text()) == ("success", new)
