"""Which task queue the workers listen on.

It is read from the environment alone. A project's file could send the API key elsewhere, and a
run's own settings are stored in the ledger.
"""

import os
import re
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from selfmend.core.errors import MissingExtraError, UsageError
from selfmend.core.hosts import is_loopback

_ADDRESS = re.compile(r"(?:[\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}")
_SWITCH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


@dataclass(frozen=True)
class Queue:
    address: str
    namespace: str
    name: str
    tls: bool
    authority: bytes | None = field(repr=False)
    certificate: bytes | None = field(repr=False)
    private_key: bytes | None = field(repr=False)
    api_key: str | None = field(repr=False)

    @classmethod
    def from_environment(cls) -> "Queue | None":
        if not (address := _setting("")):
            return None
        if not _ADDRESS.fullmatch(address):
            raise UsageError("SELFMEND_TEMPORAL must be HOST:PORT, such as localhost:7233.")
        if not os.environ.get("SELFMEND_DB"):
            raise UsageError(
                "SELFMEND_TEMPORAL needs SELFMEND_DB too: workers get their jobs and files from "
                "a ledger that they share, such as postgresql://USER@HOST/DATABASE."
            )
        if not find_spec("temporalio"):
            raise MissingExtraError("Using workers", "temporal")
        files = _file("_TLS_CA"), _file("_TLS_CERT"), _file("_TLS_KEY")
        if bool(files[1]) != bool(files[2]):
            raise UsageError("Set both SELFMEND_TEMPORAL_TLS_CERT and _TLS_KEY, or neither.")
        api_key = _setting("_API_KEY") or None
        remote = not is_loopback(address.rpartition(":")[0].strip("[]"))
        tls = _SWITCH.get(_setting("_TLS").lower() or str(any([remote, api_key, *files])).lower())
        if tls is None:
            raise UsageError("SELFMEND_TEMPORAL_TLS must be true or false.")
        namespace, name = _setting("_NAMESPACE") or "default", _setting("_TASK_QUEUE") or "selfmend"
        return cls(address, namespace, name, tls, *files, api_key)

    def __str__(self) -> str:
        return f"the queue {self.name} at {self.address}"


def _setting(suffix: str) -> str:
    return os.environ.get(f"SELFMEND_TEMPORAL{suffix}", "").strip()


def _file(suffix: str) -> bytes | None:
    try:
        return Path(path).expanduser().read_bytes() if (path := _setting(suffix)) else None
    except OSError as error:
        raise UsageError(
            f"SELFMEND_TEMPORAL{suffix} must name a PEM file: {error.strerror}."
        ) from None
