"""Gathers the reports of one run of a command, from probes, from its output and from files."""

import json
import os
import re
import shutil
import tempfile
import time
from pathlib import Path

from selfmend.checks.reports.events import read_events
from selfmend.checks.reports.files import read_bounded
from selfmend.checks.reports.jest import read_jest
from selfmend.checks.reports.junit import written_reports, xml_files
from selfmend.checks.reports.output import Output
from selfmend.checks.reports.report import Report
from selfmend.checks.reports.scrubber import Scrubber
from selfmend.core.check import Workdir

PROBE = Path(__file__).parent / "probe"
RUNAWAY_BYTES = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 4
_SETS_PATH = re.compile(
    r"((?:^|[;&|(])\s{0,9}(?:env |export )?(?:\w{1,99}=\S{0,999} ){0,9}?PYTHONPATH=)(?=\S)"
)


class Collector:
    def __init__(
        self, workdir: Workdir, scrubber: Scrubber, timeout: float, *, reach: bool = False
    ) -> None:
        self.scrubber = scrubber
        self.folder = Path(tempfile.mkdtemp(prefix="probe-", dir=workdir.scratch))
        self.output = Output(scrubber)
        self.old_xml = xml_files(workdir.path)
        self.env = self._install(workdir, timeout, reach)

    def _install(self, workdir: Workdir, timeout: float, reach: bool) -> dict[str, str]:
        """Put the probes in place, and return the variables that make runners load them."""
        package = self.folder / "selfmend_probe"
        shutil.copytree(PROBE, package, ignore=shutil.ignore_patterns("__pycache__"))
        (package / "sitecustomize.txt").rename(self.folder / "sitecustomize.py")
        (self.folder / "results").mkdir()
        preload = json.dumps(str(package / "node.cjs"), ensure_ascii=False)
        additions = {
            "PYTHONPATH": str(self.folder),
            "NODE_OPTIONS": f"--require {preload}",
            "GOFLAGS": "-test.v=true",
            "SELFMEND_PROBE": str(self.folder),
        }
        settings = {
            "additions": additions,
            "roots": [str(root) for root in (workdir.path, *workdir.roots)],
            "deadline": time.time() + timeout,
            "memory": RUNAWAY_BYTES,
            "reach": reach,
            "reserve": min(timeout / 4, max(timeout / 10, 3)),
        }
        (self.folder / "settings.json").write_text(json.dumps(settings))
        env = dict(additions)
        for name, separator in (("PYTHONPATH", ":"), ("NODE_OPTIONS", " "), ("GOFLAGS", " ")):
            if workdir.env.get(name):
                env[name] += separator + workdir.env[name]
        return env

    def keeping_probe(self, command: str) -> str:
        """The command, with the probe kept on any PYTHONPATH that it sets."""
        return _SETS_PATH.sub(r'\1"$SELFMEND_PROBE":', command)

    def feed(self, line: str) -> None:
        self.output.feed(line)

    def reports(self) -> list[Report]:
        probed = [self._read(path) for path in sorted(self.folder.glob("results/*"))]
        return self.output.reports(probed, written_reports(self.scrubber.folder, self.old_xml))

    def _read(self, path: Path) -> Report:
        if path.suffix == ".events":
            return read_events(read_bounded(path), self.scrubber)
        return read_jest(path.suffix[1:], read_bounded(path), self.scrubber)

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
