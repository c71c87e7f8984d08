"""How many broken plans heal under a Supervisor, beside simply running them again.

Results are added to a JSON Lines file as they come, and a second run goes on where the first
stopped. SELFMEND_LOCAL_MODEL names the model.
"""

import argparse
import asyncio
import json
import os
import re
import sys
import tempfile
import time
import tomllib
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from multiprocessing import get_context
from pathlib import Path

import selfmend
from benchmarks.recording import record_replies
from benchmarks.shared_model import serve_model, use_model
from benchmarks.tables import share, table
from selfmend import Result
from selfmend.api import changes, plans, runs

HERE = Path(__file__).parent
SETS = ("basic", "tuning", "held-out")
ARMS = {
    "rerun": "Running again",
    "rules": "Rules alone",
    "model": "Rules and the model",
    "release": "The first release, with the model",
    "remedy": "The reference fix",
}
WITH_MODEL = {"model", "release"}
REWRITES = 3
ATTEMPTS = 4
SLOTS = 4
"""Plans that run at once. The local model answers their requests in one batch."""
SECONDS = 3600
ENDLESS_SECONDS = {"model": 300, "release": 300}
"""For each run of a plan that may never end. An arm that waits for no model gets 10."""
SOURCE = """\
from pathlib import Path

from selfmend import Agent, Approve, Call, Command, Phase, Shell, Supervisor, While

{code}

def plan(ctx):
    return Supervisor(
        Shell("announce", "echo started >> effects.log"),
        {nodes},
        goal=Command({goal!r}),
        max_rewrites={rewrites},
        require_approval=False,
        cooldown=0,
        {settings}
    )
"""


@dataclass(frozen=True)
class Broken:
    """A plan with a fault. Its `nodes` follow an effect that must happen only once.

    `remedy` lists texts of the plan, each followed by what the reference fix puts in its place.
    """

    name: str
    goal: str
    nodes: Sequence[str]
    remedy: Sequence[str]
    files: Mapping[str, str] = field(default_factory=dict)
    code: str = ""
    settings: str = ""

    def write(self, folder: Path, rewrites: int) -> Path:
        nodes = ",\n        ".join(self.nodes)
        text = SOURCE.format_map({**vars(self), "nodes": nodes, "rewrites": rewrites})
        for name, content in {**self.files, "plan.py": text}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content, encoding="utf-8")
        return folder / "plan.py"

    def mend(self, file: Path) -> None:
        for old, new in zip(self.remedy[::2], self.remedy[1::2], strict=True):
            file.write_text(file.read_text().replace(old, new, 1))


@dataclass(frozen=True)
class Row:
    plan: str
    arm: str
    healed: bool
    by: str
    status: str
    calls: int
    tokens: int
    seconds: float
    repeated_an_effect: bool
    goal_intact: bool
    diffs: Sequence[str]


def broken_plans(name: str) -> list[Broken]:
    listed = tomllib.loads((HERE / f"projects/plans/{name}.toml").read_text(encoding="utf-8"))
    return [Broken(name, **fields) for name, fields in listed.items()]


async def measure(broken: Broken, arm: str, agent: str, seed: int, folder: Path) -> Row:
    is_supervised = arm not in ("rerun", "remedy")
    file = broken.write(folder, REWRITES if is_supervised else 0)
    seconds = ENDLESS_SECONDS.get(arm, 10) if "stall" in broken.settings else SECONDS
    settings = {"max_attempts": ATTEMPTS, "seed": seed, "max_time": seconds}
    if arm in WITH_MODEL:
        settings["agent"] = agent
    began = time.monotonic()
    last = await _approved(folder, await plans.run(folder, "run", file, {}, settings, _watcher()))
    if not is_supervised and last.status == "success":
        raise ValueError(f"{broken.name} is not broken")
    if arm == "remedy":
        broken.mend(file)
    for tries in range(2, 2 + {"rerun": REWRITES, "remedy": 1}.get(arm, 0)):
        if last.status != "success":
            limits = {"max_time": seconds * tries, "max_attempts": ATTEMPTS * tries}
            last = await runs.resume(folder, last.run_id, None, limits, _watcher())
            last = await _approved(folder, last)
    made = list(reversed(changes.listed(folder)))
    kept = [one.evidence["by"] for one in made if one.status == "verified"]
    return Row(
        broken.name,
        arm,
        last.status == "success",
        " and ".join(sorted({"rule" if by == "rule" else "model" for by in kept})),
        last.status,
        last.usage.calls,
        last.usage.tokens or 0,
        round(time.monotonic() - began, 1),
        (folder / "effects.log").read_text().count("started") != 1,
        f"goal=Command({broken.goal!r})" in file.read_text(),
        [f"{one.status}\n{one.diff}" for one in made],
    )


async def _approved(folder: Path, result: Result) -> Result:
    """Say yes at each of the plan's own `Approve` nodes. No other question gets an answer."""
    gates = {node.path for node in result.nodes if node.kind == "Approve"}
    for question in result.questions:
        if question.node in gates:
            result = await runs.answer(folder, result.run_id, question.node, "yes", {}, _watcher())
            return await _approved(folder, result)
    return result


def _watcher():
    return runs.Watcher()  # The one module that has it in both the first release and this one.


def _measure_apart(broken: Broken, arm: str, agent: str, seed: int, model: str | None) -> Row:
    """Runs in a worker process, since a plan changes the working directory."""
    if model:
        use_model(model)
    with tempfile.TemporaryDirectory() as top:
        os.environ.update(SELFMEND_HOME=f"{top}/home", SELFMEND_DB="")
        return asyncio.run(measure(broken, arm, agent, seed, Path(top, "project")))


def report(rows: Mapping[tuple[str, str], Row], sets: Sequence[str]) -> str:
    lines = []
    for name in sets:
        listed = broken_plans(name)
        for arm, title in ARMS.items():
            if own := [rows[one.name, arm] for one in listed if (one.name, arm) in rows]:
                healed = [row for row in own if row.healed]
                counts = (
                    sum("model" in row.by for row in healed),
                    sum(row.calls for row in own),
                    sum(row.repeated_an_effect for row in own),
                    sum(not row.goal_intact for row in own),
                )
                lines.append((name, title, share(len(healed), len(own)), *counts))
    counted = ("By the model", "Calls", "Repeated effects", "Changed goals")
    return table(("Plans", "Arm", "Healed", *counted), lines)


def _load(results: Path) -> dict[tuple[str, str], Row]:
    """What is done. A line that a kill cut short is measured again."""
    rows = []
    for line in results.read_text().splitlines() if results.exists() else []:
        with suppress(ValueError):
            rows.append(Row(**json.loads(line)))
    return {(row.plan, row.arm): row for row in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument(
        "--arms",
        nargs="+",
        choices=ARMS,
        default=list(ARMS)[:3],
        help="`release` runs alone, with the first release's src folder in PYTHONPATH",
    )
    parser.add_argument("--only", nargs="+", metavar="PLAN")
    parser.add_argument("--agent", default="local")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--slots", type=int, default=SLOTS, help="plans that run at once")
    parser.add_argument("--results", type=Path, default=HERE / "results", help="a folder")
    given = parser.parse_args()
    is_this_version = Path(selfmend.__file__).is_relative_to(HERE.parent / "src")
    if any((arm == "release") == is_this_version for arm in given.arms):
        parser.error("only the release arm runs with another checkout's src in PYTHONPATH")

    file = Path(os.getenv("SELFMEND_LOCAL_MODEL", ""))
    is_local = given.agent == "local" and file.is_file()
    if given.agent == "local" and not is_local and WITH_MODEL.intersection(given.arms):
        parser.error("set SELFMEND_LOCAL_MODEL to a GGUF file, or give --agent")
    folder = given.results / re.sub(r"[^\w.]+", "-", file.name if is_local else given.agent)[:80]
    record_replies(folder / "replies")
    results = folder / f"healing-seed{given.seed}.jsonl"
    done = _load(results)
    left = [
        (broken, arm)
        for arm in given.arms
        for name in given.sets
        for broken in broken_plans(name)
        if (broken.name, arm) not in done and broken.name in (given.only or [broken.name])
    ]
    needs_model = is_local and any(arm in WITH_MODEL for _, arm in left)
    model = serve_model(file, given.slots) if needs_model else None
    with ProcessPoolExecutor(given.slots, get_context("spawn")) as pool:
        work = {
            pool.submit(_measure_apart, *one, given.agent, given.seed, model): one for one in left
        }
        for future in as_completed(work):
            broken, arm = work[future]
            if error := future.exception():
                print(f"{broken.name}, {arm}: not measured: {error!r}", file=sys.stderr)
                continue
            row = future.result()
            with results.open("a") as output:
                output.write("\n" + json.dumps(asdict(row)))
            ended = f"healed {row.by}".strip() if row.healed else f"not healed ({row.status})"
            print(f"{row.plan}, {arm}: {ended}; {row.calls} calls", file=sys.stderr)
    print(report(_load(results), given.sets))
    if any(future.exception() for future in work):
        sys.exit("Some plans were not measured, for the reasons above.")


if __name__ == "__main__":
    main()
