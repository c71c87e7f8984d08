"""A project and its state folder, kept as text that names no machine."""

import hashlib
import json
import os
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

FORMATS = Path(__file__).with_name("formats")
UNFINISHED = Path(__file__).with_name("unfinished")
PLACEHOLDER = "{PROJECT}"


def state_of(project):
    """Spelt out, since a version that looked elsewhere would have lost the ledger."""
    name = f"{project.name}-{hashlib.sha256(bytes(project)).hexdigest()[:12]}"
    return Path(os.environ["SELFMEND_HOME"], "projects", name)


def pack(project):
    """The text of each file to keep."""
    state = state_of(project)
    with closing(sqlite3.connect(state / "ledger.db")) as ledger:
        dump = "".join(f"{line}\n" for line in ledger.iterdump())
    files = {"project": _read(project), "store": _read(state / "store")}
    return {"ledger.sql": dump, "files.json": json.dumps(files, indent=1) + "\n"}


def unpack(kept, project):
    """Returns what the verbs answered when it was made, and when that was."""

    def text(name):
        return (kept / name).read_text(encoding="utf-8").replace(PLACEHOLDER, str(project))

    state, files = state_of(project), json.loads(text("files.json"))
    _write(Path.home(), {"agent.sh": text("agent.sh")})
    _write(project, files["project"])
    _write(state / "store", files["store"])
    with closing(sqlite3.connect(state / "ledger.db")) as ledger:
        ledger.executescript(text("ledger.sql"))
    return json.loads(text("answers.json"))


def _read(folder):
    found = {str(path.relative_to(folder)): path for path in sorted(folder.rglob("*"))}
    contents = {name: path.read_bytes() for name, path in found.items() if path.is_file()}
    return {
        name: (zlib.decompress(data) if name.startswith("objects/") else data).decode("latin-1")
        for name, data in contents.items()
    }


def _write(folder, files):
    for name, text in files.items():
        data = text.encode("latin-1")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(zlib.compress(data) if name.startswith("objects/") else data)
