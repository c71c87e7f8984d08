"""An exit code is put down to failed tests only if nothing else could lie behind it."""

import json

import pytest

from selfmend.checks.exit_codes import other_cause
from selfmend.checks.grading import CommandRun
from selfmend.checks.reports.report import CaseResult, RunnerReport
from tests.support.checking import scrubber
from tests.support.files import write_files

RED = RunnerReport("jest", (CaseResult("a::old", "failed"),))
SCRIPTS = {
    "test": "npm run build && jest",
    "build": "tsc",
    "lint": "eslint .",
    "all": "jest && npm run lint",
    "unit": "jest",
    "postunit": "eslint .",
}
FILES = {
    "package.json": json.dumps({"scripts": SCRIPTS}),
    "Makefile": "test:\n\tgo test ./...\ncheck: test\n\tgo vet ./...\nrust:\n\tcargo test\n",
    "run.sh": "set -e\ncd sub\nnode --test\necho done\n",
}


def cause(folder, command, code=1, log="", reports=(RED,)):
    write_files(folder, FILES)
    return other_cause(CommandRun(command, code, None, log, reports, scrubber(folder)))


@pytest.mark.parametrize(
    "command",
    ["CI=1 npx jest", "tsc && npx vitest run", "npm test", "make test", "sh run.sh", "cargo test"],
)
def test_a_runner_that_comes_last_explains_it(tmp_path, command):
    assert cause(tmp_path, command) is None


@pytest.mark.parametrize(
    "command",
    [
        *("jest && eslint .", "jest; eslint .", "jest a && tsc && jest b", "jest --bail"),
        *("npm run all", "npm run unit", "npm test && npm audit", "npm test && npm run lint"),
        *("make check", "make rust", "go test -failfast ./...", "nyc mocha", "python ci.py"),
    ],
)
def test_steps_or_tests_that_a_failure_could_hide_leave_it_unexplained(tmp_path, command):
    assert cause(tmp_path, command)


@pytest.mark.parametrize(
    "signs",
    [
        {"code": 139},
        {"log": 'Jest: "global" coverage threshold for lines (90%) not met'},
        {"log": "panic: nil map"},
        {"reports": (RED, RunnerReport("jest", (), finished=False))},
        {"reports": (RED, RunnerReport("go", (CaseResult("b::ok", "passed"),), failed=True))},
    ],
)
def test_other_trouble_leaves_it_unexplained(tmp_path, signs):
    assert cause(tmp_path, "jest", **signs)
