"""What the probes make real runners do: run single tests, name a hang, and keep reporting."""

import asyncio
import json
import os

import pytest

from selfmend.checks.command import execute
from selfmend.checks.selection import SelectedTests
from tests.checks.test_command_runners import NODE_MODULES, STORIES, python
from tests.support.checking import Trial, candidate
from tests.support.files import write_files
from tests.support.tools import require

RUNNERS = {name: STORIES[name] for name in ("unittest", "jest", "vitest", "mocha", "node", "go")}
RUNNERS["cargo"] = STORIES["cargo"]
RUNNERS["xdist"] = python("pytest -p xdist.plugin -n 2", "", "")


@pytest.mark.parametrize("story", RUNNERS.values(), ids=RUNNERS)
async def test_a_runner_runs_only_the_tests_that_are_asked_for(tmp_path, story):
    require(story.needs)
    trial = Trial(tmp_path, story.command, env=story.env)
    before = await trial(story.files | story.code("a - b"))
    failing = {test for test, outcome in before.tests.items() if outcome == "failed"}
    run = await execute(story.command, trial.folder, 120, only=failing)
    cases = [case for report in run.reports for case in report.cases]
    assert {case.id for case in cases if case.outcome != "skipped"} == failing
    assert before.suite_seconds > 0


async def test_selected_tests_never_pass_and_the_others_are_not_missing(tmp_path):
    story = STORIES["unittest"]
    trial = Trial(tmp_path, story.command)
    before = await trial(story.files | story.code("a - b"))
    write_files(trial.folder.path, story.code("a + b"))
    selected = SelectedTests(story.command, frozenset([story.failing]), before.tests)
    verdict = await selected.evaluate(candidate(trial.folder, before))
    assert (verdict.passed, verdict.tests) == (False, {story.failing: "passed"})
    assert verdict.faults == ()


async def test_a_hang_names_its_test_in_jest_and_vitest(tmp_path):
    async def hang(name):
        story = STORIES[name]
        require(story.needs)
        command = f"'{story.needs}' " + ("run --globals" if name == "vitest" else "")
        # It blocks the thread as an endless loop would, but leaves the processor to other tests.
        wait = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)"
        loop = f"{{ while (b) {wait}; return a; }}"
        return await Trial(tmp_path / name, command, timeout=12)(story.files | story.code(loop))

    for verdict in await asyncio.gather(hang("jest"), hang("vitest")):
        assert "timed out" in verdict.feedback
        assert verdict.tests == {
            "calc.test.js::add::zero": "passed",
            "calc.test.js::add::sum": "failed",
        }


@pytest.mark.parametrize(
    "command",
    [
        "NODE_OPTIONS=--no-deprecation MOCHA",
        "env NODE_OPTIONS=--no-deprecation MOCHA",
        "make",
        "npm test",
    ],
)
async def test_a_check_that_sets_node_options_keeps_them_and_its_results(tmp_path, command):
    mocha = f"'{require(NODE_MODULES / '.bin/mocha')}' a.test.js"
    scripts = {"test": "npm run unit", "unit": f"export NODE_OPTIONS=--no-deprecation; {mocha}"}
    files = {
        "a.test.js": 'it("quiet", () => require("assert")(process.noDeprecation));',
        "package.json": json.dumps({"scripts": scripts}),
        "Makefile": f"export NODE_OPTIONS ?= --no-deprecation\ntest:\n\t{mocha}\n"
        * (command == "make"),
    }
    verdict = await Trial(tmp_path, command.replace("MOCHA", mocha))(files)
    assert verdict.tests == {"a.test.js::quiet": "passed"}


async def test_a_runner_that_an_old_nyc_starts_keeps_its_results(tmp_path):
    wrapper = 'process.argv.splice(1, 1); require("module").runMain();'
    files = dict.fromkeys([".node-spawn-wrap-1/node", "wrap.js"], wrapper)
    mocha = require(NODE_MODULES / ".bin/mocha")
    command = f"node .node-spawn-wrap-1/node \"$PWD/wrap.js\" '{mocha}' a.test.js"
    verdict = await Trial(tmp_path, command)(files | {"a.test.js": 'it("runs", () => {});'})
    assert verdict.tests == {"a.test.js::runs": "passed"}


@pytest.mark.parametrize("command", ["GOFLAGS=-tags=extra go test ./...", "make"])
async def test_a_check_that_sets_goflags_keeps_them_and_its_results(tmp_path, command):
    story = STORIES["go"]
    require(story.needs)
    files = story.files | story.code("a - b")
    files["calc.go"] = "//go:build extra\n\n" + files["calc.go"]
    if command == "make":
        files["Makefile"] = (
            "GOFLAGS ?= -tags=extra\nt:\n\tgo build $(GOFLAGS)\n\tgo test $(GOFLAGS)"
        )
    verdict = await Trial(tmp_path, command, env=story.env)(files)
    assert sorted(verdict.tests.values()) == ["failed", "passed", "skipped"]


async def test_a_version_manager_that_hands_back_to_our_shim_does_not_loop(tmp_path):
    manager = write_files(tmp_path / "manager", {"node": '#!/bin/sh\nexec node "$@"\n'})
    (manager / "node").chmod(0o755)
    path = f"{manager}:{require('node').parent}:{os.defpath}"
    assert (await Trial(tmp_path, "node -e 0", timeout=20, env={"PATH": path})({})).passed
