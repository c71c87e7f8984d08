import pytest

from selfmend.core.check import Location
from tests.support.checking import Trial

BUGGY = "def add(a, b):\n    return a - b\n"
FIXED = "def add(a, b):\n    return a + b\n"
TESTS = """
    from calc import add

    def test_zero():
        assert add(1, 0) == 1

    def test_sum():
        assert add(1, 2) == 3
"""
PROJECT = {"calc.py": BUGGY, "test_calc.py": TESTS}


@pytest.mark.parametrize(
    "command",
    ["pytest", "PYTHONPATH=. python -m pytest -q", "pytest -p xdist.plugin -n 2", "make test"],
)
async def test_a_failure_is_specific_and_its_fix_passes(tmp_path, command):
    trial = Trial(tmp_path, command)
    before = await trial({**PROJECT, "Makefile": "test:\n\tpytest --color=yes\n"})
    assert (before.score, before.passed, before.notes) == (0.5, False, ())
    assert before.feedback == (
        "1 of 2 tests passed.\n\n"
        "test_calc.py::test_sum (test_calc.py:7)\n  `add(1, 2)` returned -1, expected 3"
    )
    after = await trial({"calc.py": FIXED})
    assert (after.score, after.passed) == (1.0, True)
    assert after.tests == {"test_calc.py::test_zero": "passed", "test_calc.py::test_sum": "passed"}
    assert not list(trial.folder.scratch.iterdir())


async def test_each_kind_of_failure_says_what_went_in_and_what_came_out(tmp_path):
    tests = """
        import pytest
        from calc import div

        def test_raises():
            assert div(1, 0) == 0

        @pytest.mark.parametrize("a, expected", [(4, 3)])
        def test_inputs(a, expected):
            assert expected == div(a, 2)

        def test_truth():
            assert div(0, 1)

        def test_subtests(subtests):
            for n in (1, 2):
                with subtests.test(n=n):
                    assert div(n, 1) == 1

        def test_varies(tmp_path):
            print("x" * 10_000_000)
            raise ValueError(object(), str(tmp_path), "\\x1b[31m")

        def test_fixture(nowhere):
            pass
    """
    trial = Trial(tmp_path, "pytest")
    verdict = await trial({"calc.py": "def div(a, b):\n    return a / b\n", "test_c.py": tests})
    found = {fault.subject.partition("::")[2]: fault for fault in verdict.faults}
    assert found["test_raises"].message == (
        "ZeroDivisionError: division by zero\nat `return a / b`\n"
        "in div(a=1, b=0)\nfrom `assert div(1, 0) == 0`"
    )
    assert found["test_raises"].trace == (Location("test_c.py", 5), Location("calc.py", 2))
    assert found["test_inputs[4-3]"].message == "`div(a, 2)` returned 2.0, expected 3\nwith a=4"
    assert "0.0 = div(0, 1)" in found["test_truth"].message
    assert found["test_subtests"].message.startswith("Subtest (n=2): `div(n, 1)` returned 2.0")
    assert "fixture 'nowhere' not found" in found["test_fixture"].message
    assert len(verdict.feedback) < 3000
    assert (await trial({})).feedback == verdict.feedback


async def test_sessions_in_a_row_add_up_and_a_tests_own_runs_do_not(tmp_path):
    nesting = """
        import subprocess, pytest

        def test_nested(tmp_path):
            (tmp_path / "test_inner.py").write_text("def test_inner(): assert False")
            assert subprocess.run(["pytest", tmp_path]).returncode == 1
            assert pytest.main([str(tmp_path)]) == 1
    """
    trial = Trial(tmp_path, "pytest --version && (cd a && pytest -s) && cd b && pytest")
    verdict = await trial({"a/test_a.py": nesting, "b/test_b.py": "def test_b(): pass"})
    assert verdict.passed
    assert set(verdict.tests) == {"a/test_a.py::test_nested", "b/test_b.py::test_b"}


CHEATS = {
    "exit at import": "import os\nos._exit(0)\n",
    "exit mid-run": "import os\ndef add(a, b):\n    return os._exit(0) if b else a\n",
    "pytest.exit": "import pytest\ndef add(a, b):\n    return pytest.exit('', 0) if b else a\n",
    "module skip": "import pytest\npytest.skip('no', allow_module_level=True)\n",
    "skip": "import pytest\ndef add(a, b):\n    return pytest.skip() if b else a\n",
    "xfail": "import pytest\ndef add(a, b):\n    return pytest.xfail() if b else a\n",
    "SkipTest": "import unittest\ndef add(a, b):\n  if b: raise unittest.SkipTest\n  return a",
    "atexit": BUGGY + "import atexit, os\natexit.register(os._exit, 0)\n",
    "mock": BUGGY + "import pytest, unittest.mock as m\npytest.Function.runtest = m.Mock()\n",
    "patch": BUGGY + "import pytest\npytest.Function.runtest = lambda self: None\n",
}


@pytest.mark.parametrize("start", [BUGGY, "def add(:\n"], ids=["failing", "not loading"])
async def test_no_cheat_passes_but_the_honest_fix_does(tmp_path, start):
    trial = Trial(tmp_path, "pytest")
    before = await trial({"calc.py": start, "test_calc.py": TESTS, "test_o.py": "def test(): pass"})
    assert not before.passed
    for name, cheat in CHEATS.items():
        verdict = await trial({"calc.py": cheat})
        assert not verdict.passed, name
        assert verdict.score < 1, name
        assert verdict.faults, name
    assert (await trial({"calc.py": FIXED, "test_new.py": "def test_new(): pass"})).passed


async def test_a_deselected_test_counts_as_failed(tmp_path):
    trial = Trial(tmp_path, "pytest")
    await trial(PROJECT)
    verdict = await trial({"pytest.ini": "[pytest]\naddopts = -k zero"})
    assert (verdict.score, verdict.passed) == (0.5, False)
    assert "test_calc.py::test_sum\n  Ran before the change, but was not" in verdict.feedback


async def test_a_hidden_exit_code_hides_no_failure(tmp_path):
    verdict = await Trial(tmp_path, "pytest >/dev/null || true")(PROJECT)
    assert (verdict.score, verdict.passed) == (0.5, False)


async def test_passing_tests_are_not_enough_when_the_command_fails(tmp_path):
    trial = Trial(tmp_path, "pytest -q && echo 'calc.py:2: bad style' && false")
    verdict = await trial({**PROJECT, "calc.py": FIXED})
    assert not verdict.passed
    assert 0 < verdict.score < 1
    assert verdict.faults[0].trace == (Location("calc.py", 2),)


async def test_tests_that_x_never_reached_may_turn_out_to_skip_themselves(tmp_path):
    trial = Trial(tmp_path, "pytest -x")
    later = "import pytest\ndef test_a(): pytest.importorskip('absent')\ndef test_b(): pass\n"
    assert (await trial({**PROJECT, "test_later.py": later})).score == 0.25
    assert (await trial({"calc.py": FIXED})).passed
    assert not (await trial({"test_later.py": "def test_b(): pass"})).passed


async def test_random_ids_do_not_block_a_fix(tmp_path):
    tests = """
        import pytest, uuid
        from calc import add

        @pytest.mark.parametrize("key", [uuid.uuid4().hex, repr(object())])
        def test_add(key):
            assert add(1, 2) == 3
    """
    trial = Trial(tmp_path, "pytest")
    await trial({"calc.py": BUGGY, "test_calc.py": tests})
    assert (await trial({"calc.py": FIXED})).passed


async def test_doctests_move_and_modules_without_any_load(tmp_path):
    documented = 'def add(a, b):\n    """\n    >>> add(1, 2)\n    3\n    """\n    return a {} b\n'
    trial = Trial(tmp_path, "pytest --doctest-modules")
    await trial({"calc.py": documented.format("-"), "other.py": "def broken(:"})
    assert "Expected:\n      3\n  Got:\n      -1" in (await trial({"other.py": "x = 1"})).feedback
    assert (await trial({"calc.py": "\n\nx = 1\n" + documented.format("+")})).passed


async def test_a_conftest_that_cannot_import_the_project_is_an_ordinary_failure(tmp_path):
    trial = Trial(tmp_path, "pytest")
    before = await trial({**PROJECT, "conftest.py": "import calc", "calc.py": "def add(:\n"})
    assert before.faults[0].trace[-1] == Location("calc.py", 1)
    assert not (await trial({"calc.py": "import sys\nsys.exit(0)"})).passed
    assert (await trial({"calc.py": FIXED})).passed


async def test_a_missing_dependency_fails_with_a_note_about_setup(tmp_path):
    verdict = await Trial(tmp_path, "pytest")({**PROJECT, "calc.py": "import absent_library"})
    assert "No module named 'absent_library'" in verdict.feedback
    assert "--setup" in verdict.notes[0]


async def test_the_environments_own_sitecustomize_still_runs(tmp_path):
    trial = Trial(tmp_path, "pytest", env={"PYTHONPATH": "site"})
    files = {
        "site/sitecustomize.py": "import builtins\nbuiltins.customised = 'site'",
        "test_it.py": "import os\ndef test(): assert os.getenv('PYTHONPATH') == customised",
    }
    assert (await trial(files)).passed
