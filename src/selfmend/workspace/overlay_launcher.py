"""Mounts overlays in a namespace of its own, and then becomes a command. It needs no privileges.

    python overlay_launcher.py WORK [TARGET UPPER LOWER... --]... -- COMMAND...

It runs as a script before every command that needs mounts, so it imports as little as it can.
"""

import ctypes
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:  # The same but for enums, which are slow to import.
    import _signal as signal

CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_REC, MS_SLAVE = 0x4000, 0x80000
# Without `volatile`, each unmount would wait for the whole disk to be flushed.
OPTIONS = "userxattr,volatile,index=off"
CANNOT_RUN = 126

libc = ctypes.CDLL(None, use_errno=True)


def main(work: str, *words: str) -> None:
    folder = os.getcwd()
    enter_namespace()
    while words[0] != "--":
        end = words.index("--")
        mount_overlay(f"{work}/{os.urandom(8).hex()}", *words[:end])
        words = words[end + 1 :]
    os.chdir(folder)
    # Python ignores these signals and may set a locale. The command is to inherit neither.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as file:
        variables = dict(row.split(b"=", 1) for row in file.read().split(b"\0") if b"=" in row)
    os.execvpe(words[1], words[1:], variables)


def enter_namespace() -> None:
    user, group = os.geteuid(), os.getegid()
    if libc.unshare(CLONE_NEWNS):  # Only root can do without a user namespace.
        require(libc.unshare(CLONE_NEWUSER | CLONE_NEWNS))
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    require(libc.mount(None, b"/", None, ctypes.c_ulong(MS_REC | MS_SLAVE), None))


def mount_overlay(work: str, target: str, upper: str, *lowers: str) -> None:
    os.makedirs(work)
    lower = ":".join(map(handle, lowers))
    options = f"lowerdir={lower},upperdir={handle(upper)},workdir={handle(work)},{OPTIONS}"
    flags = ctypes.c_ulong(0)
    require(libc.mount(b"overlay", os.fsencode(target), b"overlay", flags, options.encode()))


def handle(folder: str) -> str:
    """A name for the folder that is short, and free of the commas and colons of mount options."""
    return f"/proc/self/fd/{os.open(folder, os.O_RDONLY | os.O_DIRECTORY)}"


def require(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        print(f"selfmend could not start this among its dependencies: {error}", file=sys.stderr)
        sys.exit(CANNOT_RUN)
