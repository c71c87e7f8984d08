"""Finds the line of a traceback or a program's output that says what went wrong."""

import re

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


def cause_of(text: str) -> str:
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
    """`raise … from` only wraps its cause, while a handler that fails is a failure of its own."""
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
