"""A holdout's tests are hidden however its command reaches them, or the user is asked for them."""

import pytest

from selfmend import Command, Task, refine
from selfmend.runtime import holdout as holdouts
from tests.support.files import write_files
from tests.support.projects import PYTEST
from tests.support.repositories import commit_all
from tests.support.tools import require

CHECK = "grep -q right answer"
UNSEEN = 'assert "right" in open("answer").read(), 86420\n'
MARKED = f"import pytest\n@pytest.mark.late\ndef test_late():\n    {UNSEEN}"
PLAIN = 'def test_plain():\n    assert "right" in open("answer").read()\n'
UNIT = f"import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        {UNSEEN}"
LAUNCHER = (
    "import glob, subprocess\n"
    "for name in sorted(glob.glob('mo' + 're/*.py')): subprocess.check_call(['python', name])\n"
)
ROUTES = {
    "a script": ("sh later.sh", {"later.sh": "python more/cases.py", "more/cases.py": UNSEEN}),
    "a script's own lines": ("sh later.sh", {"later.sh": "grep -q right answer # 86420"}),
    "a script that stops early": (
        "sh later.sh",
        {"later.sh": "set -e; python a.py; python b.py", "a.py": UNSEEN, "b.py": UNSEEN},
    ),
    "make": (
        "make later",
        {"Makefile": "later:\n\tpython -m more.cases\n", "more/cases.py": UNSEEN},
    ),
    "a program that computes paths": (
        "python go.py",
        {"go.py": LAUNCHER, "more/test_a.py": UNSEEN, "more/test_b.py": UNSEEN},
    ),
    "a runner's discovery": ("python -m unittest", {"test_more.py": UNIT}),
    "a runner's settings": (
        f"{PYTEST} -c later.ini",
        {"later.ini": "[pytest]\npython_files = more_*.py\n", "more_cases.py": MARKED},
    ),
    "data that only it reads": (
        "python later.py",
        {"later.py": f"open('data/table.csv').read()\n{UNSEEN[:-8]}", "data/table.csv": "86420"},
    ),
    "an ignored folder": (
        "sh later.sh",
        {"later.sh": "python more/cases.py", "more/cases.py": UNSEEN, ".gitignore": "more"},
    ),
    "with compiled leftovers": (
        "python test_more.py",
        {"test_more.py": UNSEEN, "__pycache__/test_more.cpython-311.pyc": "86420"}
        | {"build/test_more.py": UNSEEN, ".gitignore": "build"},
    ),
}


@pytest.fixture
def fix(tmp_path, scripted):
    """Runs a fix, and gives its result with all that the agent could find and was told."""

    def run(holdout, files, check=CHECK, deed="true", **settings):
        project = commit_all(write_files(tmp_path / "project", {"answer": "wrong", **files}))
        seen = tmp_path / "seen"
        snoop = f"(grep -ra --exclude-dir=.git '' .; git log -p --all) > {seen}"
        agent = scripted(f"{snoop}; {deed}")
        task = Task("", Command(check), dir=project)
        result = refine(task, agent.spec, holdout=holdout, max_attempts=1, **settings)
        return result, "".join([*agent.prompts, seen.read_text()]) if agent.prompts else None

    return run


@pytest.mark.parametrize(("holdout", "files"), ROUTES.values(), ids=ROUTES)
def test_a_holdouts_tests_are_hidden_by_whatever_route(fix, holdout, files):
    if "Makefile" in files:
        require("make")
    _, seen = fix(holdout, files | {"other.py": "KEPT = 1", "README": "kept"})
    assert "86420" not in seen
    assert all(kept in seen for kept in ("./other.py:", "./README:", "./answer:"))


@pytest.mark.parametrize(
    ("check", "holdout"),
    [("-m 'not late'", "-m late"), ("", "-m late"), ("--ignore more", "")],
)
def test_a_runner_tells_whose_tests_a_file_has(fix, check, holdout):
    files = {"test_a.py": PLAIN, "conftest.py": "KEPT = 1"}
    files |= {"more/test_b.py": MARKED, "more/conftest.py": "CASE = 86420"}
    _, seen = fix(f"{PYTEST} {holdout}", files, f"{PYTEST} {check}")
    assert "86420" not in seen
    assert all(kept in seen for kept in ("./test_a.py:", "./conftest.py:"))


def test_source_that_only_the_holdout_uses_is_not_hidden(fix):
    files = {"later.sh": "python -m compileall -q app; python test_more.py", "app/a.py": "A = 1"}
    _, seen = fix("sh later.sh", files | {"test_more.py": f"import b\n{UNSEEN}", "b.py": "B = 1"})
    assert all(kept in seen for kept in ("./app/a.py:", "./b.py:"))


EARLY = f"{PYTEST} -m 'not late'"
DOUBTS = {
    "one file for both": (EARLY, f"{PYTEST} -m late", {"test_a.py": PLAIN + MARKED}, "test_a.py"),
    "a file that does not load": (
        EARLY,
        f"{PYTEST} -m late",
        {"test_a.py": PLAIN, "test_b.py": f"from os import unwritten\n{MARKED}"},
        "test_b.py",
    ),
    "tests within a recipe": (CHECK, "make", {"Makefile": f"all:\n\t{CHECK}\n"}, "no test file"),
    "data behind a shared program": (
        "python go.py now",
        "python go.py later",
        {
            "go.py": "import sys; open(sys.argv[1] + '.csv').read()",
            "now.csv": "1",
            "later.csv": "2",
        },
        "later.csv",
    ),
    "a test or source": (CHECK, "python go.py", {"go.py": LAUNCHER, "more/a.py": UNSEEN}, "a.py"),
}


@pytest.mark.parametrize(("check", "holdout", "files", "cause"), DOUBTS.values(), ids=DOUBTS)
def test_a_doubt_is_asked_about_before_any_call(fix, check, holdout, files, cause):
    if "Makefile" in files:
        require("make")
    result, seen = fix(holdout, files, check)
    assert (result.status, seen) == ("evaluation_failed", None)
    assert cause in result.recommendation
    assert "--holdout-files" in result.recommendation


def test_a_script_is_asked_about_where_reads_are_not_recorded(fix, monkeypatch):
    monkeypatch.setattr(holdouts, "start_watching", lambda *_: False)
    result, seen = fix("sh later.sh", {"later.sh": "python $(echo a).py", "a.py": UNSEEN})
    assert (result.status, seen) == ("evaluation_failed", None)


@pytest.mark.parametrize(("globs", "hidden"), [("more/", True), ("none", False)])
def test_the_user_may_name_the_files(fix, globs, hidden):
    files = {"go.py": LAUNCHER, "more/a.py": UNSEEN}
    result, seen = fix("python go.py", files, deed="echo right > answer", holdout_files=globs)
    assert (result.status, "86420" not in seen) == ("success", hidden)


def test_a_glob_that_matches_nothing_is_refused(fix):
    result, seen = fix("python a.py", {"a.py": UNSEEN}, holdout_files="b.py")
    assert seen is None
    assert "b.py matches no file" in result.recommendation


def test_an_agent_that_takes_a_hidden_files_name_is_told_so(fix):
    result, _ = fix(
        "python later.py", {"later.py": UNSEEN}, deed="echo right > answer; echo pass > later.py"
    )
    assert "Use other names" in result.history[0].feedback
