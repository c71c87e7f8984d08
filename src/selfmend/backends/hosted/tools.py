"""The file tools that a hosted model gets. Their docstrings are sent to it."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from selfmend.core.backend import Request
from selfmend.core.encodings import TextFile
from selfmend.core.secrets import MARKER, Redactor
from selfmend.core.text import clip, encodable

MAX_BYTES = 2_000_000
UNLISTED = {".git", ".venv", "venv", "node_modules", "__pycache__", ".tox", ".mypy_cache"}
RESULT_CHARACTERS = 16_000
WRITERS = {"edit", "write"}
# Claude Code's names, so that one list of permissions serves every agent on a ladder.
ALIASES = {"glob": "list", "ls": "list", "grep": "search"}


class ToolError(Exception):
    """A tool was used wrongly. The message is for the model."""


def permitted_tools(request: Request, redactor: Redactor) -> dict[str, Callable[..., str]]:
    if request.folder is None:
        return {}
    folder, permissions = FileTools(request.folder, redactor, request.ignored), request.permissions
    tools: dict[str, Callable[..., str]] = {
        "list": folder.list_files,
        "read": folder.read,
        "search": folder.search,
        "edit": folder.edit,
        "write": folder.write,
    }
    allowed = set(map(_tool_name, permissions.allowed_tools)) or set(tools)
    # A rule with a scope, such as Edit(docs/**), allows nothing and denies the whole tool.
    denied = {_tool_name(rule.partition("(")[0]) for rule in permissions.denied_tools}
    if permissions.mode in ("plan", "read-only"):
        denied |= WRITERS
    return {name: tool for name, tool in tools.items() if name in allowed - denied}


def _tool_name(rule: str) -> str:
    name = rule.strip().lower()
    return ALIASES.get(name, name)


class FileTools:
    def __init__(self, root: Path, redactor: Redactor, ignored: Collection[str] = ()) -> None:
        """`ignored` holds the absolute paths of the files that git ignores."""
        self._root = root.resolve()
        self._redactor, self._ignored = redactor, ignored

    def list_files(self, path: str = ".") -> str:
        """List the files under a folder. All paths are relative to the project's root."""
        names = map(self._name, self._walk(self._locate(path)))
        return _bounded(names, lambda _: "List a narrower folder.") or "No files."

    def read(self, path: str, start_line: int = 1) -> str:
        """Read a text file from a line on. A long file comes in parts."""
        lines, start = self._lines(self._locate(path)), max(start_line, 1)
        shown = _bounded(lines[start - 1 :], lambda count: f"Read on from line {start + count}.")
        return shown or "There is no text from that line on."

    def search(self, text: str, path: str = ".") -> str:
        """Find the lines that contain some literal text, ignoring case, in a folder or file."""
        matches = self._matches(text.lower(), self._locate(path))
        return _bounded(matches, lambda _: "Search more narrowly.") or "No matches."

    def edit(self, path: str, old: str, new: str) -> str:
        """Replace `old`, which must occur exactly once in the file, with `new`."""
        target = self._locate(path)
        file, old = read_file(target), unix_lines(old)
        _refuse_markers(old + new, file)
        text = unix_lines(file.saved)
        start = text.find(old)
        if not old or start < 0:
            raise ToolError("`old` is not in the file. Read the file and copy the text exactly.")
        if text.find(old, start + 1) >= 0:
            raise ToolError("`old` occurs more than once. Include the lines around it.")
        start, end = (_offset(file.saved, place) for place in (start, start + len(old)))
        save_file(target, file, file.saved[:start] + with_endings_of(file, new) + file.saved[end:])
        return f"Edited {self._name(target)}."

    def write(self, path: str, content: str) -> str:
        """Create a file, or replace all of its content."""
        target = self._locate(path)
        file = read_file(target) if target.exists() else TextFile()
        _refuse_markers(content, file)
        save_file(target, file, with_endings_of(file, content))
        return f"Wrote {self._name(target)}."

    def _locate(self, name: str) -> Path:
        if str(path := inside(self._root, name)) in self._ignored:
            raise ToolError("git ignores the file, so it is off limits.")
        return path

    def _walk(self, start: Path) -> Iterator[Path]:
        return (path for path in walk(start) if str(path) not in self._ignored)

    def _matches(self, text: str, start: Path) -> Iterator[str]:
        for path in self._walk(start):
            try:
                if text not in read_file(path).saved.lower():
                    continue  # Redacting costs far more than looking.
                lines = self._lines(path)
            except (ToolError, OSError):
                continue
            for number, line in enumerate(lines, 1):
                if text in line.lower():
                    yield f"{self._name(path)}:{number}: {clip(line, 300)}"

    def _lines(self, path: Path) -> list[str]:
        # Redacted whole, because a secret that is cut in two is no longer recognised.
        return self._redactor.redact(unix_lines(read_file(path).saved)).split("\n")

    def _name(self, path: Path) -> str:
        return encodable(path.relative_to(self._root).as_posix())


def _offset(text: str, unix_offset: int) -> int:
    """The place in `text` of a place in `unix_lines(text)`."""
    offset = unix_offset
    for ending in re.finditer("\r\n", text):
        if ending.start() >= offset:
            break
        offset += 1
    return offset


def _refuse_markers(text: str, file: TextFile) -> None:
    if markers := {marker[0] for marker in MARKER.finditer(text)}:
        markers -= {marker[0] for marker in MARKER.finditer(file.saved)}
    if markers:
        raise ToolError(
            f"{min(markers)} stands for a secret that you cannot see or write. "
            "Use `edit` on the text around it."
        )


def _bounded(lines: Iterable[str], advice: Callable[[int], str]) -> str:
    kept: list[str] = []
    room = RESULT_CHARACTERS
    for line in lines:
        room -= len(line) + 1
        if room < 0 and kept:
            return "\n".join([*kept, f"[There is more. {advice(len(kept))}]"])
        kept.append(clip(line, RESULT_CHARACTERS))
    return "\n".join(kept)


def read_file(path: Path) -> TextFile:
    if not path.is_file():
        raise ToolError("there is no such file.")
    if path.stat().st_size > MAX_BYTES:
        raise ToolError(f"the file is larger than {MAX_BYTES:,} bytes.")
    if not (file := TextFile.decode(path.read_bytes())):
        raise ToolError("the file is binary.")
    return file


def save_file(path: Path, file: TextFile, text: str) -> None:
    """Write `text` in the encoding of `file`."""
    try:
        data = file.encode_verbatim(text)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise ToolError(f"the file cannot hold {character!a}. Use an escape sequence.") from None
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def with_endings_of(file: TextFile, text: str) -> str:
    """`text`, with the line ending that most of the file's lines have."""
    if "\n" not in file.saved:
        return text
    windows = 2 * file.saved.count("\r\n") > file.saved.count("\n")
    return unix_lines(text).replace("\n", "\r\n" if windows else "\n")


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n")


def inside(root: Path, name: str) -> Path:
    """Where `name` really leads, if that is within `root`, which must be resolved already."""
    path = Path(os.path.realpath(root / name))
    # realpath gives up at a loop of links, and leaves the rest of the path unresolved.
    if not path.is_relative_to(root) or any(part.is_symlink() for part in (path, *path.parents)):
        raise ToolError("the path leads outside the project. Give one relative to its root.")
    if ".git" in (part.lower() for part in path.relative_to(root).parts):
        raise ToolError(".git is off limits.")
    return path


def walk(start: Path) -> Iterator[Path]:
    """The regular files at or under `start`, without links and dependencies."""
    if not start.exists():
        raise ToolError("there is no such file or folder.")
    if start.is_file():
        yield start
    for folder, folders, names in os.walk(start):
        folders[:] = sorted(name for name in folders if name.lower() not in UNLISTED)
        paths = (Path(folder, name) for name in sorted(names) if name.lower() != ".git")
        yield from (path for path in paths if path.is_file() and not path.is_symlink())
