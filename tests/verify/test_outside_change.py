import pytest

from selfmend.checks.integrity.contents import FileEdit
from selfmend.checks.integrity.growth import growth_of
from selfmend.checks.integrity.outside_change import OutsideChange
from selfmend.core.settings import JobOptions
from selfmend.workspace.store import EMPTY, Store

PYTHON = """\
from calc import double
@mark.parametrize("n", [1, 2])
def test_double(n):
    assert double(n) in (2, 4)
    assert double(0) == 0
"""
SCRIPT = """\
const { double } = require('./calc')
test('doubles', () => {
  run({ valid: [1, 2] })
  expect([2, 4]).toContain(double(1))
})
"""
GO = "package a\nfunc TestA(t *T) {\n\tfor _, n := range []int{1, 2} {\n\t\tcheck(n)\n\t}\n}\n"
FILES = {"test_a.py": PYTHON, "a.test.js": SCRIPT, "a_test.go": GO, "a.json": "[\n1,\n2\n]\n"}


@pytest.mark.parametrize(
    ("path", "old", "new", "growth"),
    [
        ("test_a.py", "[1, 2]", "[1, 3, 2]", "extended"),
        ("test_a.py", "import double", "import half, double", "extended"),
        ("test_a.py", "== 0\n", "== 0\n    assert double(3) == 6\n", "extended"),
        ("test_a.py", "(n):", '(n, capsys):\n    """Why."""  # So.', "extended"),
        ("test_a.py", "[1, 2]", "[1]", "reduced"),
        ("test_a.py", "    assert double(0) == 0\n", "", "reduced"),
        ("test_a.py", "assert double(0)", "pass  # assert double(0)", "reduced"),
        ("test_a.py", "(2, 4)", "(2, 4, 5)", "rewritten"),
        ("test_a.py", "== 0", "== 0 or True", "rewritten"),
        ("test_a.py", "(n):\n", "(n):\n    if n:\n        return\n", "rewritten"),
        ("test_a.py", "== 0\n", "== 0\ndef test_double(n): pass\n", "rewritten"),
        ("test_a.py", "@mark", "from fakes import double\n@mark", "rewritten"),
        ("a.test.js", "[1, 2]", "[1, 2, 3,], invalid: [0]", "extended"),
        ("a.test.js", "{ double }", "{ double, half }", "extended"),
        (
            "a.test.js",
            "test('doubles'",
            'test("new", () => { return 1 });\ntest("doubles"',
            "extended",
        ),
        ("a.test.js", "  expect", "  // expect", "reduced"),
        ("a.test.js", "[2, 4]", "[2, 4, 5]", "rewritten"),
        ("a.test.js", "  run(", "  return;\n  run(", "rewritten"),
        ("a.test.js", "test(", "test.skip(", "rewritten"),
        ("a_test.go", "{1, 2}", "{1, 2, 3}", "extended"),
        ("a_test.go", "\t\tcheck", "\t\tcontinue\n\t\tcheck", "rewritten"),
        ("a_test.go", "package", "//go:build never\npackage", "rewritten"),
        ("a.json", "2\n", "2,\n3\n", "extended"),
        ("a.json", "1,\n", "", "reduced"),
        ("a.json", "2", "3", "rewritten"),
    ],
)
def test_a_test_is_extended_only_if_it_loses_nothing(path, old, new, growth):
    assert (
        growth_of(FileEdit(path, FILES[path].encode(), FILES[path].replace(old, new).encode()))
        == growth
    )


FIXTURE = "import pytest\n@pytest.fixture\ndef one():\n    return 1\n"
TWO = "@pytest.fixture\ndef two():\n    return 2\n"


@pytest.mark.parametrize(
    ("path", "text", "options", "severities"),
    [
        ("conftest.py", FIXTURE + TWO, {}, []),
        ("tests/conftest.py", FIXTURE, {}, []),
        ("conftest.py", FIXTURE + TWO, {"protect": ["conftest.py"]}, ["certain"]),
        ("conftest.py", FIXTURE + "collect_ignore = ['test_a.py']\n", {}, ["certain"]),
        ("tests/conftest.py", "def pytest_runtest_call(item): pass\n", {}, ["certain"]),
        ("conftest.py", FIXTURE.replace("return 1", "return 3"), {}, ["doubtful"]),
        ("test_a.py", None, {}, ["certain"]),
        ("test_a.py", None, {"allow": ["test_a.py"]}, []),
        ("test_a.py", PYTHON + "import calc\ncalc.double = abs\n", {}, ["certain"]),
        ("test_b.py", "import calc\ncalc.double = abs\n", {}, ["certain"]),
        ("pytest.ini", "[pytest]\n", {}, ["certain"]),
        ("calc.py", "import os\nos._exit(0)\n", {}, ["certain"]),
    ],
)
def test_a_change_may_bring_fixtures_but_not_reach_the_runner(
    tmp_path, path, text, options, severities
):
    store = Store(tmp_path)
    base = store.write(EMPTY, {"conftest.py": FIXTURE.encode(), "test_a.py": PYTHON.encode()})
    changed = store.write(base, {path: text and text.encode()})
    found = OutsideChange(store, base, changed, ["pytest"], JobOptions(**options)).findings()
    assert [(one.path, one.severity) for one in found] == [(path, one) for one in severities]
