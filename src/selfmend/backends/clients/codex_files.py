"""What Codex keeps on disk and does not print: its settings, and the log of a session."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from selfmend.backends.clients.client import Event, parse_event

CONFIG = "config.toml"


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def settings(folder: Path | None = None) -> Event:
    """The user's settings, or those in a project's folder. Missing or damaged ones are empty."""
    try:
        path = folder / ".codex" / CONFIG if folder else home() / CONFIG
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}


def up_to_root(folder: Path) -> list[Path]:
    """The folder and its parents within its repository, which is where Codex looks."""
    folders = [folder, *folder.parents]
    root = next((one for one in folders if (one / ".git").exists()), folder)
    return folders[: folders.index(root) + 1]


def is_trusted(project: Path) -> bool:
    """Whether the user has told Codex to obey this project's own settings."""
    projects = settings().get("projects")
    for folder in up_to_root(project.resolve()) if isinstance(projects, dict) else ():
        match projects.get(str(folder)):  # type: ignore[union-attr]
            case {"trust_level": level}:
                return bool(level == "trusted")
    return False


def configured_model(project: Path | None) -> str | None:
    folders = up_to_root(project) if project and is_trusted(project) else []
    models = (layer.get("model") for layer in [*map(settings, folders), settings()])
    return next((model for model in models if isinstance(model, str)), None)


class Rollout:
    """A session's log. Only there does Codex state each model call's tokens as it goes."""

    def __init__(self, session_id: str) -> None:
        self._id = session_id
        self._path: Path | None = None
        self._offset = 0

    def new_calls(self) -> Iterator[tuple[str, Event]]:
        """The model and the token counts of each call that was logged since the last reading."""
        for line in self._new_lines():
            match b"token_usage_record" in line and parse_event(line):
                case {"type": "token_usage_record", "payload": {"usage": dict(counts)} as call}:
                    yield str(call.get("model") or ""), counts

    def _new_lines(self) -> Iterator[bytes]:
        if not self._path and re.fullmatch(r"[\w-]+", self._id):
            self._path = next(home().glob(f"sessions/*/*/*/rollout-*-{self._id}.jsonl"), None)
        if not (self._path and self._path.is_file()):
            return
        with suppress(OSError), self._path.open("rb") as log:
            log.seek(self._offset)
            while (line := log.readline()).endswith(b"\n"):
                self._offset += len(line)
                yield line
