"""Runs a `Command` on real files, before and after a change."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from selfmend.checks.command import Command
from selfmend.checks.reports.scrubber import Scrubber
from selfmend.core.check import Candidate
from selfmend.workspace import process
from tests.support.files import write_files


@dataclass(frozen=True)
class Folder:
    """The least that a Workdir can be."""

    path: Path
    scratch: Path
    env: dict

    @property
    def roots(self):
        return (self.path,)

    async def run(self, command, *, timeout, env=None, on_line=None):
        return await process.run(
            command,
            cwd=self.path,
            env={**self.env, **(env or {})},
            timeout=timeout,
            on_line=on_line,
            merge_stderr=True,
        )


class Trial:
    """The first call takes the baseline. Later ones edit the files and are judged against it."""

    def __init__(self, base, command, *, timeout=120, env=None):
        path, scratch = base / "my project", base / "scratch é"
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir(parents=True)
        scratch.mkdir(exist_ok=True)
        quick = {"PYTHONDONTWRITEBYTECODE": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
        self.folder = Folder(path, scratch, {**inherited, **quick, **(env or {})})
        self.check, self.timeout, self.baseline = Command(command), timeout, None

    async def __call__(self, files):
        write_files(self.folder.path, files)
        verdict = await self.check.evaluate(candidate(self.folder, self.baseline, self.timeout))
        self.baseline = self.baseline or verdict
        return verdict


def candidate(workdir, baseline=None, timeout=120):
    return Candidate("", "", workdir, baseline, timeout, ask=None)


def scrubber(folder):
    return Scrubber(folder, [folder], folder.parent / "scratch")
