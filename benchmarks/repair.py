"""How many bugs `fix` repairs with the same calls: by resampling, refinement and interventions.

Results are added to a JSON Lines file as they come, and a second run goes on where the first
stopped. SELFMEND_LOCAL_MODEL names the model.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from unittest.mock import patch

from benchmarks.bugs import Bug, planted_bugs
from benchmarks.humaneval import read_bugs
from benchmarks.recording import record_replies
from benchmarks.repair_report import Step, Trace, report
from selfmend import Command, SelfmendError, Task, refine
from selfmend.api import runs
from selfmend.backends.local.engine import load_engine
from selfmend.backends.specs import open_backend

CHECK = f"{shlex.quote(sys.executable)} -m pytest -q"
CHECK_SECONDS = 20
SLOTS = 4
"""Requests that the local model answers in one batch."""
RESULTS = Path(__file__).with_name("results")
FINISHED = {"success", "max_iterations_reached", "plateau_detected", "human_needed"}
ARMS = {
    "resampling": {"interventions": False, "plateau": 100, "history": 0},
    "refinement": {"interventions": False, "plateau": 100},
    "interventions": {},
    "learning": {},  # All bugs share one ledger. In the other arms, each starts with an empty one.
}


@dataclass(frozen=True)
class Contest:
    agent: str
    seed: int
    calls: int
    results: Path

    def run(self, bugs: list[Bug], arms: Sequence[str]) -> str:
        self.results.parent.mkdir(parents=True, exist_ok=True)
        done = self._load()

        def is_due(bug: Bug, arm: str) -> bool:
            known = done.get((bug.id, arm))
            return not known or (not known.solved_within(self.calls) and known.limit < self.calls)

        # A ledger that learns must meet the bugs in order, so that arm is one lane, run whole.
        learns = "learning" in arms and any(is_due(bug, "learning") for bug in bugs)
        lanes = [[(bug, "learning") for bug in bugs]] if learns else []
        apart = [arm for arm in arms if arm != "learning"]
        lanes += [[(bug, arm) for arm in apart if is_due(bug, arm)] for bug in bugs]
        with (
            tempfile.TemporaryDirectory() as home,
            patch.dict(os.environ, SELFMEND_HOME=home, SELFMEND_DB=""),
            ThreadPoolExecutor(SLOTS + 1) as pool,  # One more, as a lane also waits for checks.
        ):
            list(pool.map(self._run_lane, lanes))
        done = self._load()
        return report({arm: [done[bug.id, arm] for bug in bugs] for arm in arms}, self.calls)

    def _run_lane(self, lane: list[tuple[Bug, str]]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            for bug, arm in lane:
                folder = Path(scratch, arm)  # A ledger belongs to a folder.
                shutil.rmtree(folder, ignore_errors=True)
                bug.write(folder)
                seed = zlib.crc32(f"{self.seed} {bug.id}".encode()) >> 1
                trace = Trace(bug.id, arm, self.calls, self._repair(folder, arm, seed))
                with self.results.open("a", encoding="utf-8") as output:
                    output.write("\n" + json.dumps(asdict(trace)))
                print(bug.id, arm, trace.solved_within(self.calls) or "-", file=sys.stderr)

    def _repair(self, folder: Path, arm: str, seed: int) -> list[Step]:
        steps: list[Step] = []

        def watch(event) -> None:
            if event.type == "AttemptFinished":
                so_far = runs.show(folder, "last")
                last, usage = so_far.history[-1], so_far.usage
                steps.append(
                    Step(last.kind, last.technique, last.passed, usage.calls, usage.tokens)
                )

        result = refine(
            Task("", check=Command(CHECK), dir=folder),
            agent=self.agent,
            max_attempts=self.calls,
            seed=seed,
            check_timeout=CHECK_SECONDS,
            on_event=watch,
            **ARMS[arm],
        )
        if result.status not in FINISHED or not steps:
            raise SelfmendError(f"A run ended as {result.status}. {result.recommendation}")
        return steps

    def _load(self) -> dict[tuple[str, str], Trace]:
        """What is done. A line that a kill cut short is measured again."""
        done = {}
        for line in self.results.read_text().split("\n") if self.results.exists() else []:
            try:
                fields = json.loads(line)
            except ValueError:
                continue
            trace = Trace(**{**fields, "steps": [Step(**step) for step in fields["steps"]]})
            done[trace.bug, trace.arm] = trace
        return done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="HumanEvalFix as JSON Lines; default: our ten")
    parser.add_argument("--sample", type=int, help="only so many bugs")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    parser.add_argument("--calls", type=int, default=12, help="for each bug (default 12)")
    parser.add_argument("--agent", default="local")
    parser.add_argument("--seed", type=int, default=0, help="for the model; the order is fixed")
    parser.add_argument("--results", type=Path, default=RESULTS, help="a folder")
    given = parser.parse_args()
    try:
        bugs = (read_bugs(given.data) if given.data else planted_bugs())[: given.sample]
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot read HumanEvalFix tasks from {given.data}: {error!r}")
    if not bugs:
        parser.error("there is nothing to run: check --data and --sample")
    try:
        model = re.sub(r"[^\w.]+", "-", open_backend(given.agent).name.rpartition("/")[2])[:80]
        record_replies(given.results / model / "replies")
        if (
            given.agent == "local"
            and (file := Path(os.getenv("SELFMEND_LOCAL_MODEL", ""))).is_file()
        ):
            load_engine(file, SLOTS)
        name = f"{given.data.stem if given.data else 'planted'}-seed{given.seed}.jsonl"
        contest = Contest(given.agent, given.seed, given.calls, given.results / model / name)
        print(contest.run(bugs, given.arms))
    except SelfmendError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
