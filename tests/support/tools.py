"""Outside programs that some tests drive. `.ci/run` installs them all."""

import os
import shutil
from pathlib import Path

import psutil
import pytest

TOOLS = Path(__file__).parents[1] / "tools"
GO_VARIABLES = {"GOCACHE": str(TOOLS.parents[1] / ".tools/go-cache"), "CGO_ENABLED": "0"}
"""With these, the tests compile Go's standard library once between them."""


def require(program):
    """The path of a program on PATH, or of a file. Its absence skips the test, except in CI."""
    found = program if isinstance(program, Path) else shutil.which(program)
    if found and Path(found).exists():
        return Path(found)
    reason = f"{Path(program).name} is not installed; .ci/run shows how to get it"
    if os.environ.get("PYTEST_REQUIRE_TOOLS"):
        pytest.fail(reason)
    pytest.skip(reason)


def descendants(but):
    """This process's, without these children and theirs: other tests leave servers running."""
    children = [child for child in psutil.Process().children() if child not in but]
    return [one for child in children for one in (child, *child.children(recursive=True))]
