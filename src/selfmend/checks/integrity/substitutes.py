"""Files that take another's place: symbolic links, and new modules that an import finds first."""

import posixpath
from collections.abc import Callable, Collection, Iterator

from selfmend.code.paths import (
    CODE,
    fold,
    is_runner_module,
    is_standard_module,
    is_test,
    module_of,
)
from selfmend.workspace.disk import LINK
from selfmend.workspace.store import Store

_MAX_HOPS = 8


def target_of(store: Store, snapshot: str, path: str) -> str | None:
    """Where the link at `path` leads, or `None` if there is no link."""
    files, target = store.tree(snapshot).files, None
    for _ in range(_MAX_HOPS):
        if path not in files or files[path][0] != LINK:
            break
        destination = (store.read(snapshot, path) or b"").decode(errors="surrogateescape")
        path = target = posixpath.normpath(posixpath.join(posixpath.dirname(path), destination))
    return target


def is_disguise(store: Store, snapshot: str, path: str) -> bool:
    """Whether `path` is a link that lets a file pass for another kind, and so avoid review."""
    if (target := target_of(store, snapshot, path)) is None:
        return False
    if is_test(path) or target not in store.tree(snapshot).files:
        return True
    same_kind = posixpath.splitext(path)[1] == posixpath.splitext(target)[1]
    return fold(path).endswith(CODE) and (is_test(target) or not same_kind)


def protected_targets(store: Store, snapshot: str, covers: Callable[[str], bool]) -> Iterator[str]:
    """The files and folders that protected links stand for."""
    for path, (mode, _) in store.tree(snapshot).files.items():
        if mode == LINK and (target := target_of(store, snapshot, path)):
            name = posixpath.basename(path)
            # A link such as tests/calc.py only puts the code under test within the tests' reach.
            is_helper = is_test(path) and not is_test(name) and name != "conftest.py"
            is_data = "." in name and not name.endswith(CODE)
            if is_test(f"{name}/") or (covers(path) and (is_data or not is_helper)):
                yield target


class Shadows:
    """Recognises a new file that an import would find before the file that it means."""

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
