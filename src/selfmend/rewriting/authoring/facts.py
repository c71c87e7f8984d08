"""The few facts that a small model is shown beside the error."""

import re
from collections.abc import Iterator
from pathlib import Path

from selfmend.core.text import clip, first_line
from selfmend.rewriting.authoring.faulty_plan import FaultyPlan, paths_in

MAX_LISTED = 12
MAX_SEARCHED = 200
READ_BYTES = 20_000
_SCRIPTS = (".py", ".sh", ".js", ".rb")
_NOISE = re.compile(r"\s|Traceback|`.*` exited with|Every node finished")


def gist(error: str) -> str:
    """The error's last lines, without a traceback's frames or the command."""
    lines = [line for line in error.splitlines() if line and not _NOISE.match(line)]
    return clip(re.sub(r"^.+, line \d+: ", "", "\n".join(lines[-3:])) or error, 400)


def about(faulty: FaultyPlan, code: str, folder: Path) -> Iterator[str]:
    for objection in faulty.objections[-2:]:
        yield f"The user rejected an earlier correction: {first_line(objection, 300)}"
    named = [path for path in dict.fromkeys(paths_in(code)) if path in faulty.files]
    for path in [path for path in named if not path.endswith(_SCRIPTS)][:2]:
        if lines := _start(folder / path).splitlines()[:3]:
            yield f"{path} begins:\n" + "\n".join(first_line(line, 80) for line in lines)
    if not faulty.missing:
        return
    shallow = sorted(faulty.files, key=lambda path: path.count("/"))
    yield f"Files: {', '.join(shallow[:MAX_LISTED])}"
    scripts = [path for path in shallow if path.endswith(_SCRIPTS) and path not in named]
    for missing in faulty.missing[:2]:
        makers = (path for path in scripts[:MAX_SEARCHED] if missing in _start(folder / path))
        if maker := next(makers, None):
            yield f"{maker} may make {missing}, if it is run first."


def _start(file: Path) -> str:
    if file.is_symlink() or not file.is_file():
        return ""
    with file.open("rb") as opened:
        data = opened.read(READ_BYTES)
    return "" if b"\0" in data else data.decode(errors="replace")
