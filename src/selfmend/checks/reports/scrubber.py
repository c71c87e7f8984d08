"""Makes a runner's text the same from one run to the next, and finds the places that it names."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from selfmend.checks.reports.files import FolderFiles, project_files
from selfmend.core.check import Location

MAX_FRAMES = 12
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|\([0-B])")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff]")
_TEMPORARY = (
    r"pytest-\d+(?:/popen-gw\d+)?|\.?tmp\.?\w{6,10}|go-build\d+|Test\w{1,99}\d{6}|probe-\w{8}"
)
_FOREIGN_FRAME = r"node:|node_modules/|<anonymous>\)$|\(index \d|/rustc/"
_TEMPORARY_PATH = re.compile(rf"(?<![\w./-])(?:/[\w.-]{{1,99}}){{1,12}}/(?:{_TEMPORARY})(?![\w-])")
_VARYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r'(?m)^  File ".{0,300}/unittest/loader\.py", .*\n(?:    .*\n){0,3}', ""),
        (r"(?<= at )0x[0-9a-fA-F]{6,16}\b|\b0x(?:c0|7f|5[56])[0-9a-f]{8,10}\b", "0x…"),
        (r" ?\(\d{1,9}(?:\.\d{1,9})? ?m?s\)| (?:in|after) \d{1,9}\.\d{1,9} ?(?:m?s|seconds)\b", ""),
        (r"(?m)^ {0,20}(?:Time:|Duration |Start at |duration_ms:? ).*\n?", ""),
        (r"(?<=') \(\d{1,9}\)(?= panicked| has overflowed)", ""),
        (
            rf"(?m)^ {{1,20}}at .{{0,300}}?(?:{_FOREIGN_FRAME}).*\n?",
            "",
        ),
        (r"(?<=Mock )(name='[^']{0,200}' )?id='\d+'", r"\1id=…"),
    ]
]
_PLACE = re.compile(
    r'File "([^"\n]{1,300})", line (\d{1,7})'
    r"|(?<![\w./@+-])([\w./@+-]{1,300}\.\w{1,8})[:(](?: ?line | [^\n(]{1,99}\((?=\d+:\d))?(\d{1,7})"
)


def without_colours(text: str) -> str:
    return _ESCAPES.sub("", text)


def plain(text: str) -> str:
    """Text without colours or control characters."""
    return _CONTROLS.sub("", without_colours(text))


class Scrubber:
    """Removes times, addresses and absolute paths from a runner's text."""

    def __init__(self, folder: Path, roots: Sequence[Path], scratch: Path) -> None:
        self.folder = folder
        self._scratch = str(scratch)
        self._by_name: dict[str, list[str]] = {}
        names = sorted({str(root) for root in (folder, *roots)}, key=len, reverse=True)
        names += [Path(name).as_uri().removeprefix("file://") for name in names]
        either = "|".join(map(re.escape, names))
        self._root = re.compile(rf"(?:file://|(?<![\w.-]))(?:{either})(/|(?![\w.-]))")

    def relative(self, text: str) -> str:
        """The text with the project's paths made relative."""
        return self._root.sub(lambda match: "" if match[1] else ".", plain(text))

    def clean(self, text: str, keep: Callable[[str], bool] = lambda _: False) -> str:
        """The text without what varies, such as the temporary folders that `keep` rejects."""
        text = self.relative(text.replace(self._scratch, "/scratch"))
        text = _TEMPORARY_PATH.sub(lambda path: path[0] if keep(path[0]) else "<tmp>", text)
        for pattern, replacement in _VARYING:
            text = pattern.sub(replacement, text)
        return text.strip("\n").rstrip()

    def trace(self, text: str) -> tuple[Location, ...]:
        """The places in the project that a stack trace or a compiler names, outermost first."""
        text = self.relative(text)
        places = [
            Location(path, int(match[2] or match[4]))
            for match in _PLACE.finditer(text)
            if (path := self.find(match[1] or match[3]))
        ]
        if re.search(r"(?m)^\s{1,20}at |^goroutine \d", text):  # These list the innermost first.
            places.reverse()
        return tuple(dict.fromkeys(places))[-MAX_FRAMES:]

    def find(self, name: str) -> str | None:
        """The one file of the project that `name` can mean, from whichever folder it was said."""
        name = name.removeprefix("./")
        if (file := name.rpartition("/")[2]) not in self._by_name:
            self._by_name[file] = [one.folder + file for one in self._listings if file in one.names]
        matches = self._by_name[file]
        if name in matches:
            return name
        matches = [path for path in matches if path.endswith(f"/{name}")]
        return matches[0] if len(matches) == 1 else None

    def has_module(self, name: str) -> bool:
        paths = (one.folder + file for one in self._listings for file in one.names)
        return any(f"/{name}/" in f"/{path}" or f"/{name}." in f"/{path}" for path in paths)

    @cached_property
    def _listings(self) -> list[FolderFiles]:
        return project_files(self.folder)
