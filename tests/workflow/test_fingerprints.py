"""A fingerprint depends on what the user wrote, and on nothing else."""

from dataclasses import field, make_dataclass

import pytest

from selfmend import Command
from selfmend.ledger.log import RunLog
from selfmend.workflow import plans
from selfmend.workflow.context import RunView
from selfmend.workflow.fingerprints import Fingerprints
from selfmend.workflow.rendering import render

PLAN = r'''
import functools
import json
from dataclasses import dataclass
from enum import Enum
from os.path import normpath
from pathlib import Path
from typing import Annotated, List, Literal, Optional

from pydantic import BaseModel, Field

from selfmend import Agent, Approve, Call, Command, Function, Judge, Phase, Shell, Subplan, While

NAMES, WIDTH, item = {"b", "a", "\U0001fae8"}, 8, "shadowed"


class Colour(Enum):
    RED = 1


@dataclass
class Options:
    depth: int = 2

    def doubled(self):
        return self.depth * 2


class Part(BaseModel):
    size: Annotated[int, Field(gt=0)]


class Report(BaseModel):
    parts: List[Part]
    note: Optional[str] = None
    grade: Literal["a", "b"] | None


OPTIONS = Options()


@functools.cache
def cached(n: int, *rest, scale=1.5) -> int:
    return n * scale


async def work(ctx):
    """A docstring."""
    class Local:
        limit: int = WIDTH

    try:
        with Path(normpath("x")).open() as file:
            rows = [item for item in json.load(file) if item in NAMES]
    except* OSError:
        rows = {**{}, None: ...}
    match rows:
        case [first, *_] | {"k": first} if first is not None:
            return f"{first!r:>{WIDTH}} {rows=} {first:}" "tail" f"{{}}{OPTIONS.depth:{WIDTH}d}"
        case None | False:
            return u"", b"", 0, Colour.RED, cached(1), Local


def saying(word):
    return lambda ctx: word


def plan(ctx):
    checks = [Judge("local"), Command("pytest"), Function(lambda diff: 1, threshold=0.5)]
    return [
        Shell("shell", "make"),
        Call("call", work),
        Call("one", lambda ctx: 1), Call("two", lambda ctx: lambda: 2),
        Call("partial", functools.partial(cached, 3)),
        Approve("approve", saying("Go?")),
        Agent("plain", "Do it.", check=Command("pytest")),
        Agent("full", "Do it.", check=checks, agent="local", output=Report, folder="src"),
        Subplan("subplan", "Do it."),
        Phase("phase", skip_if=lambda ctx: ctx.done("call")),
        While("while", condition=lambda ctx: ctx.iteration < 2),
    ]
'''
STORED = {
    "shell": "1543294b573e8d79",
    "call": "9348d473edb5fe8a",
    "one": "9425cc386e523ffc",
    "two": "72c66de4a44aec7f",
    "partial": "e030230c1cf460b1",
    "approve": "4ece225ec5bae019",
    "plain": "446d36ac6cfbb921",
    "full": "78c6e7fc118acc67",
    "subplan": "4f65528f8edea660",
    "phase": "586f0c5113f16c81",
    "while": "1fe6ab6c5f81311a",
    "while[1]": "d288765245f5c933",
}


@pytest.fixture
def fingerprints(player, tmp_path):
    async def of(text):
        plan = await plans.load(tmp_path / "plan.py", text)
        tree = await render(plan, RunView.of(RunLog(player.home.ledger, ""), {}))
        return {path: slot.fingerprint for path, slot in tree.slots.items()}

    return of


async def test_they_are_what_stored_runs_hold_under_any_python(fingerprints):
    assert await fingerprints(PLAN) == STORED


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("ctx: 1), Call", "ctx: (\n1)),\nCall", set()),
        ('"shadowed"', '"unused"', set()),
        ("(n: int,", "(n: float,", set()),
        ("work", "labour", set()),
        ("Optional[str]", "str | None", set()),
        ('"src")', '"src", system="", timeout=5)', set()),
        ("ctx: 1)", "ctx: True)", {"one"}),
        ("lambda: 2", "lambda: 3", {"two"}),
        ("scale=1.5", "scale=2", {"call", "partial"}),
        ("depth: int = 2", "depth: int = 3", {"call"}),
        ("self.depth * 2", "self.depth * 3", {"call"}),
        ("}, 8,", "}, 9,", {"call"}),
        ("!r:>", "!s:>", {"call"}),
        ('"Go?"', '"Stop?"', {"approve"}),
        ("gt=0", "gt=1", {"full"}),
        ('Judge("local")', 'Judge("local", 0.5)', {"full"}),
        ("diff: 1", "diff: 0", {"full"}),
        ('"pytest"', '"true"', {"plain", "full"}),
    ],
)
async def test_an_edit_changes_only_the_nodes_that_use_it(fingerprints, old, new, changed):
    assert old in PLAN
    before, after = await fingerprints(PLAN), await fingerprints(PLAN.replace(old, new))

    assert {path for path in before if before[path] != after[path]} == changed


async def test_a_function_counts_as_it_was_loaded_and_not_as_its_file_is_now(tmp_path):
    async def loaded():
        (tmp_path / "helper.py").write_text("def plan(ctx): return 1")
        return await plans.load(tmp_path / "plan.py", "from helper import plan")

    first, second = await loaded(), await loaded()
    expected = first.fingerprints.of(first.function)
    (tmp_path / "helper.py").write_text("def plan(ctx): return 2")

    assert second.fingerprints.of(second.function) == expected


def test_a_check_may_move_and_gain_fields():
    fields = [("retries", int, 0), ("env", dict, field(default_factory=dict)), ("cmd", str, "")]
    later = make_dataclass("Command", fields)
    later.__module__ = "selfmend.core.check"

    assert Fingerprints().of(later(cmd="pytest")) == Fingerprints().of(Command("pytest"))
