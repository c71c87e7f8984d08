"""What the examination of a baseline rests on: skips' reasons, counters, paths and variables."""

import asyncio
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.checks.preflight.experiments import MARK, fewest, may_be_shown, trial_value
from selfmend.checks.preflight.observation import read_counters
from selfmend.checks.preflight.suspects import paths_in
from selfmend.workspace.sandbox import Isolation
from tests.checks.test_command_runners import STORIES
from tests.support.checking import Trial
from tests.support.tools import require

PYTEST = """
    import pytest
    def test_a(): pass
    def test_b(): pytest.skip("no database")
"""
UNITTEST = """
    import unittest
    class A(unittest.TestCase):
        def test_a(self): pass
        @unittest.skip("no database")
        def test_b(self): pass
"""
NODE = """
    const { test } = require("node:test");
    test("a", () => {}); test("b", { skip: "no database" }, () => {});
"""
GO = """
    package calc
    import "testing"
    func TestA(t *testing.T) {}
    func TestB(t *testing.T) { t.Log("looking"); t.Skip("no database") }
"""
RUST = '#[test] fn a() {} #[test] #[ignore = "no database"] fn b() {}'
JUNIT = """<testsuite><testcase name="a"/>
<testcase name="b"><skipped message="no database"/></testcase></testsuite>"""
SKIPPING = {
    "pytest": ("python -m pytest -q", {"test_a.py": PYTEST}),
    "unittest": ("python -m unittest", {"test_a.py": UNITTEST}),
    "node tap": ("node --test --test-reporter=tap", {"a.test.js": NODE}),
    "node spec": ("node --test --test-reporter=spec", {"a.test.js": NODE}),
    "go": ("go test ./...", {"go.mod": "module calc\ngo 1.20", "a_test.go": GO}),
    "cargo": ("cargo test --lib", {"Cargo.toml": '[package]\nname = "a"', "src/lib.rs": RUST}),
    "TAP": ("cat out", {"out": "1..2\nok 1 a\nok 2 b # SKIP no database\n"}),
    "JUnit": ("cat out", {"out": JUNIT}),
}


@pytest.mark.parametrize(("command", "files"), SKIPPING.values(), ids=SKIPPING)
async def test_each_runners_skips_are_counted_with_their_reasons(tmp_path, command, files):
    require(command.split()[0])
    verdict = await Trial(tmp_path, command, env=STORIES["go"].env)(files)
    assert verdict.notes == ("Skipped: 1 test: no database (1).",)


async def test_the_note_on_skips_is_bounded(tmp_path):
    points = "".join(f"ok {n} t{n} # SKIP {n} {'x' * 900}\n" for n in range(1, 501))
    (note,) = (await Trial(tmp_path, "cat out")({"out": f"1..500\n{points}"})).notes
    assert note.startswith("Skipped: 500 tests")
    assert len(note) < 700


@pytest.mark.parametrize("launcher", ["tox", "nox"])
async def test_a_launcher_that_replaces_the_environment_keeps_the_probe(tmp_path, launcher):
    main = """
        import subprocess, sys
        subprocess.run([sys.executable, "-m", "unittest"], env={"PYTHONPATH": "src"})
    """
    files = {f"{launcher}/__init__.py": "", f"{launcher}/__main__.py": main, "test_a.py": UNITTEST}
    verdict = await Trial(tmp_path, f"python -m {launcher}")(files)
    assert verdict.tests == {"test_a.A.test_a": "passed", "test_a.A.test_b": "skipped"}


@given(st.integers(0, 2**64), st.integers(0, 2**64))
def test_counters_are_read_from_both_of_the_kernels_layouts(four, six):
    text = f"Tcp: MaxConn AttemptFails\nTcp: -1 {four}\nIp6OutNoRoutes   \t{six}\n"
    assert read_counters(text) == {"TcpAttemptFails": four, "Ip6OutNoRoutes": six}


@given(st.text("~./$HOME{}\"' :\n\0ab1(),+6Ip"))
def test_any_text_gives_absolute_paths_and_whole_counts(text):
    assert all(path.is_absolute() for path in paths_in(text, [Path("/project")]))
    assert all(count >= 0 for count in read_counters(text).values())


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("No such file or directory: '/data/my corpus'", "/data/my corpus"),
        ("open /data/x.csv: no such file", "/data/x.csv"),
        ("cat $HOME/x", "~/x"),
        ("sqlite:////data/db", "/data/db"),
        ("unix:///run/docker.sock", "/run/docker.sock"),
        ("path.join(os.homedir(), 'a', 'b')", "~/a/b"),
        ('join(__dirname, "..", "shared")', "/top/shared"),
        ("read ../../shared/x.", "/shared/x"),
    ],
)
def test_a_path_is_found_however_it_is_written(text, path):
    assert Path(path).expanduser() in set(paths_in(text, [Path("/top/project")]))


@given(st.sets(st.integers(0, 30), min_size=1, max_size=4))
def test_suspects_are_narrowed_to_just_those_that_are_needed(needed):
    async def enough(some):
        return needed <= set(some)

    assert set(asyncio.run(fewest(range(31), enough))) == needed


def test_with_the_network_open_an_experiment_gets_no_value_but_a_switch():
    assert trial_value("APP_HOST", "db.internal", offline=True) == "db.internal"
    assert MARK in trial_value("APP_HOST", "db.internal", offline=False)
    assert trial_value("APP_SLOW", "true", offline=False) == "true"


def test_tools_settings_are_passed_on_unless_secret_or_withheld(monkeypatch):
    passed = {"RUST_LOG": "debug", "NX_DAEMON": "false", "GOCACHE": f"{Path.home()}/go"}
    withheld = {"NX_CLOUD_ACCESS_TOKEN": "abc", "MAVEN_OPTS": "-Dpassword=abc", "TZ": "UTC"}
    for name, value in (passed | withheld).items():
        monkeypatch.setenv(name, value)
    env = Isolation(env=("!TZ",)).variables()
    assert passed.items() <= env.items()
    assert withheld.keys().isdisjoint(env)


@pytest.mark.parametrize(
    ("inside", "shown"),
    [("rows/a.txt", True), ("rows/token.txt", False), ("secrets/a.txt", False)],
)
def test_an_experiment_gets_no_folder_that_holds_a_secrets_name(tmp_path, inside, shown):
    file = tmp_path / "data" / inside
    file.parent.mkdir(parents=True)
    file.touch()
    assert may_be_shown(tmp_path / "data") is shown
