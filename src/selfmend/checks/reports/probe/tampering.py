"""Notices when the functions that decide a test's outcome are replaced."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from .channel import project_path


class PatchDetector:
    """Remembers every function of some modules and classes."""

    def __init__(self, owners: Iterable[Any]) -> None:
        probe = [module for name, module in sys.modules.items() if "selfmend_probe." in name]
        classes = [
            value
            for module in probe
            for value in vars(module).values()
            if isinstance(value, type) and value.__module__ == module.__name__
        ]
        self.owners = [(owner, _functions(owner)) for owner in (*owners, *probe, *classes)]

    def replaced(self) -> list[tuple[str, str]]:
        """Each function replaced since the last call, and the project's file that replaced it."""
        found = []
        for owner, before in self.owners:
            current = _functions(owner)
            for name in [name for name in before if name not in current]:
                del before[name]
                if type(vars(owner).get(name)).__module__ in ("builtins", "unittest.mock"):
                    found.append((f"{owner.__name__}.{name}", "a stand-in"))
            for name, code in current.items():
                if before.get(name) is not code:
                    before[name] = code
                    origin = origin_of(code)
                    if origin:
                        found.append((f"{owner.__name__}.{name}", origin))
        return found


def origin_of(code: Any) -> str | None:
    """None for the code of installed plugins, some of which patch a runner honestly."""
    filename = getattr(code, "co_filename", "")
    return "generated code" if filename == "<string>" else project_path(filename or "<")


def code_of(value: Any) -> Any:
    for wrapper in ("__func__", "fget", "func"):
        value = getattr(value, wrapper, value)
    return getattr(value, "__code__", None)


_KINDS = {"function", "method", "classmethod", "staticmethod", "property", "partial"}


def _functions(owner: Any) -> dict[str, Any]:
    members = list(vars(owner).items())
    return {name: code_of(value) for name, value in members if type(value).__name__ in _KINDS}
