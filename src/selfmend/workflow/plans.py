"""One version of a plan, and how it is loaded from its text."""

import importlib
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from selfmend.core.backend import Middleware
from selfmend.core.check import Check
from selfmend.core.events import OnEvent
from selfmend.core.job import Job
from selfmend.ledger.log import RunLog
from selfmend.workflow import usercode
from selfmend.workflow.fingerprints import Fingerprints, digest
from selfmend.workflow.nodes import Hook, several
from selfmend.workflow.usercode import PlanError

MODULE = "selfmend_plan"
_helpers: set[str] = set()


class PlanValidator(Protocol):
    def __call__(self, log: RunLog, inputs: Mapping[str, str], file: str) -> Check:
        """The check on a planner's reply, which is to be a file of this name."""


@dataclass(frozen=True)
class Plan:
    """One version of a plan, loaded and ready to render."""

    function: Hook
    version: str
    """A digest of its source. Nodes' fingerprints are compared only when this changes."""
    files: tuple[Path, ...] = ()
    """Its source, which no agent may change."""
    middleware: tuple[Middleware, ...] = ()
    stop_when: tuple[Hook, ...] = ()
    on_event: tuple[OnEvent, ...] = ()
    fingerprints: Fingerprints = field(default_factory=Fingerprints)
    template: Job = field(default_factory=partial(Job, "", ""))
    """What the job of each `Agent` starts from, for the options that no node has."""
    single_task: bool = False
    """It is one `Agent`, and is reported as that task: with its ending, and no events of nodes."""
    validator: PlanValidator | None = None
    """Handed in by whoever plays the plan, since it belongs to a higher layer."""


async def load(file: Path, text: str, others: Mapping[Path, str] | None = None) -> Plan:
    """The plan that `text` defines. `file` only names it, and says where its imports are.

    `others` are the texts of any modules that the caller has arranged to import in place of files.
    """
    plan: Plan = await usercode.call(
        _load, file, text, others or {}, timeout=usercode.SLOW_SECONDS, site=(str(file), 1)
    )
    return plan


def _load(file: Path, text: str, others: Mapping[Path, str]) -> Plan:
    module = sys.modules[MODULE] = ModuleType(MODULE)
    module.__file__ = str(file)
    helpers = _execute(compile(text, file, "exec", dont_inherit=True), module, file.parent)
    if not callable(function := getattr(module, "plan", None)):
        raise PlanError(None, f"{file} has no plan. Define `def plan(ctx):` and return nodes.")
    files = {helper: Path(str(helper.__file__)) for helper in helpers}
    on_disk = [(path, path.read_bytes()) for path in files.values()]
    return Plan(
        function,
        digest(text, *(content for _, content in on_disk)),
        (file, *(path for helper, path in files.items() if _uses_selfmend(helper))),
        tuple(_functions(module, "middleware")),
        tuple(_functions(module, "stop_when")),
        tuple(_functions(module, "on_event")),
        Fingerprints({**dict(on_disk), **others, file: text}),
    )


def _execute(code: Any, module: ModuleType, folder: Path) -> list[ModuleType]:
    """Run the code, and return the modules beside it that it imported, afresh."""
    for name in _helpers:
        sys.modules.pop(name, None)
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    before, wrote_none = set(sys.modules), sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        exec(code, vars(module))
    finally:
        sys.dont_write_bytecode = wrote_none
        _helpers.clear()
        _helpers.update(name for name in set(sys.modules) - before if _is_in(name, folder))
    return [sys.modules[name] for name in sorted(_helpers)]


def _is_in(module: str, folder: Path) -> bool:
    file = getattr(sys.modules[module], "__file__", None)
    return isinstance(file, str) and usercode.is_users(file) and Path(file).is_relative_to(folder)


def _uses_selfmend(module: ModuleType) -> bool:
    """Whether the module is part of the plan, rather than project code that agents may edit."""
    homes = (getattr(one, "__module__", None) or name for name, one in vars(module).items())
    return any(str(home).partition(".")[0] == "selfmend" for home in homes)


def _functions(module: ModuleType, name: str) -> Iterator[Callable[..., Any]]:
    for function in several(getattr(module, name, None)):
        if not callable(function):
            problem = f"`{name}` in {module.__file__} must be a function or a list of them."
            raise PlanError(None, problem)
        yield function
