"""Restricts itself with Linux's Landlock, and then becomes a command. It needs no privileges.

    python landlock_launcher.py online|offline [ACCESS PATH]... -- COMMAND...

It makes the three system calls itself, since `nono` cannot let a folder be listed without letting
all below it be read, and Python imports nothing from a folder that it cannot list.
It runs as a script before every command, so it imports as little as it can.
"""

# pathlib is slow to import.
# ruff: noqa: PTH118, PTH120, PTH123, PTH208

import ctypes
import os
import stat
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:  # The same but for enums, which are slow to import.
    import _signal as signal

# From linux/landlock.h. Rights that a version lacks are always allowed.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
PATH_BENEATH, NET_PORT = 1, 2
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 1 << 1, 1 << 2, 1 << 3
MAKE_DEVICES, TRUNCATE, RESOLVE_UNIX = 1 << 6 | 1 << 11, 1 << 14, 1 << 16
UP_TO_REFER = (1 << 14) - 1
CONNECT_TCP, SCOPE_SOCKETS_AND_SIGNALS = 1 << 1, 0b11
WITH_REFER, WITH_TRUNCATE, WITH_TCP, WITH_SCOPES, WITH_UNIX = 2, 3, 4, 6, 9

READ = EXECUTE | READ_FILE | RESOLVE_UNIX
WRITE = (UP_TO_REFER | TRUNCATE | RESOLVE_UNIX) & ~MAKE_DEVICES
RIGHTS = {"none": 0, "read": READ, "write": WRITE}
"""Each holds the one before it."""
OF_FILES = READ | WRITE_FILE | TRUNCATE
PR_SET_NO_NEW_PRIVS, CAPABILITIES_V3, CAP_DAC_OVERRIDE = 38, 0x20080522, 1 << 1
CANNOT_RUN = 126

libc = ctypes.CDLL(None, use_errno=True)
Words = ctypes.c_uint64 * 3


def version() -> int:
    """That of the kernel's Landlock, or -1 without one."""
    return int(libc.syscall(CREATE_RULESET, None, ctypes.c_size_t(0), 1))


class Ruleset:
    def __init__(self, *, offline: bool) -> None:
        if (known := version()) < WITH_REFER:  # Before that, no file can move between folders.
            raise OSError("it needs Linux 5.19 or later, with Landlock turned on")
        self._handled = UP_TO_REFER | (TRUNCATE if known >= WITH_TRUNCATE else 0)
        self._handled |= RESOLVE_UNIX if known >= WITH_UNIX else 0
        network = CONNECT_TCP if offline and known >= WITH_TCP else 0
        scopes = SCOPE_SOCKETS_AND_SIGNALS if known >= WITH_SCOPES else 0
        handled = Words(self._handled, network, scopes)
        size = ctypes.c_size_t(ctypes.sizeof(handled))
        self._descriptor = require(libc.syscall(CREATE_RULESET, handled, size, 0))
        if network:
            self._allow_ephemeral_ports()

    def allow_all(self, rules: dict[str, int]) -> None:
        """The rule of the nearest folder above a path is to hold for it.

        Landlock can only add to what a folder above has. So a folder that holds a stricter rule
        gets no more than that rule, and its other entries get the rest one by one.
        """
        least: dict[str, int] = {}
        for path, rights in rules.items():
            while path != (path := os.path.dirname(path)):
                least[path] = least.get(path, rights) & rights
        pending = [(path, rights) for path, rights in rules.items() if rights]
        while pending:
            path, rights = pending.pop()
            self.allow(path, shared := rights & least.get(path, rights))
            if shared != rights:
                pending += [(entry, rights) for entry in entries(path) if entry not in rules]

    def allow(self, path: str, rights: int) -> None:
        try:
            opened = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            return
        mode = os.fstat(opened).st_mode
        rights &= self._handled & (WRITE if stat.S_ISDIR(mode) else OF_FILES)
        if rights and not stat.S_ISLNK(mode):
            rule = rights.to_bytes(8, sys.byteorder) + opened.to_bytes(4, sys.byteorder)
            libc.syscall(ADD_RULE, self._descriptor, PATH_BENEATH, rule, 0)  # A failure denies.
        os.close(opened)

    def enforce(self) -> None:
        require(libc.prctl(PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))
        require(libc.syscall(RESTRICT_SELF, self._descriptor, 0))

    def _allow_ephemeral_ports(self) -> None:
        """Those that a test's own server is given. Landlock knows ports, and no addresses."""
        with open("/proc/sys/net/ipv4/ip_local_port_range", "rb") as file:
            first, last = map(int, file.read().split())
        rule = Words(CONNECT_TCP)
        for rule[1] in range(first, last + 1):
            libc.syscall(ADD_RULE, self._descriptor, NET_PORT, rule, 0)


def main(network: str, *words: str) -> None:
    end = words.index("--")
    ruleset = Ruleset(offline=network == "offline")
    ruleset.allow("/", READ_DIR)
    ruleset.allow_all({words[at + 1]: RIGHTS[words[at]] for at in range(0, end, 2)})
    # Python ignores these signals and may set a locale. The command is to inherit neither.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as file:
        variables = dict(row.split(b"=", 1) for row in file.read().split(b"\0") if b"=" in row)
    ruleset.enforce()
    drop_capabilities()
    os.execvpe(words[end + 1], words[end + 1 :], variables)


def entries(folder: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder)]
    except OSError:  # It is gone, or closed to us.
        return []


def drop_capabilities() -> None:
    """Root keeps only its way past files' modes, which folders mounted in a container need."""
    header, sets = (ctypes.c_uint32 * 2)(CAPABILITIES_V3), (ctypes.c_uint32 * 6)()
    require(libc.capget(header, sets))
    kept = sets[0] & CAP_DAC_OVERRIDE
    require(libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)))


def require(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        print(f"selfmend could not start this under Landlock: {error}", file=sys.stderr)
        sys.exit(CANNOT_RUN)
