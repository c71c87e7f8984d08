"""A task that was mined from a commit, which tasks are wanted, and the file that lists them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from selfmend.core.errors import UsageError

MAX_TASKS = 1_000


@dataclass(frozen=True)
class BenchTask:
    commit: str
    parent: str
    date: str
    subject: str
    files: tuple[str, ...]
    """The source files of the real fix, which is `git diff PARENT COMMIT -- FILES`."""
    lines: int
    """How many lines it added and removed in those."""
    tests: tuple[str, ...]
    """They fail without it and pass with it. Empty if the check does not name its tests."""
    targets: tuple[str, ...]
    """What `--target` is given, if other tests fail even with the real fix."""
    check_seconds: float


@dataclass(frozen=True)
class Selection:
    count: int
    since: str | None = None
    max_lines: int | None = None
    max_files: int | None = None
    commits: tuple[str, ...] | None = None
    """From an exported file, in place of the branch's history."""


class _Listed(BaseModel):
    commit: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}(?:[0-9a-f]{24})?$")]


class _Exported(BaseModel):
    format: Annotated[int, Field(ge=1, le=1)] = 1
    tasks: Annotated[list[_Listed], Field(min_length=1, max_length=MAX_TASKS)]


def exported(tasks: Sequence[BenchTask]) -> str:
    """Commits and test ids, and none of the repository's code or messages."""
    rows = [
        {"commit": t.commit, "date": t.date, "files": len(t.files), "lines": t.lines}
        | {"tests": t.tests}
        for t in tasks
    ]
    return json.dumps({"format": 1, "tasks": rows}, indent=2) + "\n"


def commits_in(text: str, file: str) -> tuple[str, ...]:
    """Only the commits are read. Whether each is a task depends on the check and the machine."""
    try:
        return tuple(dict.fromkeys(one.commit for one in _Exported.model_validate_json(text).tasks))
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"{'.'.join(map(str, fault['loc']))}: " for _ in fault["loc"][:1])
        raise UsageError(
            f"{file} is not a list of tasks as `selfmend bench --export` writes it. "
            f"{place}{fault['msg']}."
        ) from None
