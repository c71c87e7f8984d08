"""How many HumanEvalFix bugs `fix` repairs: in one attempt, by resampling, and by refinement.

Each bug becomes a small project with pytest tests. Results are added to a JSON Lines file as they
come, and a second run goes on where the first stopped. SELFMEND_LOCAL_MODEL names the model.
"""

import argparse
import ast
import json
import math
import os
import random
import re
import shlex
import sys
import tempfile
import time
import zlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from selfmend import Command, Result, SelfmendError, Task, refine
from selfmend.api import runs
from selfmend.backends.specs import open_backend
from selfmend.core.events import AttemptFinished, Event

CALLS = 5
SAMPLE_SEED = 0
CHECK = f"{shlex.quote(sys.executable)} -m pytest -q"
CHECK_SECONDS = 20
ONE, RESAMPLING, REFINEMENT = ARMS = ("one attempt", "resampling", "refinement")
FINISHED = {"success", "max_iterations_reached", "plateau_detected"}


@dataclass(frozen=True)
class Bug:
    id: str
    program: str
    test: str
    entry_point: str


@dataclass(frozen=True)
class Outcome:
    bug: str
    arm: str
    solved: bool
    calls: int
    tokens: int | None
    seconds: float
    attempts: list[str]
    """The kind of each: checked, repeat or unusable."""


def read_bugs(file: Path) -> list[Bug]:
    lines = file.read_text(encoding="utf-8-sig").split("\n")
    return [
        Bug(row["task_id"], row["prompt"] + row["buggy_solution"], row["test"], row["entry_point"])
        for row in map(json.loads, filter(str.strip, lines))
    ]


def write_project(bug: Bug, folder: Path) -> None:
    folder.mkdir(parents=True)
    (folder / "solution.py").write_text(bug.program.lstrip("\n"), encoding="utf-8")
    (folder / "test_solution.py").write_text(as_pytest(bug), encoding="utf-8")


def as_pytest(bug: Bug) -> str:
    """The data's `check` function as one test for each assert, or as one if they share state."""
    module = ast.parse(bug.test).body
    check = next(n for n in module if isinstance(n, ast.FunctionDef) and n.name == "check")
    parameter = check.args.args[0].arg
    for node in ast.walk(check):
        if isinstance(node, ast.Name) and node.id == parameter:
            node.id = bug.entry_point
    steps = [step for step in check.body if not _does_nothing(step)]
    independent = all(isinstance(step, ast.Assert) for step in steps)
    if "random" in bug.test:
        steps = [*ast.parse("import random\nrandom.seed(0)").body, *steps]
        independent = False
    used = {node.id for node in ast.walk(check) if isinstance(node, ast.Name)}
    names = sorted(used & _top_level_names(bug.program))
    parts = [f"from solution import {', '.join(names)}"]
    parts += [ast.unparse(n) for n in module if n is not check and not isinstance(n, ast.Expr)]
    for number, body in enumerate([[step] for step in steps] if independent else [steps], 1):
        test = ast.parse(f"def test_{number}(): pass").body[0]
        test.body = body
        parts.append(ast.unparse(test))
    return "\n\n\n".join(parts) + "\n"


def _does_nothing(step: ast.stmt) -> bool:
    if isinstance(step, ast.Assert):
        return isinstance(step.test, ast.Constant) and bool(step.test.value)
    return isinstance(step, ast.Expr) and isinstance(step.value, ast.Constant | ast.Name)


def _top_level_names(program: str) -> set[str]:
    names = set()
    for node in ast.parse(program).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            names |= {alias.asname or alias.name for alias in node.names}
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Assign):
            names |= {target.id for target in node.targets if isinstance(target, ast.Name)}
    return names


def repair(bug: Bug, arm: str, agent: str, seed: int) -> tuple[Outcome, Outcome]:
    """One real run: how it stood after its first attempt, and how it ended."""
    first: list[Outcome] = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")
        write_project(bug, folder)
        os.environ["SELFMEND_HOME"] = str(Path(scratch, "state"))
        started = time.monotonic()

        def outcome(name: str, result: Result) -> Outcome:
            solved = any(attempt.passed for attempt in result.history)
            kinds = [attempt.kind for attempt in result.history]
            seconds = round(time.monotonic() - started, 1)
            return Outcome(
                bug.id, name, solved, result.usage.calls, result.usage.tokens, seconds, kinds
            )

        def watch(event: Event) -> None:
            if isinstance(event, AttemptFinished) and not first:
                first.append(outcome(ONE, runs.show(folder, "last")))

        result = refine(
            Task("", check=Command(CHECK), dir=folder),
            agent=agent,
            max_attempts=CALLS,
            plateau=CALLS,
            history=0 if arm == RESAMPLING else CALLS,
            seed=zlib.crc32(f"{seed} {bug.id}".encode()) >> 1,
            check_timeout=CHECK_SECONDS,
            on_event=watch,
        )
    if result.status not in FINISHED or not first:
        raise SelfmendError(f"{bug.id} ended as {result.status}. {result.recommendation}")
    return first[0], outcome(arm, result)


def measure(bug: Bug, agent: str, seed: int) -> list[Outcome]:
    """Both loops start with the same request, so a first attempt that passes settles all three."""
    first, resampled = repair(bug, RESAMPLING, agent, seed)
    if first.solved:
        return [replace(resampled, arm=arm) for arm in ARMS]
    return [first, resampled, repair(bug, REFINEMENT, agent, seed)[1]]


def wilson(solved: int, total: int, z: float = 1.96) -> tuple[float, float]:
    """The 95% interval of a proportion."""
    centre = (solved + z * z / 2) / (total + z * z)
    reach = z * math.sqrt(solved * (total - solved) / total + z * z / 4) / (total + z * z)
    return max(0.0, centre - reach), min(1.0, centre + reach)


def report(outcomes: list[Outcome]) -> str:
    rows = ["| Arm | Solved | 95% interval | Calls | Repeats | Unusable | Tokens | Time |"]
    rows.append("|---" * 8 + "|")
    for arm in ARMS:
        own = [outcome for outcome in outcomes if outcome.arm == arm]
        solved = sum(outcome.solved for outcome in own)
        low, high = wilson(solved, len(own))
        kinds = [kind for outcome in own for kind in outcome.attempts]
        tokens = [outcome.tokens for outcome in own]
        cells = [
            arm,
            f"{solved} of {len(own)} ({solved / len(own):.0%})",
            f"{low:.0%} to {high:.0%}",
            sum(outcome.calls for outcome in own),
            kinds.count("repeat"),
            kinds.count("unusable"),
            "unknown" if None in tokens else f"{sum(tokens):,}",
            f"{sum(outcome.seconds for outcome in own):,.0f} s",
        ]
        rows.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join(rows)


def load(file: Path) -> dict[str, list[Outcome]]:
    """The bugs that are done. A line that a kill cut short is measured again."""
    done = {}
    for line in file.read_text(encoding="utf-8").split("\n") if file.exists() else []:
        try:
            outcomes = [Outcome(**fields) for fields in json.loads(line)]
        except ValueError:
            continue
        done[outcomes[0].bug] = outcomes
    return done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="HumanEvalFix, as JSON Lines")
    parser.add_argument("--sample", type=int, default=30, help="how many bugs (default 30)")
    parser.add_argument("--agent", default="local")
    parser.add_argument("--seed", type=int, default=0, help="for the model; the sample is fixed")
    parser.add_argument("--results", type=Path, help="default: a file in benchmarks/results/")
    arguments = parser.parse_args()
    try:
        bugs = read_bugs(arguments.data)
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot read HumanEvalFix tasks from {arguments.data}: {error!r}")
    if not bugs or arguments.sample < 1:
        parser.error("there is nothing to run: check --data and --sample")
    random.Random(SAMPLE_SEED).shuffle(bugs)
    try:
        run(bugs[: arguments.sample], arguments.agent, arguments.seed, arguments.results)
    except SelfmendError as error:
        sys.exit(str(error))


def run(bugs: list[Bug], agent: str, seed: int, results: Path | None) -> None:
    model = re.sub(r"[^\w.]+", "-", open_backend(agent).name.rpartition("/")[2])[:80]
    file = results or Path(__file__).with_name("results") / f"repair-{model}-seed{seed}.jsonl"
    file.parent.mkdir(parents=True, exist_ok=True)
    done = load(file)
    for number, bug in enumerate(bugs, 1):
        if bug.id not in done:
            done[bug.id] = measure(bug, agent, seed)
            with file.open("a", encoding="utf-8") as output:
                output.write("\n" + json.dumps([asdict(outcome) for outcome in done[bug.id]]))
        solvers = ", ".join(outcome.arm for outcome in done[bug.id] if outcome.solved)
        print(f"{number}/{len(bugs)} {bug.id}: {solvers or 'unsolved'}", file=sys.stderr)
    print(report([outcome for bug in bugs for outcome in done[bug.id]]))
    print(f"Results: {file}", file=sys.stderr)


if __name__ == "__main__":
    main()
