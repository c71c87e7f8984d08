"""A copy's own virtual environment, which lies over the user's and takes what is installed."""

from collections.abc import Callable
from pathlib import Path

from selfmend.workspace.disk import refill, remove, signature, survey
from selfmend.workspace.mirror import Mirror, walk
from selfmend.workspace.relocation import Relocation
from selfmend.workspace.venvs import build_layer, site_folders
from selfmend.workspace.watching import Watch


class Layer:
    """It is filled again only if its source has changed, or something has touched it."""

    def __init__(self, slot: Path, *, watched: bool) -> None:
        self.path = slot / "venv"
        self._mirror = Mirror(self.path, slot / "venv-copied", Relocation({}))
        self._watch = Watch(self.path, wanted=watched)
        self._source: object = None

    def lay_over(self, base: Path | None, relocation: Relocation) -> None:
        def build() -> set[str]:
            for entry in self.path.iterdir():
                remove(entry)
            return build_layer(base, self.path, relocation) if base else set()

        folders = [base / "bin", *site_folders(base)] if base else []
        installed = [signature(folder.stat()) for folder in folders if folder.is_dir()]
        self._fill((relocation.moves, installed), build)

    def copy(self, prepared: Path) -> None:
        """Call `forget` when that folder changes."""

        def update() -> set[str]:
            sources = dict(walk(prepared, ""))
            folders = {name for name, source in sources.items() if source.is_folder}
            present = survey(self.path, sources.keys() - folders, folders)
            for name in present.strays:
                remove(self.path / name)
            self._mirror.update(sources, present.found)
            return folders

        self._fill(prepared, update)

    def forget(self) -> None:
        self._source = None

    def _fill(self, source: object, fill: Callable[[], set[str]]) -> None:
        def fill_and_watch() -> None:
            if folders := fill():
                self._watch.settle(folders, lambda: folders)

        if source != self._source or self._watch.touched() != set():
            self.forget()
            refill(self.path, fill_and_watch)
            self._source = source
