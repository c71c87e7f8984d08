"""Searches the files beside a snapshot for those that a copy must not have.

They are credentials, which only checks get, and what was made from a holdout's tests. Paths here
start at the top of the repository, unless they are said to start at the project's root.
"""

import os
import re
import tarfile
import zipfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from selfmend.core.secrets import is_ordinary, is_secret
from selfmend.workspace.carried import is_build_cache, is_dependency
from selfmend.workspace.credentials import (
    Variables,
    has_credential_content,
    has_credential_name,
    is_dotenv,
    values_in,
)
from selfmend.workspace.disk import Signature, is_folder, is_within, signature
from selfmend.workspace.inventory import Inventory, is_disposable
from selfmend.workspace.store import Store

MAX_READ = 50_000
"""An item with more files than this to read is not searched, and is withheld whole."""
PACKAGE_DEPTH = 2
"""Below this, a folder of dependencies holds only what its packages' authors published."""
MAX_SECRETS = 2_000
MAX_ARCHIVE_BYTES = 64 * 2**20
_BYTECODE = re.compile(r"(?:__pycache__/)?([^/.]+)\.[^/]*pyc$")
_NOT_TEXT = re.compile(
    r"(?i)\.(?:png|jpe?g|gif|webp|tiff?|ico|svg|pdf|mp[34]|wav|flac|woff2?|ttf|zip|gz|xz|zst|jar|whl"
    r"|o|a|so|d|rlib|rmeta|class|wasm|np[yz]|parquet|pt|safetensors)$"
)


@dataclass(frozen=True)
class Hidden:
    """A holdout's files, which only its own copy has."""

    paths: tuple[str, ...] = ()
    """Files and folders, from the project's root."""
    stems: tuple[str, ...] = ()
    """How the names of files that are made from its tests begin, as `test_a` or `more/test_a`."""

    def holds(self, path: str) -> bool:
        return is_within(path, self._paths)

    def is_leftover(self, path: str, *, by_folder: bool = False) -> bool:
        """Whether a file is named as a copy or a compiled form of one of the tests would be."""
        *_, folder, name = f"/{path}".replace("/__pycache__/", "/").split("/")
        starts = [name[: end.start()] for end in re.finditer(r"[.$-]", name)]
        known = [f"{folder}/{start}" for start in starts] + ([] if by_folder else starts)
        return not self._stems.isdisjoint(known)

    def __or__(self, other: "Hidden") -> "Hidden":
        paths, stems = {*self.paths, *other.paths}, {*self.stems, *other.stems}
        return Hidden(tuple(sorted(paths)), tuple(sorted(stems)))

    @cached_property
    def _paths(self) -> set[str]:
        return set(self.paths)

    @cached_property
    def _stems(self) -> set[str]:
        return set(self.stems)


def files_beside(inventory: Inventory) -> Iterator[str]:
    """The files that the snapshot leaves out, but for dependencies, from the project's root."""
    scope = inventory.scope
    items = (item for item in inventory.left_out if item != ".git")
    own = (item for item in items if not is_dependency(scope.top / item))
    return (scope.from_root(path) for item in own for path in _files(scope.top, item))


def leftovers(inventory: Inventory, hidden: Hidden) -> Iterator[str]:
    """What was built while the hidden tests were in view, and may hold them."""
    top = inventory.scope.top
    for item in inventory.left_out:
        if is_build_cache(top / item):
            yield item
        elif hidden.stems and not is_disposable(item.rpartition("/")[2]):
            installed = is_dependency(top / item)
            for path in _files(top, item):
                members = [] if installed else _members(f"{top}/{path}")
                if any(hidden.is_leftover(one, by_folder=installed) for one in (path, *members)):
                    yield path


def _members(archive: str) -> list[str]:
    with suppress(OSError, EOFError, zipfile.BadZipFile, tarfile.TarError):
        if archive.endswith((".zip", ".whl", ".jar", ".egg")):
            with zipfile.ZipFile(archive) as zipped:
                return zipped.namelist()
        is_tar = archive.endswith((".tar", ".tar.gz", ".tgz", ".crate"))
        if is_tar and Path(archive).stat().st_size <= MAX_ARCHIVE_BYTES:
            with tarfile.open(archive) as packed:
                return packed.getnames()
    return []


@lru_cache(maxsize=2)
def credentials(inventory: Inventory) -> list[str]:
    """The files that hold credentials, the links that lead to any, and what is too big to tell."""
    search = _CredentialSearch(inventory.scope.top, inventory.tracked_outside)
    return sorted({path for item in inventory.left_out for path in search.within(item)})


class _CredentialSearch:
    def __init__(self, top: Path, tracked: Collection[str]) -> None:
        self._top, self._tracked = top, tracked
        self._followed: set[Path] = set()

    def within(self, item: str) -> list[str]:
        found, unread, compiled = [], [], []
        for path, name_only in self._listed(item):
            file = f"{self._top}/{path}"
            if path in self._tracked:
                found += [path] if is_dotenv(path) else []
            elif os.path.islink(file):  # noqa: PTH114
                found += self._through_link(path)
            elif has_credential_name(path):
                found.append(path)
            elif path.endswith(".pyc"):
                compiled.append(path)
            elif not (name_only or _NOT_TEXT.search(path)):
                unread.append(path)
        if len(unread) > MAX_READ:
            return [item, *found]
        found += [path for path in unread if _tells(self._top / path)]
        sources = set(found)
        return found + [path for path in compiled if _BYTECODE.sub(r"\1.py", path) in sources]

    def _listed(self, item: str) -> Iterator[tuple[str, bool]]:
        """Each file, and whether it lies among packages or in a cache, which are not read."""
        pending = [] if is_disposable(item.rpartition("/")[2]) else [item]
        while pending:
            path = pending.pop()
            place = self._top / path
            if not is_folder(place):
                yield path, False
            elif place.name == ".git":
                yield f"{path}/config", False
            elif is_dependency(place):
                files = _files(self._top, path, PACKAGE_DEPTH)
                yield from ((one, True) for one in files if self._is_key_among_packages(one))
            elif is_build_cache(place):
                yield from ((one, True) for one in _files(self._top, path))
            else:
                with suppress(OSError):
                    pending += (f"{path}/{entry.name}" for entry in place.iterdir())

    def _is_key_among_packages(self, path: str) -> bool:
        """Packages ship public certificates under such names, so the content must tell too."""
        return has_credential_name(path) and _tells(self._top / path)

    def _through_link(self, link: str) -> list[str]:
        """The link if it leads to credentials, with its target if that is in the repository."""
        place = self._top / link
        target = Path(os.path.realpath(place))
        inside = target.is_relative_to(self._top)
        name = target.relative_to(self._top).as_posix() if inside else "/".join(target.parts[-2:])
        if not os.path.isdir(target):  # noqa: PTH112 - Path.is_dir raises where it may not look.
            if has_credential_name(link) or has_credential_name(name) or _tells(target):
                return [link, name] if inside else [link]
            return []
        stays_in_copy = inside and not place.readlink().is_absolute()
        if stays_in_copy or is_dependency(place) or target in self._followed:
            return []
        beyond = _CredentialSearch(target.parent, ())
        beyond._followed = {*self._followed, target}
        return [link] if self._top.is_relative_to(target) or beyond.within(target.name) else []


def _tells(file: Path) -> bool:
    try:
        return _had_credentials(file, signature(file.stat()))
    except OSError:
        return False


@lru_cache(maxsize=4 * MAX_READ)
def _had_credentials(file: Path, _version: Signature) -> bool:
    return has_credential_content(file)


def _files(top: Path, item: str, depth: int = -1) -> Iterator[str]:
    """The files and links at or under `item`, to a depth if that is not negative."""
    pending = [(item, depth)] if is_folder(top / item) else []
    if not pending:
        yield item
    while pending:
        folder, left = pending.pop()
        with suppress(OSError), os.scandir(f"{top}/{folder}") as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield f"{folder}/{entry.name}"
                elif left != 1:
                    pending.append((f"{folder}/{entry.name}", left - 1))


@lru_cache(maxsize=1)
def secrets_in(inventory: Inventory, store: Store) -> Variables:
    """The credentials' values, but the ordinary and those that the project holds anyway."""
    files = sorted(credentials(inventory), key=lambda path: (not is_dotenv(path), path.count("/")))
    found = [pair for path in files for pair in values_in(inventory.scope.top / path)][:MAX_SECRETS]
    in_source = store.holding(inventory.tree, {v for _, v in found if not is_ordinary(v)})

    def is_public(value: str) -> bool:
        return is_ordinary(value) or value in in_source or value in str(inventory.scope.root)

    return [
        (name, value) for name, value in found if is_secret(name, value) or not is_public(value)
    ]
