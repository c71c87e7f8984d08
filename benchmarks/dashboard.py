"""How fast `selfmend serve` takes outcomes in, and then answers over a large ledger.

The outcomes go in through the API. The runs are copies of one scripted run that uses all of its
12 attempts, spread over the week.
Run it with `python -m benchmarks.dashboard`.
"""

import argparse
import os
import random
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from itertools import islice
from pathlib import Path

import httpx2
import psutil
import sqlalchemy as sa

from benchmarks.outcomes import WEEK, over_a_week
from selfmend import Function, Task, Verdict, refine
from selfmend.api import tuning
from selfmend.api.home import open_home
from selfmend.ledger.tables import metadata, outcomes

BATCH = 1_000
COPIED = ("runs", "calls", "attempts", "journal", "events", "interventions")
STATUSES = {"success": 80, "max_iterations_reached": 17, "paused": 3}
PATHS = (
    "/",
    "/?days=30",
    "/runs",
    "/runs?page=150",
    "/runs?q=number+77&status=success",
    "/runs/last",
    "/runs/last/attempt?node=fix&iteration=2",
    "/techniques",
    "/patterns",
    "/changes",
    "/api/runs",
    "/api/policy?task_type=task_1",
    "/metrics",
)


@contextmanager
def serving(project: Path) -> Iterator[tuple[httpx2.Client, psutil.Process]]:
    command = [sys.executable, "-m", "selfmend", "serve", "--port", "0", "--dir", project]
    token = secrets.token_hex()
    environment = {**os.environ, "SELFMEND_TOKEN": token}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment, text=True) as server:
        try:
            url, headers = (
                server.stdout.readline().split()[-1],
                {"authorization": f"Bearer {token}"},
            )
            with httpx2.Client(base_url=url, headers=headers, timeout=120) as client:
                yield client, psutil.Process(server.pid)
        finally:
            server.terminate()


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def post_outcomes(project: Path, count: int) -> None:
    rows = ({**row, "id": f"{number:09}"} for number, row in enumerate(over_a_week(count)))
    with serving(project) as (client, server):
        waited, cpu = 0.0, -cpu_seconds(server)
        while batch := list(islice(rows, BATCH)):
            answer = client.post("/api/outcomes", json=batch).raise_for_status()
            waited += answer.elapsed.total_seconds()
        cpu += cpu_seconds(server)
        server.kill()  # What it has acknowledged must be on disk.
    with open_home(project) as home:
        ((stored,),) = home.ledger.read(sa.select(sa.func.count()).select_from(outcomes))
    print(
        f"{count:,} outcomes in batches of {BATCH:,}: {count / waited:,.0f} a second, "
        f"{count / cpu:,.0f} a second of the server's CPU; {count - stored} lost after kill -9"
    )


def copy_runs(project: Path, count: int) -> None:
    replies = iter(range(100))

    def check(_reply: str) -> Verdict:
        return Verdict(0.0, "Expected another answer. " * 20)

    with chdir(project):
        task = Task("Find the answer. " * 100, check=Function(check))
        refine(task, lambda _prompt: f"{next(replies)} {'word ' * 200}", seed=0)
    chance, now = random.Random(0), time.time()
    changes = [
        {
            "title": f"Task number {number}",
            "status": chance.choices([*STATUSES], [*STATUSES.values()])[0],
            "started_at": now - WEEK * number / count - 60,
            "cost_usd": chance.random() / 10,
            **dict.fromkeys(("id", "run_id"), secrets.token_hex(5)),
        }
        for number in range(1, count)
    ]
    with open_home(project) as home:
        for table in (metadata.tables[name] for name in COPIED):
            rows = [row._asdict() for row in home.ledger.read(table.select())]
            copies = [
                {k: new.get(k, old) for k, old in row.items()} for new in changes for row in rows
            ]
            home.ledger.transact(
                lambda to, table=table, rows=copies: to.execute(table.insert(), rows)
            )


def time_pages(project: Path, repeats: int) -> None:
    print(f"{f'ms, of {repeats} requests':42}  first  median  slowest  server's CPU")
    with serving(project) as (client, server):

        def fetch(path: str) -> float:
            return 1e3 * client.get(path).raise_for_status().elapsed.total_seconds()

        for path in PATHS:
            first, before = fetch(path), cpu_seconds(server)
            times = [fetch(path) for _ in range(repeats)]
            cpu = 1e3 * (cpu_seconds(server) - before) / repeats
            middle = statistics.median(times)
            print(f"{path:42} {first:6.0f} {middle:7.0f} {max(times):8.0f} {cpu:13.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outcomes", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--keep", type=Path, help="a folder for the ledger, which is filled once")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        os.environ["SELFMEND_HOME"] = str(folder / "state")
        if not (project := folder / "project").exists():
            project.mkdir(parents=True)
            post_outcomes(project, arguments.outcomes)
            copy_runs(project, arguments.runs)
            tuning.improve(project)
        time_pages(project, arguments.repeats)


if __name__ == "__main__":
    main()
