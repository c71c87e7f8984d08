"""Which files define a name. A pattern tells, in any language, and no file is read twice."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from selfmend.code.languages import is_code
from selfmend.code.sources import Sources

_SCANNED_BYTES = 30_000_000
_SCANNED_IN_A_FILE = 200_000
_DEFINITION = re.compile(rb"(?:def|class|function|func|fn|const|struct|type|\)) (\w+)")


@dataclass(slots=True)
class _Scan:
    size: int
    names: bytes
    """Joined by spaces, which takes a fifth of the memory of a set."""
    wanted: frozenset[bytes] | None = None
    found: tuple[bytes, ...] = ()
    """With `wanted`, the last question and its answer. Most attempts ask the same."""


def names_defined_in(sources: Sources, path: str) -> list[str]:
    return sources.noted(_scan, path).names.decode().split()


def definers_of(sources: Sources, names: set[bytes]) -> dict[bytes, list[str]]:
    definers: defaultdict[bytes, list[str]] = defaultdict(list)
    scans, budget = sources.notes(_scan_code), _SCANNED_BYTES
    wanted = _interned(frozenset(names))
    for path in sources.paths:
        scan = scans.get(path) or sources.noted(_scan_code, path)
        if scan.wanted is not wanted:
            scan.wanted, scan.found = wanted, tuple(wanted.intersection(scan.names.split()))
        for name in scan.found:
            definers[name].append(path)
        if (budget := budget - scan.size) <= 0:
            break
    return definers


@lru_cache(maxsize=8)
def _interned(names: frozenset[bytes]) -> frozenset[bytes]:
    return names


def _scan(sources: Sources, path: str) -> _Scan:
    data = sources.head(path, _SCANNED_IN_A_FILE)
    return _Scan(len(data), b" ".join(_DEFINITION.findall(data)))


def _scan_code(sources: Sources, path: str) -> _Scan:
    return _scan(sources, path) if is_code(path) else _Scan(0, b"")
