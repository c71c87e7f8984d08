"""Whether a file lies on a file system that other machines may have mounted too."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

_NETWORK = (
    *("nfs", "cifs", "smb", "afpfs", "webdav", "afs", "ceph", "lustre", "gpfs", "beegfs"),
    *("panfs", "wekafs", "gfs2", "ocfs2", "9p", "virtiofs", "vboxsf", "prl_fs"),
    *("fuse.", "macfuse", "osxfuse"),  # Such as sshfs. A mistake here costs only some speed.
)
"""How the names of their types start. A virtual machine's shared folders count."""


def is_on_network(file: Path) -> bool:
    return _type_of(Path(os.path.realpath(file)).parent).startswith(_NETWORK)


@cache
def _type_of(folder: Path) -> str:
    import psutil

    types: dict[Path, str] = {}
    with suppress(OSError):  # Of two mounts on one folder, the later hides the earlier.
        types = {Path(one.mountpoint): one.fstype for one in psutil.disk_partitions(all=True)}
    return next((types[place] for place in (folder, *folder.parents) if place in types), "")
