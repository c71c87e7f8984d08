"""Finds diagnostics in a command's output by their layout, whichever tool printed them."""

# ruff: noqa: RUF001

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from selfmend.checks.reports.scrubber import Scrubber, plain

MAX_LINE = 1_000
MAX_NAMES = 10_000
MAX_KEPT = 2_000
MAX_KEPT_OF_A_FILE = 100
MAX_TOLD_APART = 200_000
MAX_DETAILS = 4
MAX_DETAIL = 200

_NAME = r"(?P<name>.{1,500}?)"
_LINE, _COLUMN = r"(?P<line>\d{1,7})", r"(?P<column>\d{1,5})"
_RANGE = r"(?:-\d{1,7}(?:[:.]\d{1,5})?|:\d{1,7}:\d{1,5})?"
_MESSAGE = r"(?:[-–•|] )?(?P<message>.*)"
_ARROW = r"(?:-->|[┌╭└,][─-]+[\[▸]?|Location:)"
_CLOSING = r"[\d,-]*(?:\) ?:|\])"
_FILE_PROPERTY = r"(?:\w+=[^,]*+,)*?file=(?P<name>[^,]+)"
_LAYOUTS = {
    layout: re.compile(pattern)
    for layout, pattern in {
        "arrow": rf"{_ARROW} ?{_NAME}:{_LINE}(?::{_COLUMN})?(?:\]|:.*)?$",
        "title": rf"In {_NAME} line {_LINE}:$",
        "github": rf"::(?P<level>\w+) {_FILE_PROPERTY},line={_LINE}.*?::{_MESSAGE}",
        "row": rf"(?:[Ll]ine |L)?{_LINE}[:,] ?(?:[Cc]ol(?:umn)? )?{_COLUMN}:? +{_MESSAGE}",
        "colons": rf"{_NAME}:{_LINE}(?:[:.]{_COLUMN})?{_RANGE}(?::(?!\d)|\s|$)\s*{_MESSAGE}",
        "brackets": rf"{_NAME}(?:\(|:\[){_LINE}(?:[,:] ?{_COLUMN})?{_CLOSING} *{_MESSAGE}",
        "words": rf"{_NAME}[:,] line {_LINE}, col(?:umn)? {_COLUMN}[,:]? {_MESSAGE}",
    }.items()
}
_LEVEL = re.compile(
    r"(?:^|[\s\[(])(?:fatal )?(error|warn(?:ing)?|note|help|hint|info(?:rmation)?|notice)"
    r"(?:\[[^\]]{1,80}\])?(?:[:\])]| {2}| [-•]| [A-Z]+\d+:|$)",
    re.IGNORECASE,
)
_CODE = re.compile(r"[A-Z]{1,8}\d{1,5}\b|[×✖✘⚠x!] |[a-z]+(?:-[a-z]+)+: |>> ")
_FILE_ENDING = re.compile(r"\.[A-Za-z][\w+]*$|[A-Za-z]{2}$")
_REMARKS = ("note", "help", "hint")
_SOURCE = re.compile(r"[>\d ]*[|│┃·:](?:\s|$)|\d+ [-+](?: |$)|[-+] |[`╰][-─]|[~^]+(?: |$)")
_CAPTION = re.compile(r"(?:\^[-^~]*|╰─+) (?=\W?\w)")
_LABEL = re.compile(r".*[:\]|•-]|error|warning|ERROR|WARN(?:ING)?|[×✖✘⚠]")

# A test's traceback, a runtime warning, and a compiler's account of how it got somewhere.
_FRAME_LABEL = re.compile(r"\w(?:Error|Exception)\b|^(?:E|>|at|from|#) ")
_FRAME = re.compile(
    r"in \S+$|in [`']|In (?:\w+ ){1,3}[‘'`]|required (?:from|by) |\+0x|\w*:?PASS\b|Assertion"
    r"|(?!Syntax|Indentation|Tab|Parse)[\w.]+(?:Error|Exception|Warning|Exit)(?::|$)|Failed$"
)
_TEST_OUTPUT = re.compile(r"=+ (?:FAILURES|ERRORS|PASSES|XFAILURES) =+$")
_TEST_OUTPUT_END = re.compile(r"=+ short test summary|[= ]*\d+ (?:passed|failed|error).* in \d")

_HIDES_OTHERS = re.compile(
    r"""(?:syntax|pars(?:e|ing)|indentation|fatal)[ -]?error | invalid[ -]syntax | \[syntax\]
      | (?:cannot|could\ not|failed\ to|unable\ to)\ parse | could\ not\ import | unresolved\ import
      | unexpected\ (?:token|eof|end\ of|closing) | unterminated | unclosed | never\ closed
      | mismatched\ closing | illegal\ start | reached\ end\ of\ file | '[;,)}\]]'\ expected
      | expected\ (?:one\ of|expression|identifier|item|declaration|operand|['‘`][;,=)}\]]['’`])
      | \bE999\b | \bTS1(?:0\d|1[0-6])\d\b""",
    re.VERBOSE | re.IGNORECASE,
)
_STOPPED = re.compile(
    r"""^Traceback\ \(most\ recent | ^panic:\ | panicked\ at | ^\s+at\ .*:\d+:\d+\)?$ | ^vet:\s
      | (?i:internal\ (?:compiler\ )?error | segmentation\ fault | out\ of\ memory)
      | prevented\ further\ checking | ^compilation\ terminated | ^Killed$""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Diagnostic:
    path: str
    line: int
    message: str
    layout: str
    """How it was printed, which tells most tools apart."""
    warning: bool = False
    certain: bool = True
    """It has a level, a rule's code or a column, which a program's own logging seldom has."""
    details: list[str] = field(default_factory=list)
    """Its notes and continuation lines."""

    @property
    def hides_others(self) -> bool:
        return not self.warning and bool(_HIDES_OTHERS.search(self.message))


@dataclass(frozen=True)
class Diagnostics:
    """All that one run of a command reported on the project's files."""

    kept: tuple[Diagnostic, ...] = ()
    """The first ones, and at least one of each file."""
    errors: Counter[str] = field(default_factory=Counter)
    warnings: Counter[str] = field(default_factory=Counter)
    """With `errors`, how many each file has."""
    stopped: bool = False
    """The output ends with a crash, or says that the tool gave up."""


class DiagnosticReader:
    """Takes a command's output a line at a time, in bounded memory.

    Names are looked up only at the end, since the command may still be writing files.
    """

    def __init__(self) -> None:
        self._kept: list[Diagnostic] = []
        self._counts: dict[str, Counter[bool]] = {}
        self._seen: set[int] = set()
        self._stopped = self._in_test_output = False
        self._heading = self._header = self._previous = self._last = ""
        self._details: list[str] | None = None
        self._unexplained: tuple[re.Match[str], str] | None = None

    def feed(self, line: str) -> None:
        line = plain(line[:MAX_LINE].rstrip().rpartition("\r")[2]).expandtabs(4).rstrip()
        text = line.lstrip()
        if self._in_test_output or _TEST_OUTPUT.match(text):
            self._in_test_output = not _TEST_OUTPUT_END.match(text)
        elif not text:
            self._explain("")
            self._previous = ""
        elif _SOURCE.match(text) or text.startswith("^"):
            if caption := _CAPTION.search(text):
                self._elaborate(text[caption.end() :])
            elif text[0] in "~^":
                self._retract(self._last)  # That was a line of source.
        else:
            if not self._read_place(text, indented=line != text):
                self._read_prose(text, indented=line != text)
            self._stopped = self._stopped or bool(_STOPPED.search(line))
        self._last = text

    def result(self, scrubber: Scrubber) -> Diagnostics:
        """The diagnostics whose files are the project's."""
        self._explain("")
        paths = {name: path for name in self._counts if (path := _file_named(name, scrubber))}
        errors, warnings = Counter[str](), Counter[str]()
        for name, path in paths.items():
            errors[path] += self._counts[name][False]
            warnings[path] += self._counts[name][True]
        kept = (replace(one, path=paths[one.path]) for one in self._kept if one.path in paths)
        return Diagnostics(tuple(kept), +errors, +warnings, self._stopped)

    def _read_place(self, text: str, *, indented: bool) -> bool:
        """Whether the line names a place in a file."""
        if not re.search(r"[:(\[=]\d|[Ll]ine \d", text):
            return False
        matches = ((layout, pattern.match(text)) for layout, pattern in _LAYOUTS.items())
        layout, found = next((pair for pair in matches if pair[1]), ("", None))
        if found is None or (_is_remark(text) and layout != "arrow"):
            return False
        self._explain("")
        if layout in ("arrow", "title"):
            header = self._header or (self._previous if indented else "")
            self._unexplained = found, layout
            if header and layout == "arrow":
                self._retract(header)
                self._explain(header)
        elif layout == "row":
            self._add(self._heading, found, found["message"], layout)
        elif found["message"] and not _FRAME.match(found["message"]):
            # Runners indent what a test logs, and so do compilers the rest of a message.
            if indented and not (found.groupdict().get("column") or _LEVEL.search(text)):
                return False
            self._add(found["name"], found, found["message"], layout)
        elif not indented and text.rstrip(":").endswith(f":{found['line']}:{_column(found)}"):
            self._unexplained = found, layout
        self._header = self._previous = ""
        return True

    def _read_prose(self, text: str, *, indented: bool) -> None:
        if self._unexplained:
            self._explain(text)
            return
        is_header = bool(_LEVEL.match(text) or _CODE.match(text))
        if _is_remark(text) or indented:
            self._elaborate(text)
        elif not indented:
            self._details = None
        if is_header:
            self._header = text
        elif not indented:
            self._header, self._heading = "", text.removesuffix(":")
        self._previous = "" if indented else text

    def _explain(self, message: str) -> None:
        """Give a message to the place that has a line to itself."""
        if self._unexplained:
            (found, layout), self._unexplained = self._unexplained, None
            if message or layout == "arrow":
                self._add(found["name"], found, message, layout)

    def _elaborate(self, text: str) -> None:
        details, text = self._details, text[:MAX_DETAIL]
        if details is not None and len(details) < MAX_DETAILS and text not in details:
            details.append(text)

    def _retract(self, text: str) -> None:
        """Take back the last detail, if it was this line."""
        if self._details and self._details[-1] == text[:MAX_DETAIL]:
            self._details.pop()

    def _add(self, name: str, found: re.Match[str], message: str, layout: str) -> None:
        if not _FILE_ENDING.search(name[-20:]):
            return  # Such as the time of day, which would use up the room for names.
        label = found.groupdict().get("level") or name.rpartition(" ")[0]
        said = _LEVEL.match(message) or _LEVEL.search(label)
        level, column = said[1].lower() if said else "", _column(found)
        if level in _REMARKS:
            self._elaborate(message)
            return
        identity = hash((name, found["line"], column, message))
        self._details, self._stopped = None, False
        if identity in self._seen or (name not in self._counts and len(self._counts) >= MAX_NAMES):
            return
        if len(self._seen) < MAX_TOLD_APART:
            self._seen.add(identity)
        warning = level not in ("", "error")
        counts = self._counts.setdefault(name, Counter())
        counts[warning] += 1
        if counts[warning] <= (MAX_KEPT_OF_A_FILE if len(self._kept) < MAX_KEPT else 1):
            certain = bool(level or column or _CODE.match(message))
            layout += " with columns" if column else ""
            message = re.sub(r"\s{2,}", "  ", message.rstrip("━ "))
            one = Diagnostic(name, int(found["line"]), message, layout, warning, certain)
            self._kept.append(one)
            self._details = one.details


def _is_remark(text: str) -> bool:
    return text.removeprefix("= ").partition(":")[0].lower() in _REMARKS


def _column(found: re.Match[str]) -> str:
    return found.groupdict().get("column") or ""


def _file_named(name: str, scrubber: Scrubber) -> str | None:
    """The project's file at the end of `name`, which may begin with a label such as `[ERROR]`."""
    paths = (re.sub(r"^(?:\.\.?/)+", "", path) for path in _readings(scrubber.relative(name)))
    return next(filter(None, map(scrubber.find, paths)), None)


def _readings(name: str) -> Iterator[str]:
    yield name
    for gap in re.finditer(" +", name):
        label = name[: gap.start()]
        if _LABEL.fullmatch(label) and not _FRAME_LABEL.search(label):
            yield name[gap.end() :]
