"""A small project with a bug, a scripted agent, and the command, for end-to-end tests."""

import json
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.files import write_files
from tests.support.forked import run_forked

# Without the plugins of this repository's own environment, a check starts in half the time.
PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q"
TESTS = """
import pytest
from calc import double

@pytest.mark.parametrize("n", [1, 2, 3, 4, 5])
def test_double(n):
    assert double(n) == 2 * n
"""


def calc(passing, note=""):
    """The source of a `double` that passes so many of the five tests."""
    body = "2 * n" if passing == 5 else f"2 * n if n <= {passing} else -1{note}"
    return f"def double(n):\n    return {body}\n"


def reply(passing):
    return f"calc.py\n```python\n{calc(passing)}```"


def writes(text, path="calc.py"):
    """A step for `scripted` that writes a file."""
    return f"mkdir -p $(dirname {path}); printf %s {shlex.quote(text)} > {path}"


FIX = writes(calc(5))


@pytest.fixture
def project(tmp_path):
    return write_files(tmp_path / "project", {"calc.py": calc(0), "test_calc.py": TESTS})


class Replies:
    """A callable agent that plays a script, whose last step repeats. It raises any exception."""

    def __init__(self, *script):
        self.script = script
        self.prompts = []

    def __call__(self, prompt):
        step = self.script[min(len(self.prompts), len(self.script) - 1)]
        self.prompts.append(prompt)
        if isinstance(step, Exception):
            raise step
        return step(prompt) if callable(step) else step


@dataclass
class Scripted:
    """A `cmd:` agent that runs the next of some shell commands, the last of which repeats."""

    folder: Path

    @property
    def spec(self):
        return f"cmd:sh {self.folder}/agent.sh"

    @property
    def prompts(self):
        return [path.read_text() for path in sorted(self.folder.glob("prompt.*"))]


@pytest.fixture
def scripted(tmp_path_factory):
    def make(*steps):
        folder = tmp_path_factory.mktemp("agent")
        cases = [f"{number}) {step}\n;;" for number, step in enumerate(steps[:-1], 100)]
        (folder / "agent.sh").write_text(
            f"turn=$((100 + $(ls {folder} | grep -c prompt)))\n"
            f"cat > {folder}/prompt.$turn\n"
            f"case $turn in\n{chr(10).join(cases)}\n*) {steps[-1]}\n;;\nesac\n"
        )
        return Scripted(folder)

    return make


@dataclass
class Command:
    """`selfmend`, run in a project."""

    folder: Path

    def start(self, *arguments, **options):
        return subprocess.Popen(
            [sys.executable, "-m", "selfmend", *map(str, arguments)],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def __call__(self, *arguments, code=0):
        done = run_forked([*map(str, arguments)], self.folder)
        assert "Traceback (most recent" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *arguments, code=0):
        return json.loads(self(*arguments, "--json", code=code).stdout)

    def fix(self, agent, *arguments, code=0):
        return self.json("fix", "--check", PYTEST, "--agent", agent.spec, *arguments, code=code)


@pytest.fixture
def selfmend(project):
    return Command(project)


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value
