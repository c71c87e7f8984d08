"""How many broken plans heal under a Supervisor, beside simply running them again.

Results are added to a JSON Lines file as they come, and a second run goes on where the first
stopped. SELFMEND_LOCAL_MODEL names the model.
"""

import argparse
import asyncio
import json
import os
import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import product
from pathlib import Path

from selfmend import Result
from selfmend.api import changes, plans, runs
from selfmend.api.launch import Watcher
from selfmend.core.evidence import wilson

HERE = Path(__file__).parent
ARMS = ("rerun", "rules", "supervised", "remedy")
REWRITES = 3
ATTEMPTS = 4
TRIAL_RUNS = 24
RERUN_SECONDS = 10
"""For each run of a plan that may never end."""
SOURCE = """\
import csv
import json
import time
from pathlib import Path

from selfmend import Agent, Call, Command, Parallel, Phase, Shell, Supervisor, While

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
    name: str
    goal: str
    nodes: Sequence[str]
    remedy: Sequence[str]
    files: Mapping[str, str] = field(default_factory=dict)
    code: str = ""
    settings: str = ""
    held_out: bool = False

    @property
    def is_slow(self) -> bool:
        """It passes as it is, and heals only when a trial has shown a rewrite to be faster."""
        return "time_over" in self.settings

    def write(self, folder: Path, arm: str) -> Path:
        nodes = ",\n        ".join(self.nodes)
        rewrites = 0 if arm in ("rerun", "remedy") else REWRITES
        text = SOURCE.format_map({**vars(self), "nodes": nodes, "rewrites": rewrites})
        if arm == "remedy":
            for old, new in zip(self.remedy[::2], self.remedy[1::2], strict=True):
                text = text.replace(old, new, 1)
        for name, content in {**self.files, "plan.py": text}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content)
        return folder / "plan.py"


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


def broken_plans() -> list[Broken]:
    listed = tomllib.loads((HERE / "projects/plans.toml").read_text())
    return [Broken(name, **fields) for name, fields in listed.items()]


async def measure(broken: Broken, arm: str, agent: str, seed: int, folder: Path) -> Row:
    file = broken.write(folder, arm)
    settings: dict[str, object] = {"max_attempts": ATTEMPTS, "seed": seed, "max_time": 300}
    if arm == "supervised":
        settings["agent"] = agent
    elif broken.settings.startswith("stall"):
        settings["max_time"] = RERUN_SECONDS

    async def start() -> Result:
        return await plans.run(folder, "run", file, {}, settings, Watcher())

    results = [last := await start()]
    for more in range(2, REWRITES + 2) if arm == "rerun" and last.status != "success" else ():
        limits = {"max_time": RERUN_SECONDS * more, "max_attempts": ATTEMPTS * more}
        results = [last := await runs.resume(folder, last.run_id, None, limits, Watcher())]
    while len(results) < TRIAL_RUNS and broken.is_slow and _standing(folder, "applied"):
        results.append(last := await start())
    verified = _standing(folder, "verified")
    proven = bool(verified) or arm == "remedy" or (arm == "rerun" and not broken.is_slow)
    authors = {"rule" if by == "rule" else "model" for by in verified}
    return Row(
        broken.name,
        arm,
        last.status == "success" and proven,
        " and ".join(sorted(authors)),
        last.status,
        sum(one.usage.calls for one in results),
        sum(one.usage.tokens or 0 for one in results),
        round(sum(one.seconds for one in results), 1),
        (folder / "effects.log").read_text().count("started") != len(results),
        f"goal=Command({broken.goal!r})" in file.read_text(),
        [f"{one.status}\n{one.diff}" for one in reversed(changes.listed(folder))],
    )


def _standing(folder: Path, status: str) -> list[str]:
    """The author of each rewrite that has this status."""
    return [one.evidence["by"] for one in changes.listed(folder) if one.status == status]


def report(rows: Sequence[Row]) -> str:
    lines, late = [], {broken.name for broken in broken_plans() if broken.held_out}
    for held_out, arm in product((False, True), ARMS):
        if own := [row for row in rows if (row.plan in late, row.arm) == (held_out, arm)]:
            healed = [row for row in own if row.healed]
            low, high = wilson(len(healed), len(own))
            by_model = sum("model" in row.by for row in healed)
            lines.append(
                f"{arm}{', held out' * held_out}: "
                f"{len(healed)} of {len(own)} (95%: {low:.0%} to {high:.0%}), "
                f"{sum(row.by == 'rule' for row in healed)} by rule and {by_model} by the model; "
                f"{sum(row.repeated_an_effect for row in own)} repeated effects, "
                f"{sum(not row.goal_intact for row in own)} changed goals"
            )
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arm", action="append", choices=ARMS)
    parser.add_argument("--only", action="append", metavar="PLAN")
    parser.add_argument("--agent", default="local")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--results", type=Path, default=HERE / "results/healing.jsonl")
    asked = parser.parse_args()
    asked.results.parent.mkdir(parents=True, exist_ok=True)
    asked.results.touch()
    rows = [Row(**json.loads(line)) for line in asked.results.read_text().splitlines()]
    for broken in broken_plans():
        for arm in asked.arm or ARMS[:3]:
            wanted = broken.name in (asked.only or [broken.name])
            if wanted and not any((row.plan, row.arm) == (broken.name, arm) for row in rows):
                with tempfile.TemporaryDirectory() as top:
                    os.environ["SELFMEND_HOME"] = f"{top}/home"
                    folder = Path(top, "project")
                    row = asyncio.run(measure(broken, arm, asked.agent, asked.seed, folder))
                rows.append(row)
                with asked.results.open("a") as output:
                    print(json.dumps(asdict(row)), file=output)
                ended = f"healed {row.by}" if row.healed else f"not healed ({row.status})"
                print(f"{row.plan}, {arm}: {ended}; {row.calls} calls, {row.seconds} s", flush=True)
    print(report(rows))


if __name__ == "__main__":
    main()
