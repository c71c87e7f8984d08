"""Python environments, and the files by which they point at a project."""

import base64
import hashlib
import os
import re
import shutil
import stat
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from selfmend.workspace.relocation import Relocation

POINTER = re.compile(r".*\.(pth|egg-link)|(__editable__|_editable_impl_).*\.py")
MAPPED_PACKAGE = re.compile(r"""['"]([\w.]+)['"][:,] *['"](/[^'"\n]+)['"]""")
LIST_SITES = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')"


def is_venv(folder: Path) -> bool:
    return os.access(folder / "pyvenv.cfg", os.R_OK)


def is_environment(folder: Path) -> bool:
    return is_venv(folder) or os.access(folder / "conda-meta", os.R_OK)


def site_folders(venv: Path) -> list[Path]:
    return sorted(venv.glob("lib/*/site-packages"))


def pointer_files(site: Path) -> list[Path]:
    """The files through which editable installs reach their sources."""
    with suppress(OSError):
        names = filter(POINTER.fullmatch, os.listdir(site))  # noqa: PTH208 - It holds thousands.
        return sorted(site / name for name in names if (site / name).is_file())
    return []


def editable_roots(site: Path) -> Iterator[Path]:
    """The folders from which a site folder's editable packages are imported."""
    for pointer in pointer_files(site):
        text = os.fsdecode(pointer.read_bytes())
        if pointer.suffix == ".py":
            for package, folder in MAPPED_PACKAGE.findall(text):
                source = Path(folder.removesuffix("/__init__.py"))
                if "." not in package and source.stem == package:
                    yield source.parent
        else:
            yield from (Path(line.rstrip()) for line in text.splitlines() if line.startswith("/"))


def active_venv() -> Path | None:
    """The virtual environment that is activated, or else the one whose Python is on PATH."""
    python = shutil.which("python3") or "/"
    candidates = [Path(os.environ.get("VIRTUAL_ENV", "/")), Path(python).parent.parent]
    return next((folder.absolute() for folder in candidates if is_venv(folder)), None)


def poetry_venv(root: Path) -> Path | None:
    """The environment that Poetry keeps for a project, which it names after the project's path."""
    digest = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(root)).digest())[:8].decode()
    cache = Path(os.environ.get("POETRY_CACHE_DIR") or platformdirs.user_cache_path("pypoetry"))
    folder = Path(os.environ.get("POETRY_VIRTUALENVS_PATH") or cache / "virtualenvs")
    found = filter(is_venv, folder.glob(f"*-{digest}-py*"))
    return max(found, key=lambda venv: venv.stat().st_mtime, default=None)


def environments_in(folder: Path) -> list[Path]:
    """The folder itself, or those that tox or nox keeps in it."""
    inner = sorted(folder.glob("*")) if folder.name in (".tox", ".nox") else [folder]
    return list(filter(is_environment, inner))


def files_with_paths(dependencies: Path) -> Iterator[Path]:
    """The few files and links in a folder of dependencies that may hold an absolute path."""
    if dependencies.name == "node_modules":
        yield from dependencies.glob(".bin/*")
        packages = (*dependencies.glob("*"), *dependencies.glob("@*/*"))
        yield from filter(Path.is_symlink, packages)
    # A layer that setup left has no pyvenv.cfg if it only added to the user's environment.
    for venv in dependencies.glob("*") if dependencies.name in (".tox", ".nox") else [dependencies]:
        yield from (*venv.glob("pyvenv.cfg"), *venv.glob("bin/*"))
        for site in site_folders(venv):
            yield from (*pointer_files(site), *site.glob("*.dist-info/direct_url.json"))


@cache
def interpreter_sites(python: str, root: Path) -> list[Path]:
    """The site folders of a Python with no virtual environment: conda's, pyenv's, the system's."""
    with suppress(OSError, subprocess.SubprocessError):
        # pyenv picks a version by the folder that it is asked in.
        answer = subprocess.check_output(
            [python, "-I", "-c", LIST_SITES], cwd=root, stderr=subprocess.DEVNULL, timeout=30
        )
        return [Path(line) for line in os.fsdecode(answer).splitlines()]
    return []


def build_layer(base: Path, layer: Path, relocation: Relocation) -> None:
    """Make a virtual environment that imports `base`'s packages and takes new ones itself.

    It has its own scripts and pointer files, which `relocation` aims at a copy.
    """

    def copy_relocated(file: Path) -> None:
        target = layer / file.relative_to(base)
        target.touch(0o777 if file.stat().st_mode & stat.S_IXUSR else 0o666, exist_ok=False)
        target.write_bytes(relocation.file(file.read_bytes()))

    (layer / "bin").mkdir()
    shutil.copy(base / "pyvenv.cfg", layer)
    for program in (base / "bin").glob("*"):
        if program.is_file() and not program.is_symlink() and is_script(program):
            copy_relocated(program)
        elif program.exists():
            (layer / "bin" / program.name).symlink_to(program.resolve())
    for site in site_folders(base):
        name = site.relative_to(base)
        (layer / name).mkdir(parents=True)
        for pointer in pointer_files(site):
            copy_relocated(pointer)
        # A plain path skips the base's own .pth files. This one sorts, and so is read, first.
        (layer / name / "!base.pth").write_bytes(os.fsencode(f"{site}\n"))


def is_script(program: Path) -> bool:
    with program.open("rb") as file:
        return b"\0" not in file.read(1024)
