"""New files that an import would find before the file that it means."""

import posixpath
from collections.abc import Callable, Collection

from selfmend.code.paths import (
    fold,
    is_runner_module,
    is_standard_module,
    is_test,
    module_of,
)


class Shadows:
    def __init__(
        self, files: Collection[str], roots: Collection[str], is_protected: Callable[[str], bool]
    ) -> None:
        self._modules = {module: path for path in files if (module := module_of(path))}
        self._roots = {"", "src", "lib", *map(fold, roots)}
        self._is_protected = is_protected

    def hidden_by(self, path: str) -> str | None:
        """What a new file at `path` would take the place of."""
        if (module := module_of(path)) is None:
            return None
        if original := self._modules.get(module):
            return original if self._is_protected(original) else None
        folder, name = posixpath.split(module)
        if not fold(path).endswith((".py", ".pyc", ".pyw", ".so")) or name == "test":
            return None
        # pytest puts a test's folder first on the import path, unless that folder is a package.
        among_tests = is_test(f"{folder}/") and folder not in self._modules
        if folder not in self._roots and not among_tests:
            return None
        if is_runner_module(name) or is_standard_module(name):
            return f"the module `{name}`"
        if among_tests and name != "tests":
            return self._modules.get(name) or self._modules.get(f"src/{name}")
        return None
