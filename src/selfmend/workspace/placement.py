"""Puts a snapshot and its surroundings into one slot, and says how commands are to run there."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from selfmend.core.confinement import Access
from selfmend.workspace.carried import Mirror, walk
from selfmend.workspace.checkout import Checkout
from selfmend.workspace.disk import (
    folder_of,
    folders_of,
    is_folder,
    is_within,
    parents,
    remove,
    renew,
)
from selfmend.workspace.inventory import Scope, is_disposable
from selfmend.workspace.mounts import View
from selfmend.workspace.overlay import Overlay, launcher, make_mask
from selfmend.workspace.project import Project
from selfmend.workspace.relocation import Relocation, aliases_of
from selfmend.workspace.setups import Setup
from selfmend.workspace.surroundings import Surroundings, read_pointers
from selfmend.workspace.venvs import (
    build_layer,
    editable_roots,
    environments_in,
    interpreter_sites,
    is_environment,
)

SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "CARGO_TARGET_DIR")
MAX_BOUND = 500
"""Each read-only mount takes three of bubblewrap's 9,000 arguments, twice over."""


def top_in(slot: Path, scope: Scope) -> Path:
    return slot / "work" / (scope.top.name or "project")


class Placement:
    """A slot holds the copy in `work`, and the upper layer of each outside folder in `outside`.

    Where there are no overlays, `venv` is a thin environment over the user's outside one.
    """

    def __init__(
        self, project: Project, around: Surroundings, slot: Path, snapshot: str, setup: Setup | None
    ) -> None:
        self.scope = around.inventory.scope
        self._project, self._around, self._slot, self._setup = project, around, slot, setup
        self.top = top_in(slot, self.scope)
        self.seen = self.scope.top if around.options.sandboxed else self.top
        """Where commands find `top`."""
        self.carried = around.carried
        if setup:
            within_slot = str(self.top.relative_to(slot))
            self.carried = setup.added_to(self.carried, within_slot, can_mount=around.can_mount)
        self.layer = slot / "venv" if around.venv and not around.can_mount else None
        self.checkout = Checkout(
            project.store,
            around.inventory,
            snapshot,
            self.carried,
            top=self.top,
            slot=slot,
            links=self._relocation_to(self.top),
        )
        self.relocation = self._relocation_to(self.seen)
        self.launcher: tuple[str, ...] = ()
        """The arguments that go before a command's, so that it sees what is mounted."""
        self._objects: dict[Path, Path] = {}

    def write(self, head: str, *, for_setup: bool) -> None:
        """`head` is the snapshot that an agent's git has as its last commit."""
        self._for_setup = for_setup
        for part in ("scratch", "outside", "objects", "overlay-work"):
            renew(self._slot / part)
        self.checkout.write()
        self._write_layer()
        overlays = list(self._overlays())
        self._write_pointers()
        for folder, git_folder in self._around.git_folders(head).items():
            if is_folder(self.top / folder) or is_within(folder, self.carried.mounted):
                git_folder.write(self.top / folder / ".git", self._alias)
        self.launcher = launcher(overlays, self._slot / "overlay-work")

    def relocate_command(self, command: str) -> str:
        """The command with each path into the project, or its environment, leading to the copy."""
        aliases = aliases_of(self.scope.top, [command])
        return self._relocation_to(self.seen, aliases).command(command)

    def made(self) -> tuple[list[str], list[Path]]:
        """The topmost names that commands have added or changed, and all paths that hold them."""
        present, copied = self.checkout.survey(), self.carried.copied
        touched = [*present.strays, *self.checkout.edited_carried(present.found)]
        kept = (path for path in touched if not is_disposable(path.rpartition("/")[2]))
        items = {next((one for one in parents(path) if one in copied), path) for path in kept}
        names = sorted(
            name
            for name in items.difference(self.carried.bulky)
            if name not in self.checkout.files and name not in self.checkout.own_folders
        )
        outside = [upper for upper in self._uppers.values() if any(upper.glob("*"))]
        return names, [*(self.top / name for name in names), *outside, *filter(None, [self.layer])]

    @cached_property
    def venvs(self) -> list[Path]:
        """The environments as commands see them, the preferred one first."""
        active = self.relocation.path(os.environ.get("VIRTUAL_ENV", ""))
        prefix = self.scope.prefix
        above = {"", *parents(prefix)} - {prefix}
        own = [
            name
            for name in sorted(self.carried.names)
            if folder_of(name) == prefix or (folder_of(name) in above and name.endswith(".venv"))
            if any(is_environment(lower / name) for lower in self._sources)
        ]

        def rank(name: str) -> tuple[bool, int, bool]:
            return str(self.seen / name) != active, -name.count("/"), not name.endswith(".venv")

        own.sort(key=rank)
        outside = self.layer or self._around.venv
        return [*(self.seen / name for name in own[:1]), *filter(None, [outside])]

    @property
    def missing(self) -> list[str]:
        """What is too big to copy, and not mounted either."""
        return sorted(set(self._bulky).difference(self._bound))

    def view(self) -> View:
        """What the sandbox shows: the copy at the project's path, and at its own for links."""
        top, around, scratch = self.scope.top, self._around, self._slot / "scratch"
        writable = {top: self.top, self.top: self.top, scratch: scratch}
        writable |= self._uppers if around.options.sandboxed else {one: one for one in self._uppers}
        writable |= {self.layer: self.layer} if self.layer else {}
        readable = {place / name: top / name for place in (top, self.top) for name in self._bound}
        readable |= {alias: objects for objects, alias in self._objects.items()}
        inventory = around.inventory
        links = [*self.carried.copied, *self._project.store.tree(inventory.tree).links]
        links += [str(path) for path, target in around.pointers.items() if isinstance(target, str)]
        venvs = [venv for name in around.dependencies for venv in environments_in(top / name)]
        symlinks = filter(Path.is_symlink, map(top.joinpath, {*links} - {*inventory.tracked_links}))
        linked = [link.parent / link.readlink() for link in symlinks]
        linked += inventory.repository.object_folders[1:] if inventory.repository else []
        return View(
            cwd=self.scope.root,
            writable=writable,
            readable=readable,
            linked=[*linked, *around.aliases],
            programs=[venv / "bin" for venv in [*venvs, around.venv] if venv],
            hidden=[self._project.home],
            toolchains=around.toolchains,
        )

    def reach(self) -> dict[Path, Access]:
        """What an agent needs of the slot, of the overlays and of git's borrowed objects."""
        readable = [self._slot / "objects", *(objects.resolve() for objects in self._objects)]
        writable = [self.top, *self._uppers, *filter(None, [self.layer])]
        reach: dict[Path, Access] = dict.fromkeys(readable, "read")
        return reach | dict.fromkeys(writable, "write")

    def check_variables(self, allowed: Mapping[str, str]) -> dict[str, str]:
        """A check's whole environment, given those of our variables that it may have."""
        moved = {name: self.relocation.text(value) for name, value in allowed.items()}
        return moved | self._shared_variables()

    def agent_variables(self) -> dict[str, str]:
        """What an agent gets on top of our variables, which in a git hook name the user's .git."""
        top = self.top
        git = {
            "GIT_DIR": top / ".git",
            "GIT_COMMON_DIR": top / ".git",
            "GIT_INDEX_FILE": top / ".git/index",
            "GIT_OBJECT_DIRECTORY": top / ".git/objects",
            "GIT_WORK_TREE": top,
        }
        overridden = {name: str(path) for name, path in git.items() if name in os.environ}
        # Python would trust stale bytecode after an edit that keeps a file's size and second.
        return {**self._shared_variables(), **overridden, "PYTHONDONTWRITEBYTECODE": "1"}

    def _shared_variables(self) -> dict[str, str]:
        move, scope, venvs = self.relocation.search_path, self.scope, self.venvs
        root = self.seen / scope.prefix
        added = {name: move(os.environ[name]) for name in SEARCH_PATHS if name in os.environ}
        folders = [self.seen / folder for folder in (scope.prefix, *parents(scope.prefix), "")]
        programs = [venv / "bin" for venv in venvs] + [one / "node_modules/.bin" for one in folders]
        path = [*map(str, programs), *move(os.environ.get("PATH", os.defpath)).split(os.pathsep)]
        own = next((venv for venv in venvs if venv.is_relative_to(self.seen)), None)
        chosen = Path(move(os.environ.get("UV_PROJECT_ENVIRONMENT", "")))
        for_uv = chosen if chosen in venvs else own
        added |= {
            "PATH": os.pathsep.join(dict.fromkeys(path)),
            "PWD": str(root),
            "GIT_CEILING_DIRECTORIES": str(self.seen.parent),
            "UV_PROJECT_ENVIRONMENT": str(for_uv or ".venv"),  # Relative to uv's workspace root.
            "UV_LINK_MODE": "copy",  # An edit to a hard link would reach uv's cache.
            "PIP_REQUIRE_VIRTUALENV": "1",  # The first pip on PATH may be the user's global one.
            "NPM_CONFIG_UPDATE_NOTIFIER": "false",  # Or every `npm test` tries the network.
        }
        if for_uv:
            added["UV_NO_SYNC"] = "1"
        if venvs:
            return added | {"VIRTUAL_ENV": str(venvs[0])}
        # The Python on PATH is the user's too, so its editable installs cannot be rewritten.
        python = shutil.which("python3")
        sites = interpreter_sites(python, scope.root) if python else []
        editable = (folder.resolve() for site in sites for folder in editable_roots(site))
        roots = [move(str(folder)) for folder in editable if folder.is_relative_to(scope.top)]
        if roots:
            added["PYTHONPATH"] = os.pathsep.join(filter(None, [*roots, added.get("PYTHONPATH")]))
        return added

    @property
    def _bulky(self) -> list[str]:
        taken = (self.checkout.files, self.checkout.own_folders)
        return [name for name in self.carried.bulky if not any(name in one for one in taken)]

    @property
    def _bound(self) -> list[str]:
        """The bulky items that the sandbox shows, read-only."""
        hiding = folders_of(path for path in self.carried.hidden if not path.endswith("/.git"))
        shown = [name for name in self._bulky if name not in hiding]
        return shown[:MAX_BOUND] if self._around.options.sandboxed else []

    @property
    def _sources(self) -> list[Path]:
        """Where the carried files come from. The earlier wins."""
        return [*self._from_setup(self.top), self.scope.top]

    def _from_setup(self, path: Path) -> list[Path]:
        """Where setup's version of a folder of the slot is kept, if it has one."""
        kept = self._setup and self._setup.folder / path.relative_to(self._slot)
        return [kept] if kept and kept.is_dir() else []

    @cached_property
    def _uppers(self) -> dict[Path, Path]:
        """The upper layer for each folder outside the repository that gets an overlay."""
        names = {one: hashlib.sha256(bytes(one)).hexdigest()[:12] for one in self._around.outside}
        uppers = {one: self._slot / "outside" / name for one, name in names.items()}
        return {
            one: upper
            for one, upper in uppers.items()
            if one.is_dir() or self._from_setup(upper) or self._for_setup
        }

    def _overlays(self) -> Iterator[Overlay]:
        carried = self.carried
        if carried.mounted or set(carried.made) - carried.copied.keys():
            make_mask(self._slot / "mask", self.scope.top, carried.mounted, carried.hidden)
            lowers = [*self._from_setup(self.top), self._slot / "mask", self.scope.top]
            yield Overlay(self.top, self.top, lowers)
        for folder, upper in self._uppers.items():
            upper.mkdir()
            if lowers := [*self._from_setup(upper), *filter(Path.is_dir, [folder])]:
                yield Overlay(upper if self._around.options.sandboxed else folder, upper, lowers)

    def _write_layer(self) -> None:
        remove(self._slot / "venv")
        if self.layer and self._around.venv:
            self.layer.mkdir()
            if kept := self._from_setup(self.layer):
                mirror = Mirror(self.layer, self._slot / "scratch/copied", self.relocation)
                mirror.update(dict(walk(kept[0], "")), {})
            else:
                build_layer(self._around.venv, self.layer, self.relocation)

    def _write_pointers(self) -> None:
        """Point scripts, editable installs and links among the dependencies at the copy."""
        if not self.relocation.moves:
            return
        places = {self.scope.top: self.top, **self._uppers}
        pointers = dict(self._around.pointers)
        if self._setup:
            places[self._setup.folder] = self._slot
            made = [self.top / name for name in self.carried.made]
            made += [*self._uppers.values(), *filter(None, [self.layer])]
            pointers |= read_pointers(kept for path in made for kept in self._from_setup(path))
        by_target = {}
        for source, content in pointers.items():
            real = source.parent.resolve() / source.name
            for path in (source, real):
                for place in (place for place in places if path.is_relative_to(place)):
                    by_target[places[place] / path.relative_to(place)] = source, content
        for target, (source, content) in by_target.items():
            self._write_pointer(target, source, content)

    def _write_pointer(self, target: Path, source: Path, content: bytes | str) -> None:
        move = self.relocation
        moved = move.path(content) if isinstance(content, str) else move.file(content)
        # By its pyvenv.cfg, those who look at the copy from outside know an environment.
        is_needed = moved != content or source.name == "pyvenv.cfg"
        if is_needed and target.parent.resolve().is_relative_to(self._slot):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            if isinstance(moved, str):
                target.symlink_to(moved)
            else:
                target.write_bytes(moved)
                shutil.copymode(source, target)

    def _relocation_to(self, seen: Path, aliases: dict[Path, Path] | None = None) -> Relocation:
        top, around = self.scope.top, self._around
        moves = {top: seen}
        for alias, real in (around.aliases | (aliases or {})).items():
            moves[alias] = seen / real.relative_to(top)
        for name in around.dependencies:
            if (top / name).is_symlink() and self.carried.copied[name][name].is_folder:
                moves[(top / name).resolve()] = seen / name  # Its scripts name its real place.
        if self.layer and around.venv:
            moves[around.venv] = self.layer
        if self._setup:
            moves[self._setup.slot / self.top.relative_to(self._slot)] = seen
            moves[self._setup.slot / "venv"] = self._slot / "venv"
        return Relocation(moves)

    def _alias(self, objects: Path) -> Path:
        """A name for a folder of git's objects that holds in the sandbox too."""
        if objects not in self._objects:
            self._objects[objects] = self._slot / "objects" / str(len(self._objects))
            self._objects[objects].symlink_to(objects)
        return self._objects[objects]
