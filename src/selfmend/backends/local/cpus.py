"""How many threads inference should use. One too many slows it severely: they move in step."""

from pathlib import Path, PurePosixPath

import psutil


def inference_threads() -> int:
    limits = [psutil.cpu_count(logical=False) or psutil.cpu_count(), cpu_quota(Path("/"))]
    if affinity := getattr(psutil.Process(), "cpu_affinity", None):
        limits.append(len(affinity()))
    return min(filter(None, limits), default=1)


def cpu_quota(root: Path) -> int | None:
    """The whole cores that this process's control groups allow, as in `docker run --cpus`."""
    mount = root / "sys/fs/cgroup"
    groups = {mount, mount / "cpu"}
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            group = PurePosixPath(path.lstrip("/"))
            groups.update(mount / controllers / level for level in (group, *group.parents))
    return min(filter(None, map(_quota, groups)), default=None)


def _quota(group: Path) -> int | None:
    version_1 = f"{_read(group / 'cpu.cfs_quota_us')} {_read(group / 'cpu.cfs_period_us')}"
    match (_read(group / "cpu.max") or version_1).split():
        case [quota, period] if quota.isdigit():
            return max(1, int(quota) // int(period))
    return None


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
