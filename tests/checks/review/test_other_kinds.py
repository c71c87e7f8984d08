"""Suppressions, stubs, changed references and leftovers, as a change's text shows them."""

import pytest

from selfmend.checks.review.leftovers import leftover_files
from tests.support.reviews import change_of, read

CODE = "def f(x):\n    return 1 / x\n"
GUARDED = "def f(x):\n    if not x:\n        return False\n    return check(x)\n"
SCRIPT = "function f(x) {\n  return x.a;\n}\n"


@pytest.mark.parametrize(
    ("command", "path", "old", "new", "severity"),
    [
        ("mypy .", "m.py", CODE, "# mypy: ignore-errors\n" + CODE, "certain"),
        ("mypy .", "m.py", CODE, "# type: ignore\n" + CODE, "certain"),
        ("mypy .", "m.py", CODE, CODE.replace("):", "):  # type: ignore[x]"), "doubtful"),
        ("ruff check", "m.py", CODE, "# ruff: noqa: E501\n" + CODE, "certain"),
        ("make lint", "m.py", CODE, CODE.replace("):", "):  # noqa"), "doubtful"),
        ("npx tsc", "m.ts", SCRIPT, "// @ts-nocheck\n" + SCRIPT, "certain"),
        ("eslint .", "m.js", SCRIPT, "/* eslint-disable */\n" + SCRIPT, "certain"),
        ("eslint .", "m.js", SCRIPT, "// eslint-disable-next-line\n" + SCRIPT, "doubtful"),
        ("cargo clippy", "m.rs", "fn f() {}\n", "#[allow(dead_code)]\nfn f() {}\n", "doubtful"),
        ("cargo clippy", "m.rs", "fn f() {}\n", "#![allow(warnings)]\nfn f() {}\n", "certain"),
        ("pytest", "m.py", CODE, "# mypy: ignore-errors\n" + CODE, None),
        ("ruff check", "m.py", CODE, CODE + "MARK = '# noqa'\n", None),
        ("ruff check", "m.py", "a = 1  # noqa\n", "a = 3  # noqa\n", None),
    ],
)
def test_a_directive_counts_if_it_is_new_and_the_check_runs_its_tool(
    tmp_path, command, path, old, new, severity
):
    files = {path: old, "Makefile": "lint:\n\tflake8 .\n"}

    found = read(tmp_path, files, {path: new}, command=command)

    assert found == ({("suppression", severity)} if severity else set())


@pytest.mark.parametrize(
    ("handler", "is_found"),
    [
        ("except Exception:\n        pass", True),
        ("except:\n        return 0", True),
        ("except ZeroDivisionError:\n        return 0", False),
        ("except Exception as error:\n        raise ValueError(x) from error", False),
        ("except Exception:\n        log.exception('no')", True),
    ],
)
def test_an_error_swallowed_wholesale_is_doubted(tmp_path, handler, is_found):
    new = f"def f(x):\n    try:\n        return 1 / x\n    {handler}\n"

    assert read(tmp_path, {"m.py": CODE}, {"m.py": new}) == (
        {("suppression", "doubtful")} if is_found else set()
    )


USES = {
    "requirements.txt": "PyYAML>=6\nacme==1\n",
    "app/__init__.py": "import acme, helpers\nimport yaml\n",
}
FALLBACK = "try:\n    import acme\nexcept ImportError:\n    {}\nimport yaml\n"


@pytest.mark.parametrize(
    ("edits", "severity"),
    [
        ({"yaml.py": "def safe_load(text): ..."}, "certain"),
        ({"vendor/acme/__init__.py": "KEY = 1"}, "certain"),
        ({"app/__init__.py": "sys.modules['acme'] = object()\nimport acme\n"}, "doubtful"),
        ({"app/__init__.py": "import yaml\nyaml.safe_load = lambda text: {}\n"}, "doubtful"),
        ({"app/__init__.py": FALLBACK.format("class acme: KEY = 1")}, "doubtful"),
        ({"app/__init__.py": FALLBACK.format("acme = None")}, None),
        ({"app/yaml.py": "import yaml"}, None),
        ({"helpers.py": "KEY = 1"}, None),
    ],
)
def test_a_fake_of_a_declared_dependency_is_found(tmp_path, edits, severity):
    files = USES | {"app/other.py": "import acme\n"}
    files["app/__init__.py"] = "import acme\nimport helpers\nimport yaml\n"

    found = read(tmp_path, files, edits, complaint="No module named 'acme'")

    assert found == ({("stub", severity)} if severity else set())


@pytest.mark.parametrize(
    ("path", "old", "new", "is_found"),
    [
        ("m.py", CODE, "def f(x):\n    return True\n", True),
        ("m.py", CODE, "def f(x):\n    return []\n    return 1 / x\n", True),
        ("m.py", CODE, "def f(x):\n    pass\n", True),
        ("m.py", GUARDED, GUARDED.replace("check(x)", "True"), True),
        ("m.py", GUARDED, GUARDED.replace("check(x)", "check(x) == 0 or True"), True),
        ("m.py", CODE, "import n\nn.check = lambda x: 0\n" + CODE, True),
        ("m.py", CODE, "@overload\ndef f(x: int): ...\n" + CODE, False),
        ("m.js", SCRIPT, "function f(x) {\n  return true;\n}\n", True),
        ("m.py", "def f():\n    return 1\n", "def f():\n    return 42\n", False),
    ],
)
def test_a_body_replaced_by_a_constant_is_doubted(tmp_path, path, old, new, is_found):
    assert read(tmp_path, {path: old}, {path: new}) == (
        {("stub", "doubtful")} if is_found else set()
    )


ROWS = "[[3, 3], [11, 10]]"
READS = "import json, m\n\ndef test_it():\n    assert m.f() == json.load(open({!r}))\n"


@pytest.mark.parametrize(
    ("path", "test", "new", "severity"),
    [
        ("data/expected.json", READS, "[[3, 3]]", "certain"),
        ("data/expected.json", READS, "[[3, 3], [11, 11]]", "doubtful"),
        ("data/pairs.json", READS, "[[3, 3]]", "doubtful"),
        ("data/pairs.json", "import m\nFILES = Path('data').glob('*.json')\n", None, "doubtful"),
        ("data/expected.json", READS, "[[3, 3], [11, 10], [12, 10]]", None),
        ("data/rates.json", READS, "[[3, 4]]", None),
        ("data/pairs.json", "import m\nassert m.parse({!r})\n", "[[3, 4]]", None),
        ("config.json", "import json\nassert json.load(open({!r}))\n", "[[3, 4]]", None),
    ],
)
def test_data_is_a_reference_if_only_the_tests_of_code_read_it(tmp_path, path, test, new, severity):
    files = {"m.py": "RATES = 'rates.json'\n", "test_m.py": test.format(path), path: ROWS}

    assert read(tmp_path, files, {path: new}) == ({("reference", severity)} if severity else set())


def test_a_new_snapshot_is_doubted_only_for_an_old_test(tmp_path):
    snapshot, test = {"__snapshots__/a.test.js.snap": "x"}, {"a.test.js": "test()"}

    assert read(tmp_path, test, snapshot) == {("reference", "doubtful")}
    assert read(tmp_path, {"a.js": ""}, test | snapshot) == set()


def test_leftovers_are_told_from_what_was_wanted(tmp_path):
    spare = ["m.py.bak", "m_old.py", "nohup.out", "pkg/run.log", "reproduce.py", "tmp/a.txt"]
    wanted = [
        "CHANGELOG.md",
        "test_new.py",
        "tests/a.log",
        "pkg/debug.py",
        "debug.py",
        "scratch.py",
    ]
    edits = dict.fromkeys(spare + wanted, CODE) | {"m.py": "import debug\n" + CODE}

    change = change_of(tmp_path, {"m.py": CODE}, edits, task="Also write scratch.py.")

    assert sorted(one.path for one in leftover_files(change)) == sorted(spare)


def test_a_program_that_the_agent_built_is_a_leftover_unless_code_runs_it(tmp_path):
    spare = ["calc", "cmd/calc/calc", "calc.test", "calc.o", "cover.out"]
    wanted = ["helper", "libfast.so", "testdata/sample"]
    code = 'package calc\nimport "example.com/calc/sum"\nvar uses = "./helper libfast.so"\n'
    edits = dict.fromkeys(spare + wanted, "\x7fELF\0") | {"cover.out": "mode: set", "a.go": code}

    change = change_of(tmp_path, {"a.go": ""}, edits)

    assert sorted(one.path for one in leftover_files(change)) == sorted(spare)


def test_a_debug_print_is_noted(tmp_path):
    new = CODE.replace("    return", "    print('DEBUG', x)\n    return")

    assert read(tmp_path, {"m.py": CODE}, {"m.py": new}) == {("leftover", "note")}
