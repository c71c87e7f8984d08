"""The values in a project's .env files, which are secrets as those in the environment are."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from selfmend.core.encodings import charset_of
from selfmend.core.errors import SelfmendError
from selfmend.core.secrets import is_ordinary, is_secret
from selfmend.workspace.inventory import Inventory, is_dotenv, is_left_out
from selfmend.workspace.project import Project
from selfmend.workspace.store import Store

MAX_BYTES = 2**20
MAX_FOLDERS = 10_000
Variables = list[tuple[str, str]]


def secrets_by_name(root: Path) -> Variables:
    """Those in the root's own files that look secret. This needs no snapshot, and is quick."""
    files = sorted(path for path in root.glob("*.env*") if is_dotenv(path.name))
    found = ((name, value) for name, value in _variables(files) if value not in str(root))
    return [(name, value) for name, value in found if is_secret(name, value)]


def secrets_of(root: Path, open_project: Callable[[], Project]) -> Variables:
    """As `secrets_in`, but no snapshot is taken unless a .env file leaves a doubt."""
    found = list(_variables(_files_around(root)))
    found = [(name, value) for name, value in found if value not in str(root)]
    if any(not is_secret(*one) and not is_ordinary(one[1]) for one in found):
        with suppress(SelfmendError, OSError):  # A plan of commands needs no snapshot to work.
            project = open_project()
            return secrets_in(project.inventory(), project.store)
    return [one for one in found if is_secret(*one) or not is_ordinary(one[1])]


@lru_cache(maxsize=1)
def secrets_in(inventory: Inventory, store: Store) -> Variables:
    """All values but the ordinary, and those that the project's own files or path hold anyway."""
    found = list(_variables(inventory.scope.top / path for path in inventory.dotenv_files))
    sought = {value for _, value in found if not is_ordinary(value) and value.isprintable()}
    in_source = set()
    if sought:
        search = ("grep", "-hoIF", "-f", "-", inventory.tree)
        hits = store.git(*search, stdin=os.fsencode("\n".join(sought)), query=True)
        in_source = set(os.fsdecode(hits).split("\n"))

    def is_public(value: str) -> bool:
        return is_ordinary(value) or value in in_source or value in str(inventory.scope.root)

    return [
        (name, value) for name, value in found if is_secret(name, value) or not is_public(value)
    ]


def _files_around(root: Path) -> Iterator[Path]:
    """The .env files above the project in its repository, and in its shallowest folders."""
    above = [root, *root.parents]
    top = next((at for at, folder in enumerate(above) if (folder / ".git").exists()), 0)
    for folder in above[1 : top + 1]:
        yield from sorted(path for path in folder.glob("*.env*") if is_dotenv(path.name))
    folders = [root]
    for folder in islice(folders, MAX_FOLDERS):
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if entry.is_dir(follow_symlinks=False) and not is_left_out(entry.name):
                    folders.append(Path(entry))
                elif ".env" in entry.name and is_dotenv(entry.name):
                    yield Path(entry)


def _variables(files: Iterable[Path]) -> Iterator[tuple[str, str]]:
    for file in filter(Path.is_file, files):
        from dotenv.parser import parse_stream

        with suppress(OSError), file.open("rb") as stream:
            data = stream.read(MAX_BYTES)
            for row in parse_stream(io.StringIO(data.decode(charset_of(data), "replace"), None)):
                name, _, written = row.original.string.strip().partition("=")
                # A line that this parser refuses may still be one that the project's reads.
                if value := written.strip("\"' ") if row.error else (row.value or "").strip():
                    yield row.key or name.strip(), value
