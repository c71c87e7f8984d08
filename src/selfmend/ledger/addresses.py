"""Which database a URL means, and what a project is called in one that machines share."""

import os
import re
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError

from selfmend.core.errors import MissingExtraError, UsageError
from selfmend.ledger import FILE_NAME, database
from selfmend.ledger.database import Database

_REMOTE = re.compile(
    r"(?:[\w+]+://)?(?:[^/]*@)?(?P<host>\w[\w.-]*)(?::\d+/|[:/])/*(?P<path>.+?)(?:\.git)?/*"
)


def is_server(url: str | None) -> bool:
    return bool(url and url.strip().lower().startswith("postgres"))


def open_database(folder: Path, url: str | None) -> Database:
    """The one at `url`, or else the SQLite file in `folder`."""
    if not url:
        return _file(folder / FILE_NAME, folder)
    try:
        parsed = sa.make_url(url.strip())
    except (ArgumentError, ValueError):
        raise _unusable() from None  # Its message could quote a password.
    if parsed.drivername in ("sqlite", "sqlite+pysqlite"):
        if parsed.host or parsed.database in (None, "", ":memory:"):
            raise _unusable()  # In memory, it would be lost each time that it is closed.
        return _file(Path(str(parsed.database)), folder)
    # A bare @ ends a password early, and messages would show the rest as the server's name.
    if re.search("://[^:/]*:[^@]*@.*@", url) or not is_server(url):
        raise _unusable()
    try:
        from selfmend.ledger.postgres import Postgres, engine_for
    except ImportError as error:
        raise MissingExtraError("PostgreSQL", "postgres") from error
    return Postgres(engine_for(parsed), folder)


def shared_name(root: Path) -> str:
    """A name for the project that is the same in every clone of its repository."""
    if chosen := os.environ.get("SELFMEND_PROJECT", "").strip():
        return chosen
    if remote := _REMOTE.fullmatch(_git(root, "config", "--get", "remote.origin.url")):
        folder = _git(root, "rev-parse", "--show-prefix")
        return f"{remote['host'].lower()}/{remote['path'].lower()}/{folder}".rstrip("/")
    return name_on_this_host(root)


def name_on_this_host(root: Path) -> str:
    return f"{socket.gethostname()}:{root}"


def _file(path: Path, folder: Path) -> Database:
    url = sa.URL.create("sqlite", database=str(path.absolute()))
    return Database(database.engine_for(url), folder)


def _git(root: Path, *arguments: str) -> str:
    env = {"PATH": os.environ.get("PATH", os.defpath)}
    command = ["git", "-c", "safe.directory=*", *arguments]
    with suppress(OSError):
        done = subprocess.run(command, cwd=root, env=env, capture_output=True)
        return os.fsdecode(done.stdout).strip()
    return ""


def _unusable() -> UsageError:
    return UsageError(
        "That is not a usable database URL. SELFMEND_DB and copy-ledger take "
        "postgresql://USER@HOST:PORT/DATABASE or sqlite:///PATH. Write @ in a password as %40."
    )
