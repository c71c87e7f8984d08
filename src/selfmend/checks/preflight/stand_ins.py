"""What an experiment may give a check that the user has not: nothing secret, and no way out."""

import os
import re
from itertools import chain, islice
from pathlib import Path

from selfmend.core.secrets import may_be_secret
from selfmend.workspace.mounts import SECRETS

MARK = "selfmend-stand-in"
MAX_ENTRIES = 20_000
_SWITCH = re.compile(r"(?i)[01]?|true|false|yes|no|on|off")
_PRIVATE_NAME = re.compile(
    r"(?i)secret|credential|passw|token|(?<![a-z])(?:keys?|auth|env)(?![a-z])|^id_|\.p(?:em|12|fx)$"
)


def trial_value(name: str, value: str, *, offline: bool) -> str:
    """The value itself where it is no secret and cannot leave; else a stand-in of its kind."""
    if _SWITCH.fullmatch(value) or (offline and not may_be_secret(name, value)):
        return value
    if value.isdigit():
        return "1"
    if scheme := re.match(r"[a-z][a-z0-9+]{0,30}://", value):
        return f"{scheme[0]}{mark_of(name)}@{MARK}.invalid/{MARK}"
    return mark_of(name)


def mark_of(name: str) -> str:
    """The text by which a variable's stand-in is known in a failure."""
    return f"{MARK}-{name}-0"


def may_be_shown(path: Path) -> bool:
    """Whether a path is, and holds, no socket and nothing that is likely to be a credential."""
    real, home = path.resolve(), Path.home().resolve()
    secrets = [Path(secret).expanduser() for secret in (*SECRETS, "/run")]
    if any(one.is_relative_to(secret) for secret in secrets for one in (path, real)):
        return False
    if real.is_file() and os.access(real, os.X_OK):
        return True
    if re.match(rf"{re.escape(str(home))}/\.(?!cache/)", str(real)):
        return False
    inner = (Path(folder, name) for folder, _, names in os.walk(real) for name in names)
    entries = list(islice(chain([real], inner), MAX_ENTRIES))
    return len(entries) < MAX_ENTRIES and all(map(_is_plain, entries))


def _is_plain(path: Path) -> bool:
    """A link leads nowhere inside the sandbox, unless its target is let in as well."""
    ordinary = os.path.islink(path) or os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113, PTH114
    return ordinary and not _PRIVATE_NAME.search(path.name)
