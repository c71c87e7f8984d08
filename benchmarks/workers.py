"""How well a task list spreads over workers, and whether it survives their deaths.

    python -m benchmarks.workers [--tasks 200] [--slots 2]

It starts real PostgreSQL and Temporal servers and real `selfmend` processes, all on this machine.
The agent is a script that waits, then writes one file; its check is a `grep`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import psutil

from tests.support.servers import Postgres, Temporal

WAIT_SECONDS = 2
AGENT = f"""
task=$(sed -n 's/.*Finish <\\(.*\\)>.*/\\1/p' | head -1)
echo $task >> "$(dirname "$0")/calls"; sleep {WAIT_SECONDS}; echo done >> $task
"""


class Cluster(ExitStack):
    """One run of the task list. With no workers, it is on one machine and SQLite."""

    def __init__(self, servers, tasks, workers, slots):
        super().__init__()
        self.servers, self.names = servers, [f"t{number}" for number in range(tasks)]
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        (self.folder / "project").mkdir()
        (self.folder / "agent.sh").write_text(AGENT)
        (self.folder / "calls").touch()
        self.env = {"PATH": os.environ["PATH"], "SELFMEND_AGENT_STATE": str(self.folder / "calls")}
        if workers:
            self.env["SELFMEND_DB"] = servers[0].new_ledger()
            self.env["SELFMEND_TEMPORAL"] = servers[1].address
            self.env["SELFMEND_TEMPORAL_TASK_QUEUE"] = self.folder.name
        self.workers = [self.start(f"w{n}", "worker", "--slots", slots) for n in range(workers)]
        for worker in self.workers:
            assert "Listening" in worker.stdout.readline()

    def start(self, name, *arguments):
        home = str(self.folder / name)
        process = subprocess.Popen(
            [sys.executable, "-m", "selfmend", *map(str, arguments)],
            cwd=self.folder / "project",
            env={**self.env, "HOME": home, "SELFMEND_HOME": home},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def build(self, limit, on_line=lambda line, applied: None):
        listed = [
            {"id": name, "description": f"Finish <{name}>.", "check": f"grep -qs done {name}"}
            for name in self.names
        ]
        (file := self.folder / "tasks.json").write_text(
            json.dumps({"limit": limit, "tasks": listed})
        )
        owner = self.start("owner", "build", file, "--agent", f"cmd:sh {self.folder}/agent.sh")
        owner.stdout.readline()
        began, before, applied = time.monotonic(), self.cpu(owner), Counter()
        seconds, after, said = 0, before, []
        for line in owner.stdout:
            said.append(line)
            if "] Applied to" in line:
                applied[line.partition("]")[0]] += 1
                seconds, after = time.monotonic() - began, self.cpu(owner)
            on_line(line, applied.total())
        assert owner.wait() == 0, "".join(said[-20:])
        files = [self.folder / "project" / name for name in self.names]
        lines = [file.read_text().count("done") if file.exists() else 0 for file in files]
        return {
            "seconds": round(seconds, 1),
            "lost": lines.count(0),
            "applied_twice": sum(count > 1 for count in [*lines, *applied.values()]),
            "calls": len((self.folder / "calls").read_text().split()),
            "cpu_seconds_a_task": {
                part: round((after[part] - before[part]) / len(files), 2) for part in before
            },
            "load": round(os.getloadavg()[0], 1),
        }

    def cpu(self, owner):
        parts = {"owner": [owner], "workers": self.workers}
        parts |= {type(one).__name__.lower(): [one.process] for one in self.servers}
        return {name: sum(map(cpu_seconds, processes)) for name, processes in parts.items()}


def cpu_seconds(process):
    """With all its descendants, living or ended."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for one in [top := psutil.Process(process.pid), *top.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total += sum(one.cpu_times()[:4])
    return total


def scaling(servers, tasks, workers, slots):
    """The limit is above the slots, so that a slot does not idle while a result is delivered."""
    with Cluster(servers, tasks, workers, slots) as cluster:
        result = cluster.build(slots * workers + 2 if workers else slots)
    ideal = tasks * WAIT_SECONDS / slots / max(1, workers)
    return {"workers": workers, "efficiency": round(ideal / result["seconds"], 2), **result}


def faults(servers, tasks, slots):
    """On two workers. A third joins when one is killed, so that a slot is free for its jobs."""
    killed_at, takeovers = None, []

    def kill_a_worker():
        nonlocal killed_at
        cluster.workers.append(cluster.start("spare", "worker", "--slots", slots))
        cluster.workers[0].kill()
        killed_at = time.monotonic()

    def restart(server):
        with server.stopped():
            time.sleep(3)

    def on_line(line, applied):
        if "Taken over" in line and killed_at:
            takeovers.append(round(time.monotonic() - killed_at, 1))
        victim_is_busy = line.endswith(f":{cluster.workers[0].pid}\n")
        if plan and applied >= (4 - len(plan)) * tasks // 4 and (killed_at or victim_is_busy):
            plan.pop(0)()

    plan = [kill_a_worker, *(partial(restart, server) for server in servers)]
    with Cluster(servers, tasks, 2, slots) as cluster:
        result = cluster.build(2 * slots + 2, on_line)
    del result["cpu_seconds_a_task"]
    return {"faults": 3 - len(plan), "takeover_seconds": takeovers, **result}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tasks", type=int, default=200)
    parser.add_argument("--slots", type=int, default=2)
    parser.add_argument("--workers", type=int, nargs="*", default=[0, 1, 2, 4])
    parser.add_argument("--faults", action=argparse.BooleanOptionalAction, default=True)
    chosen = parser.parse_args()
    with Postgres.running(fsync=True) as postgres, Temporal.running() as temporal:
        servers = (postgres, temporal)
        for workers in chosen.workers:
            print(json.dumps(scaling(servers, chosen.tasks, workers, chosen.slots)), flush=True)
        if chosen.faults:
            print(json.dumps(faults(servers, chosen.tasks, chosen.slots)))


if __name__ == "__main__":
    main()
