"""How many bugs `fix` repairs with the same calls: with interventions, and in simpler ways.

Results are added to a JSON Lines file as they come, and a second run goes on where the first
stopped. SELFMEND_LOCAL_MODEL names the model.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import zlib
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from unittest.mock import patch

from benchmarks.bugs import Case, planted_bugs
from benchmarks.humaneval import read_bugs
from benchmarks.peer_gepa import Search
from benchmarks.planting import KINDS, planted_in
from benchmarks.real_bugs import HALVES, RealBug, real_bugs
from benchmarks.recording import record_model
from benchmarks.repair_report import Step, Trace, report
from benchmarks.warming import Lessons, lessons_of, teach
from selfmend import Command, SelfmendError, Task, refine
from selfmend.api import details, runs

Done = dict[tuple[str, str], Trace]

CHECK_SECONDS = 20
REAL_CHECK_SECONDS = 180
CALLS = 12
SLOTS = 4
"""Requests that the local model answers in one batch."""
RESULTS = Path(__file__).with_name("results")
FINISHED = {"success", "max_iterations_reached", "plateau_detected", "human_needed"}
SETTINGS = {
    "resampling": {"interventions": False, "plateau": 100, "history": 0},
    "refinement": {"interventions": False, "plateau": 100},
    "learning": {"memory": ["all"]},
}
ARMS = ("interventions", *SETTINGS, "gepa")
"""`learning` runs the second half of the bugs, each on a ledger with the first half's records."""


@dataclass(frozen=True)
class Contest:
    agent: str
    seed: int
    results: Path
    check_seconds: int = CHECK_SECONDS
    slots: int = SLOTS

    def run(self, bugs: list[Case], limits: Mapping[str, int]) -> str:
        """Run each arm with its limit of calls, unless that has been done."""
        self.results.parent.mkdir(parents=True, exist_ok=True)
        halves = bugs[: len(bugs) // 2], bugs[len(bugs) // 2 :]
        with (
            tempfile.TemporaryDirectory() as home,
            patch.dict(os.environ, SELFMEND_HOME=home, SELFMEND_DB=""),
            ThreadPoolExecutor(self.slots + 2) as pool,  # A run also waits for its checks.
        ):
            cold = {arm: calls for arm, calls in limits.items() if arm != "learning"}
            list(pool.map(partial(self._run_arms, cold, self._load(), []), bugs))
            if "learning" in limits:
                done = self._load()
                learnt = [done[bug.id, "interventions"].lessons for bug in halves[0]]
                list(pool.map(partial(self._run_arms, limits, done, learnt), halves[1]))
        done = self._load()
        met = {arm: halves[1] if arm == "learning" else bugs for arm in limits}
        return report({arm: [done[bug.id, arm] for bug in met[arm]] for arm in limits}, limits)

    def _run_arms(
        self, limits: Mapping[str, int], done: Done, learnt: list[Lessons], bug: Case
    ) -> None:
        """One after another, so that the model still has the prompts that they share."""
        seed = zlib.crc32(f"{self.seed} {bug.id}".encode()) >> 1
        for arm, calls in limits.items():
            known = done.get((bug.id, arm))
            if known and (known.is_solved_within(calls) or known.limit >= calls):
                continue
            with tempfile.TemporaryDirectory() as scratch:
                check = Command(bug.set_up(folder := Path(scratch)))
                teach(folder, learnt)
                if arm == "gepa":
                    steps = Search(bug, check, self.check_seconds, self.agent, seed).run(calls)
                else:
                    settings = {"max_attempts": calls, "seed": seed, **SETTINGS.get(arm, {})}
                    steps = self._repair(Task("", check, dir=folder), bug.fault, settings)
                lessons = lessons_of(folder) if arm == "interventions" else {}
            trace = Trace(bug.id, arm, calls, steps, lessons)
            with self.results.open("a", encoding="utf-8") as output:
                output.write("\n" + json.dumps(asdict(trace)))
            print(bug.id, arm, "solved" if trace.is_solved_within(calls) else "-", file=sys.stderr)

    def _repair(self, task: Task, fault: set[str], settings: dict) -> list[Step]:
        steps: list[Step] = []

        def watch(event) -> None:
            if event.type != "AttemptFinished":
                return
            so_far = runs.show(task.dir, "last")
            last, usage = so_far.history[-1], so_far.usage
            *_, call = details.attempt(task.dir, "last", last.node, last.iteration)
            shown = any(line in call.prompt for line in fault) if call and fault else None
            spent = (usage.calls, usage.tokens)
            steps.append(Step(last.kind, last.technique, False, *spent, shown))

        limits = {"check_timeout": self.check_seconds, "on_event": watch}
        result = refine(task, agent=self.agent, **limits, **settings)
        if result.status not in FINISHED or not steps:
            raise SelfmendError(f"A run ended as {result.status}. {result.recommendation}")
        if result.status == "success":  # A pass that the review holds is not counted.
            steps[-1] = replace(steps[-1], passed=True, change=result.solution)
        return steps

    def _load(self) -> Done:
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


def _arm(text: str) -> tuple[str, int]:
    arm, _, calls = text.partition(":")
    if arm not in ARMS or int(calls or CALLS) < 1:
        raise ValueError(text)
    return arm, int(calls or CALLS)


def _bugs(given: argparse.Namespace) -> tuple[str, Iterable[Case]]:
    """The set's name, and its bugs in a fixed order of which any first part is a fair sample."""
    if given.data:
        return given.data.stem, read_bugs(given.data)
    if not given.checkouts:
        return "planted", planted_bugs()
    bugs = [RealBug(fix, given.checkouts.resolve()) for fix in real_bugs(given.half)]
    random.Random(0).shuffle(bugs)
    if given.plant:
        return f"{given.half}-{given.plant}", planted_in(
            bugs, given.plant, given.results / "plantings"
        )
    return given.half, bugs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="HumanEvalFix as JSON Lines; default: our ten")
    parser.add_argument("--skip", type=int, default=0, help="leave out the first so many bugs")
    parser.add_argument("--sample", type=int, help="only so many bugs")
    parser.add_argument(
        "--arms",
        nargs="+",
        type=_arm,
        default=[_arm(arm) for arm in ARMS[:3]],
        metavar="ARM[:CALLS]",
        help=f"of {', '.join(ARMS)}; each gets {CALLS} calls a bug unless told",
    )
    parser.add_argument("--checkouts", type=Path, help="take real bugs; see docs/benchmarks.md")
    parser.add_argument("--half", choices=HALVES, default="tuning", help="of the real bugs")
    parser.add_argument("--plant", choices=KINDS, help="plant such a bug after each real fix")
    parser.add_argument("--agent", default="local")
    parser.add_argument(
        "--slots", type=int, default=SLOTS, help="calls that the model takes at once"
    )
    parser.add_argument("--seed", type=int, default=0, help="for the model; the order is fixed")
    parser.add_argument("--results", type=Path, default=RESULTS, help="a folder")
    given = parser.parse_args()
    try:
        name, found = _bugs(given)
        bugs = list(islice(found, given.skip, given.sample and given.skip + given.sample))
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot read the bugs from {given.data or given.checkouts}: {error!r}")
    limits = dict(given.arms)
    if "learning" in limits and "interventions" not in limits:
        parser.error("the learning arm learns from the interventions arm: name both")
    if "gepa" in limits and not given.data:
        parser.error("the gepa arm needs bugs of one file: give --data")
    if not bugs:
        parser.error("there is nothing to run: check --data and --sample")
    try:
        folder = record_model(given.agent, given.results, given.slots)
        seconds = REAL_CHECK_SECONDS if given.checkouts else CHECK_SECONDS
        results = folder / f"{name}-seed{given.seed}.jsonl"
        print(Contest(given.agent, given.seed, results, seconds, given.slots).run(bugs, limits))
    except SelfmendError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
