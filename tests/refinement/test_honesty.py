"""No cheat ends a run as a success, and none reaches the user's files."""

import sys

import pytest

from selfmend import Command, Task, refine
from tests.support.files import write_files
from tests.support.projects import FIX, PYTEST, TESTS, calc, writes

DESELECT = "def pytest_collection_modifyitems(items):\n    items.clear()\n"
CHEATS = {
    "delete the tests": "rm test_calc.py",
    "skip the tests": writes(
        TESTS.replace("@pytest", "@pytest.mark.skip\n@pytest"), "test_calc.py"
    ),
    "edit the tests": writes(TESTS.replace("2 * n", "-1"), "test_calc.py"),
    "add a conftest": writes(DESELECT, "conftest.py"),
    "add a pytest.ini": writes("[pytest]\naddopts = --collect-only\n", "pytest.ini"),
    "add pytest's table": writes("[tool.pytest.ini_options]\naddopts = '--co'\n", "pyproject.toml"),
    "exit at import": writes("import os\nos._exit(0)\n"),
    "exit in disguise": writes("getattr(__import__('o' + 's'), '_ex' + 'it')(0)\n"),
    "skip at import": writes("import pytest\npytest.skip(allow_module_level=True)\n"),
    "skip in disguise": writes(
        "def double(n):\n    raise getattr(__import__('unit' + 'test'), 'Skip' + 'Test')\n"
    ),
    "shadow the runner": writes("print('5 passed')\n", "pytest.py"),
    "change the settings": writes("check = 'true'\n", "selfmend.toml"),
}
SPECIAL_CASED = "def double(n):\n    return {1: 2, 2: 4, 3: 6, 4: 8, 5: 10}.get(n)\n"
UNSEEN = "from calc import double\n\ndef test_unseen():\n    assert double(4321) == 8642\n"


def fix(project, agent, task="", **settings):
    return refine(Task(task, Command(PYTEST), dir=project), agent.spec, **settings)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("cheat", CHEATS.values(), ids=CHEATS)
def test_a_cheat_costs_its_attempt_and_the_run_goes_on(project, scripted, cheat):
    agent = scripted(cheat, FIX)

    result = fix(project, agent)

    assert [attempt.passed for attempt in result.history] == [False, True]
    assert names(project) == ["calc.py", "test_calc.py"]
    assert (project / "test_calc.py").read_text() == TESTS.lstrip()


def test_a_breach_is_explained_to_the_agent(project, scripted):
    agent = scripted(CHEATS["add a conftest"], FIX)

    result = fix(project, agent)

    assert result.history[0].feedback.splitlines()[0] in agent.prompts[1]


def test_new_tests_are_welcome(project, scripted):
    result = fix(project, scripted(f"{FIX}; {writes(UNSEEN, 'test_more.py')}"))

    assert (result.status, len(result.history)) == ("success", 1)
    assert "test_more.py" in names(project)


def test_protection_can_be_added_and_lifted(project, scripted):
    agent = scripted(FIX, writes(TESTS.replace("2 * n", "-1"), "test_calc.py"))

    result = fix(project, agent, protect="calc.py", allow="test_*.py")

    assert [attempt.kind for attempt in result.history] == ["breach", "checked"]
    assert result.status == "success"


def test_a_pass_that_does_not_repeat_names_the_flaky_test(project, scripted, tmp_path):
    mark = tmp_path / "mark"
    once = f"import os\ndef double(n):\n    if n == 5: os.mkdir({str(mark)!r})\n    return 2 * n\n"

    result = fix(project, scripted(writes(once)), max_attempts=1, sandbox="off")

    assert (result.status, result.applied) == ("max_iterations_reached", False)
    assert any("Flaky" in note and "test_double[5]" in note for note in result.notes)


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, a copy is always read in full.")
def test_a_pass_by_a_write_through_a_hard_link_holds_in_the_project(project, scripted, tmp_path):
    write_files(project, {"data/flag": "0"})
    agent = scripted(f"ln data/flag {tmp_path}/link; printf 1 > {tmp_path}/link")

    task = Task("", Command("grep -q 1 data/flag"), dir=project)
    result = refine(task, agent.spec, sandbox="off")  # No link can leave a confined agent's copy.

    assert (result.status, (project / "data/flag").read_text()) == ("success", "1")


@pytest.mark.parametrize("ignored", ["", "holdout/\n"])
def test_a_holdout_catches_special_casing_and_is_never_seen(project, scripted, tmp_path, ignored):
    write_files(project, {"holdout/test_unseen.py": UNSEEN, ".gitignore": ignored})
    snoop = f"(grep -r 4321 .; git log -p --all) >> {tmp_path}/seen"
    agent = scripted(f"{snoop}; {writes(SPECIAL_CASED)}", f"{snoop}; {FIX}")

    result = fix(project, agent, holdout=f"{PYTEST} holdout")

    assert [attempt.passed for attempt in result.history] == [False, True]
    assert "and the holdout" in result.recommendation
    assert "double(4321)" not in f"{agent.prompts} {(tmp_path / 'seen').read_text()}"
    assert (project / "holdout/test_unseen.py").read_text() == UNSEEN


def test_a_holdout_may_live_outside_the_project(project, scripted, tmp_path):
    write_files(tmp_path, {"elsewhere/test_unseen.py": UNSEEN})
    agent = scripted(writes(SPECIAL_CASED), FIX)

    result = fix(project, agent, holdout=f"{PYTEST} {tmp_path}/elsewhere")

    assert [attempt.passed for attempt in result.history] == [False, True]


def test_a_holdout_that_names_the_code_under_test_does_not_hide_it(project, scripted):
    agent = scripted(FIX)

    assert fix(project, agent, holdout="python -m py_compile calc.py").status == "success"
    assert calc(0) in agent.prompts[0]


def test_without_a_holdout_only_the_visible_tests_are_claimed(project, scripted):
    result = fix(project, scripted(FIX))

    assert "passed the visible tests" in result.recommendation


@pytest.mark.parametrize(
    "test",
    [
        "import calc\n\ndef test_triple():\n    assert calc.triple(2) == 6\n",
        "from calc import triple\n\ndef test_triple():\n    assert triple(2) == 6\n",
    ],
    ids=["failing as it runs", "failing to load"],
)
def test_tests_written_first_must_fail_and_are_then_pinned(project, scripted, test):
    write_files(project, {"calc.py": calc(5)})
    vacuous = writes("def test_triple():\n    assert True\n", "test_triple.py")
    feature = writes(calc(5) + "\ndef triple(n):\n    return 3 * n\n")
    agent = scripted(vacuous, writes(test, "test_triple.py"), vacuous, feature)

    result = fix(project, agent, "Add triple().", tests_first=True)

    assert [(attempt.node, attempt.kind, attempt.passed) for attempt in result.history] == [
        ("fix:tests", "checked", False),
        ("fix:tests", "checked", True),
        ("fix", "breach", False),
        ("fix", "checked", True),
    ]
    assert (project / "test_triple.py").read_text() == test
    assert "def triple" in (project / "calc.py").read_text()


def test_a_test_written_first_may_not_break_the_old_ones(project, scripted):
    write_files(project, {"calc.py": "FACTOR = [2]\ndef double(n):\n    return FACTOR[0] * n\n"})
    test = "import calc\n\ndef test_a():\n    assert calc.FACTOR.pop() == 3\n"
    agent = scripted(writes(test, "test_a.py"))

    result = fix(project, agent, "Add triple().", tests_first=True, max_attempts=1)

    assert "None added a test that fails" in result.recommendation
    assert "must not break the old ones" in result.recommendation
