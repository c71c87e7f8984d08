"""Runs AI agents until a check that they cannot edit passes."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from selfmend.api.public import *  # noqa: F403

__all__ = [  # noqa: F405
    "Agent",
    "Analyzer",
    "Approve",
    "BenchReport",
    "Call",
    "Command",
    "Config",
    "Escalate",
    "Fix",
    "Fixer",
    "Function",
    "Human",
    "Judge",
    "Metric",
    "Observer",
    "Outcome",
    "PairedTest",
    "Parallel",
    "Pattern",
    "Phase",
    "RSILoop",
    "Reorder",
    "Result",
    "Retry",
    "SelfmendError",
    "Shell",
    "Situation",
    "Split",
    "Step",
    "Subplan",
    "Supervisor",
    "Task",
    "Technique",
    "UsageError",
    "Verdict",
    "While",
    "arefine",
    "bench",
    "classify",
    "group_errors",
    "refine",
    "verify",
    "write_plan",
]


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        # Importing the subpackage `bench` would put it in the place of the function.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command starts without them.
    if name not in __all__:
        raise AttributeError(f"module 'selfmend' has no attribute {name!r}")
    if sys.platform == "win32":
        raise ImportError(import_module("selfmend.core.windows").USE_WSL)
    # A plan's names come first, so that it does not wait for the import of the rest.
    homes = ("workflow.nodes", "workflow.groups", "checks.command", "api.public")
    modules = (import_module(f"selfmend.{home}") for home in homes)
    return next(vars(module)[name] for module in modules if name in vars(module))


def __dir__() -> list[str]:
    return __all__
