"""Loads a version of a plan that is not on disk."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from selfmend.workflow import plans
from selfmend.workflow.fingerprints import digest
from selfmend.workflow.plans import Plan

Files = Mapping[Path, str]
"""Each source file's text. The plan's own file comes first."""


async def load(files: Files) -> Plan:
    (file, text), *helpers = files.items()
    with imported_from(files):
        plan = await plans.load(file, text, files)
    return replace(plan, version=digest(plan.version, helpers)) if helpers else plan


@contextmanager
def imported_from(files: Files) -> Iterator[None]:
    """Within the block, an import of one of these files gets its text from here."""
    finder = _TextFinder(files)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def forget(files: Sequence[Path]) -> None:
    """Drop what another version imported, even from within a function."""
    names = set(map(str, files))
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get("__file__") in names:
            del sys.modules[name]


class _TextFinder:
    def __init__(self, files: Files) -> None:
        self._files = files

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or spec.origin is None or Path(spec.origin) not in self._files:
            return None
        spec.loader = _TextLoader(name, spec.origin, self._files[Path(spec.origin)])
        return spec


class _TextLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, text: str) -> None:
        super().__init__(name, path)
        self._text = text

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._text, self.path, "exec", dont_inherit=True)
