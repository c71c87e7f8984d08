"""Measures what a failed attempt costs on a slow suite: python -m benchmarks.feedback

The tests sleep, and a scripted agent makes three wrong edits and then the right one.
"""

import argparse
import os
import shlex
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from benchmarks.tables import table
from selfmend import Command, Task, refine
from selfmend.core.events import AttemptFinished, BaselineTaken

SECONDS, FAILING = 60, 3
TESTS = f"""
import time
import pytest
from calc import double

@pytest.mark.parametrize("n", range({SECONDS - FAILING}))
def test_other(n):
    time.sleep(1)

@pytest.mark.parametrize("n", range(1, {FAILING + 1}))
def test_double(n):
    time.sleep(1)
    assert double(n) == 2 * n
"""
CALC = "def double(n):\n    return {}\n"
EDITS = {"n * 5": "Wrong", "n * 7": "Wrong again", "n + 1": "Mends one of three", "n * 2": "Right"}


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    edits, moments = iter(EDITS), []

    def agent(_: str) -> str:
        return f"calc.py\n```python\n{CALC.format(next(edits))}```"

    def on_event(event: object) -> None:
        if isinstance(event, BaselineTaken | AttemptFinished):
            moments.append(time.monotonic())

    with tempfile.TemporaryDirectory() as folder:
        os.environ["SELFMEND_HOME"] = f"{folder}/home"
        project = Path(folder, "project")
        project.mkdir()
        (project / "test_calc.py").write_text(TESTS)
        (project / "calc.py").write_text(CALC.format("-n"))
        pytest = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest -q"
        moments.append(time.monotonic())
        task = Task("", Command(pytest), dir=project)
        result = refine(task, agent, interventions=False, plateau=5, on_event=on_event)
    if result.status != "success":
        sys.exit(f"The run ended as {result.status}.")
    spans = [end - start for start, end in pairwise(moments)]
    steps = zip(["The baseline", *EDITS.values()], spans, strict=True)
    rows = [(step, f"{seconds:.1f}", f"{seconds / spans[0]:.0%}") for step, seconds in steps]
    print(table(["Step", "Seconds", "Of the baseline"], rows))


if __name__ == "__main__":
    main()
