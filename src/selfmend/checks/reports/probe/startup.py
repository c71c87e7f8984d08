"""Runs as `sitecustomize` in every Python that the command starts, so it does next to nothing.

Unlike PYTEST_PLUGINS, this cannot break a command that replaces PYTHONPATH: it is just not run.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # Importing `typing` would slow every interpreter's start.
if TYPE_CHECKING:
    from typing import Any


def _extend_pytest(config: Any) -> None:
    if hasattr(config, "default_plugins"):
        config.default_plugins = (*config.default_plugins, "selfmend_probe.pytest_plugin")


def _extend_unittest(unittest: Any) -> None:
    if hasattr(unittest, "TextTestRunner"):
        from .unittest_hooks import install

        install()


def _extend_launcher(_: Any) -> None:
    from .launchers import pass_on_probe

    pass_on_probe()


class _AfterImport:
    """An import hook that calls a function once its module has loaded."""

    def __init__(self) -> None:
        self.waiting = {
            "_pytest.config": _extend_pytest,
            "unittest": _extend_unittest,
            "tox": _extend_launcher,
            "nox": _extend_launcher,
        }
        self.searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.waiting or self.searching:
            return None
        from importlib.util import find_spec

        self.searching = True
        try:
            spec: Any = find_spec(name)
        finally:
            self.searching = False
        if spec is None or not hasattr(spec.loader, "path"):
            return spec  # Only a loader of one file is this module's own to change.
        load = spec.loader.exec_module

        def load_and_extend(module: Any) -> None:
            del spec.loader.exec_module
            load(module)
            self.waiting[name](module)

        spec.loader.exec_module = load_and_extend
        return spec


def watch_imports() -> None:
    sys.meta_path.insert(0, _AfterImport())
    if "SELFMEND_REVIEW" in os.environ:
        from .changes import ChangeTracer

        ChangeTracer().start()
