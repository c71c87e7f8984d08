"""Holds a job to the sandbox that its worker was started with."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from selfmend.checks.combined import all_commands_of
from selfmend.core.errors import UsageError
from selfmend.core.job import Job
from selfmend.core.settings import Settings
from selfmend.workspace.mounts import opened_by
from selfmend.workspace.sandbox import Isolation


@dataclass(frozen=True)
class WorkerProtection:
    limit: Isolation
    """The most that a job's checks may have."""

    def confine(self, settings: Settings) -> Settings:
        """The run's settings, with only what both they and the limit allow."""
        return settings.model_copy(update=Isolation.of(settings).within(self.limit).as_settings())

    def warning(self, settings: Settings) -> str | None:
        """What the run's settings ask for and do not get, as the flags that would allow it."""
        asked = Isolation.of(settings)
        if self.limit.mode == "off":
            return None
        if asked.mode == "off":
            return _advice(["--sandbox", "off"])
        grants = asked.beyond(self.limit)
        flags = [word for one in grants for word in (f"--sandbox-{one.kind}", one.name) if word]
        return _advice(flags) if flags else None

    def admit(self, settings: Settings, job: Job) -> None:
        """Refuses a job whose commands would widen the sandbox by themselves."""
        if self.limit.mode == "off":
            return
        if settings.setup and self.limit.network is False:
            raise UsageError("--setup has the network, and this worker has --no-sandbox-network.")
        allowed = [Path(one) for one in map(os.path.expanduser, self.limit.paths) if one[0] == "/"]
        paths = set(opened_by(settings.holdout or "", allowed, is_holdout=True))
        for command in [*all_commands_of(job.check), settings.setup or ""]:
            paths.update(opened_by(command, allowed))
        if flags := [word for path in sorted(paths) for word in ("--sandbox-read", str(path))]:
            raise UsageError(f"The job's commands name paths of the worker's. {_advice(flags)}")


def _advice(flags: list[str]) -> str:
    return (
        "A worker's sandbox is set by whoever starts it, and this one was started without "
        f"`{shlex.join(flags)}`."
    )
