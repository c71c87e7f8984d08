"""Restricts itself with macOS's Seatbelt, through `nono`, and then becomes a command.

    python seatbelt_launcher.py online|offline [ACCESS PATH]... -- COMMAND...

The paths come with the outer ones first.
"""

import os
import signal
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

CANNOT_RUN = 126
ANY_PORT = 0


def exceptions(rules: Mapping[str, str]) -> Iterator[str]:
    """Seatbelt's rules for what lies inside another path. Of those that match, the last holds."""
    yield "(allow file-read-metadata)"
    yield "(allow ipc-posix-sem*)"  # For Python's multiprocessing.
    for path, access in rules.items():
        if path != "/":
            place = '(subpath "{}")'.format(path.replace("\\", "\\\\").replace('"', '\\"'))
            yield f"({'deny' if access == 'none' else 'allow'} file-read-data {place})"
            yield f"({'allow' if access == 'write' else 'deny'} file-write* {place})"


def main(network: str, *words: str) -> None:
    import nono_py

    end = words.index("--")
    rules = {words[at + 1]: words[at] for at in range(0, end, 2)}
    modes = {"read": nono_py.AccessMode.READ, "write": nono_py.AccessMode.READ_WRITE}
    allowed = nono_py.CapabilitySet()
    for path, access in rules.items():
        if access in modes and Path(path).exists():
            allow = allowed.allow_path if Path(path).is_dir() else allowed.allow_file
            allow(path, modes[access])
    for rule in exceptions(rules):
        allowed.platform_rule(rule)
    if network == "offline":
        allowed.block_network()
        allowed.allow_localhost_port(ANY_PORT)
    nono_py.apply(allowed)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores these two.
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execvp(words[end + 1], words[end + 1 :])


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        print(f"selfmend could not start this under Seatbelt: {error}", file=sys.stderr)
        sys.exit(CANNOT_RUN)
