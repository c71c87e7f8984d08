"""Reduces one error message to its signature: `kind code…: template`."""

import errno
import re
from functools import lru_cache

from selfmend.core import failure_signs as signs
from selfmend.core.failures import MAX_CHARACTERS, classify
from selfmend.core.text import clip
from selfmend.tuning.grouping.masks import mask

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_HTTP_STATUS = re.compile(r"[45]\d\d")
_NUMBERED = re.compile(
    r"""(?ix)
    (?: (?:(?<![a-z])|(?-i:(?<=[a-z])(?=[A-Z])))
        (?:(?:exit|return|status|error)?code|status|errno|winerror|sqlstate|signal|rc
          |exit(?:ed)?(?:\ with)?|http(?:/[\d.]{1,3}+)?)
        (?!\w)["']?\ ?[:=(\[]?\ ?["']?
      | \berror\ \#? )
    (-?\d{1,5}|0x[\da-f]{1,8}|\d\d[a-z]\d\d) (?![\w/%-]|[.:,]\d)
    """
)
_NAMED = re.compile(
    r"\b(?:(?:E|TS|CS|ORA-|SQL)\d{3,5}|SIG[A-Z]{3,6}|ERR_[A-Z_]{3,40}"
    rf"|EAI_[A-Z]{{3,12}}|ENOTFOUND|{'|'.join(errno.errorcode.values())})\b"
)
_NUMBER = re.compile(
    r"\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b"
    r"|(?<![^\W_])(?:(?=[a-z]{0,9}\d)[\da-f]{6,}\b|(?=(?:[A-Za-z]{0,9}\d){3})[^\W_]{16,}|\d+)"
)
_DEPENDS_ON_A_WAIT = ("rate_limit", "quota_exhausted")

_PYTHON = "Traceback (most recent call last):"
_WHILE_HANDLING = "During handling of the above exception, another exception occurred:"
_GROUP_MARGIN = re.compile(r"^ {2,12}[|+] ", re.MULTILINE)
_GROUP_MEMBER = re.compile(r"(?s)\+-{16} 1 -{16}\n(.*?)(?=\n *\+-|\Z)")
_RAISED = re.compile(r'^ *File ".*\n(?:[ \t].*\n)*+(\S.*)', re.MULTILINE)
_FRAME = re.compile(r"[ \t]+(?:at \S|from \S+:\d|\.\.\. \d+ )")
_THREAD = re.compile(r'^(?:Exception in thread ".{0,80}?"|Uncaught|Unhandled exception\.) ')
# In each, the last match is the deepest cause.
_STATED_CAUSES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^(?:Caused by: | {1,40}\[cause\]: | ---> )(.+)",  # Java, Node, .NET
        r"^Caused by:\n(?: +\d+: .*\n(?= +\d+: ))*+ +(?:\d+: )?(.+)",  # Rust's error chains
        r"^thread '.{0,80}(panicked) at \S+(:)\n(.+)",  # Rust
        r"^((?:panic|fatal error): .+)",  # Go
    )
]
_PYTEST = re.compile(r"^E {3,}+(?!File )(\w.*)", re.MULTILINE)
_EXCEPTION = re.compile(r"[\w.$]*(?:Error|Exception)")
_COMPLAINT = re.compile(r"(?i)error|fail|fatal|exception|conflict|denied|cannot|not found")
_MAX_LINES = 3


def signature(message: str) -> str:
    """The message's kind, its codes, and its cause with the evident variables masked."""
    text = _COLOUR.sub("", clip(message, MAX_CHARACTERS))
    codes = _codes(without_frames(text))
    kind, template = _read(_blurred(text, codes))
    if kind in _DEPENDS_ON_A_WAIT:
        kind = classify(message).kind
    return f"{' '.join([kind, *codes])}: {template}"


def _codes(text: str) -> list[str]:
    """HTTP statuses, exit codes, errno values and their like. Each keeps groups apart."""
    codes = [*_NUMBERED.findall(text), *_NAMED.findall(text)]
    if _HTTP_STATUS.search(text):
        codes += filter(None, (code for found in re.findall(signs.STATUS, text) for code in found))
    return sorted(set(codes))[:8]


def _blurred(text: str, codes: list[str]) -> str:
    """The text with each irrelevant digit set to 1, so that similar texts share a cache entry."""

    def blur(found: re.Match[str]) -> str:
        number = found[0]
        telling = number == "0" or number in codes or _HTTP_STATUS.fullmatch(number)
        return number if telling else "1" * len(number)

    return _NUMBER.sub(blur, text)


@lru_cache(maxsize=2048)
def _read(text: str) -> tuple[str, str]:
    return classify(text).kind, mask(cause_of(text))


def cause_of(text: str) -> str:
    """The line of a traceback or a program's output that says what went wrong."""
    text = _plain(text)
    if member := _GROUP_MEMBER.findall(text):
        text = member[-1]
    if "\n" not in text:
        return _THREAD.sub("", text)
    if cause := _python_cause(text):
        return cause
    for pattern in _STATED_CAUSES:
        if found := [*pattern.finditer(text)]:
            return " ".join(found[-1].groups()).replace(" : ", ": ").removesuffix(" {")
    if explained := _PYTEST.findall(text):
        return str(next(filter(_EXCEPTION.match, explained), explained[0]))
    return _THREAD.sub("", " ".join(_telling_lines(text)))


def without_frames(text: str) -> str:
    """The text without the source lines that a Python traceback quotes."""
    return _RAISED.sub(r"\1", _plain(text)) if "\n" in text else text


def _plain(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return (_GROUP_MARGIN.sub("", text) if f"Group {_PYTHON}" in text else text).strip()


def _python_cause(text: str) -> str:
    """The root of a `raise … from` chain. A handler that fails counts as a cause of its own."""
    handled, _, last = text.rpartition(_WHILE_HANDLING)
    if not (raised := _RAISED.search(last)):
        return ""
    cause = raised[1]
    first = _RAISED.search(handled)
    return f"{cause} while handling {first[1].partition(':')[0]}" if first else cause


def _telling_lines(text: str) -> list[str]:
    lines = [line for line in text.split("\n") if line.strip()]
    if frame := next((n for n, line in enumerate(lines) if _FRAME.match(line)), 0):
        lines = lines[:frame]
        raised = (n for n, line in enumerate(lines) if _EXCEPTION.match(line))
        return lines[next(raised, 0) :][:_MAX_LINES]
    if len(lines) <= _MAX_LINES or text.startswith(("{", "[\n")) or lines[0].endswith("{"):
        return lines
    complaints = [line for line in lines if line[0] != " " and _COMPLAINT.search(line)]
    return complaints[:_MAX_LINES] or lines[-_MAX_LINES:]
