"""The time that a durable step takes, beside LangGraph with its SQLite saver.

Each step adds 1 to a counter and is on disk before the next starts: SQLite in WAL mode with
synchronous=FULL throughout. LangGraph runs one node in a loop, its cheapest form. selfmend runs
as many separate nodes, and its time includes loading, rendering and reporting the plan.
Every measurement has a process of its own, and the rounds take turns.
"""

import argparse
import asyncio
import gc
import os
import resource
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple, TypedDict

Counting = Callable[[], int]
PLAN = """
from selfmend import Call

def add(ctx):
    ctx.state["n"] = ctx.state.get("n", 0) + 1
    return ctx.state["n"]

def plan(ctx):
    return [Call(f"step{n}", add) for n in range(int(ctx.inputs["steps"]))]
"""


class Sample(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def selfmend(folder: Path, steps: int, plan: str = PLAN) -> Counting:
    from selfmend.api import plans
    from selfmend.api.home import open_home
    from selfmend.api.launch import Watcher

    os.environ["SELFMEND_HOME"] = str(folder / "home")
    os.environ.pop("SELFMEND_DB", None)
    (project := folder / "project").mkdir()
    (file := project / "plan.py").write_text(plan)
    with open_home(project):
        pass
    work = plans.run(project, "run", file, {"steps": str(steps)}, {}, Watcher())
    return lambda: asyncio.run(work).nodes[-1].output


def selfmend_async(folder: Path, steps: int) -> Counting:
    """A coroutine is not handed to a thread, so this shows what the handing costs."""
    return selfmend(folder, steps, PLAN.replace("def add", "async def add"))


def langgraph(folder: Path, steps: int) -> Counting:
    os.environ["LANGSMITH_TRACING_V2"] = "false"
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, START, StateGraph

    class State(TypedDict):
        n: int

    graph = StateGraph(State)
    graph.add_node("add", lambda state: {"n": state["n"] + 1})
    graph.add_edge(START, "add")
    graph.add_conditional_edges("add", lambda state: "add" if state["n"] < steps else END)
    saver = SqliteSaver(_database(folder))
    saver.setup()
    app = graph.compile(checkpointer=saver)
    config = {"configurable": {"thread_id": "1"}, "recursion_limit": steps + 1}
    return lambda: app.invoke({"n": 0}, config, durability="sync")["n"]


def bare_commit(folder: Path, steps: int) -> Counting:
    database = _database(folder)
    database.execute("CREATE TABLE steps (n)")

    def count() -> int:
        for n in range(steps):
            with database:
                database.execute("INSERT INTO steps VALUES (?)", (n,))
        return database.execute("SELECT count(*) FROM steps").fetchone()[0]

    return count


def _database(folder: Path) -> sqlite3.Connection:
    database = sqlite3.connect(folder / "steps.db", check_same_thread=False)
    database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
    return database


def measure(prepare: Callable[[Path, int], Counting], steps: int) -> Sample:
    with tempfile.TemporaryDirectory() as folder:
        count = prepare(Path(folder), steps)
        gc.collect()  # Or else the full collection that imports have made due falls to chance.
        wall, cpu = time.perf_counter(), time.process_time()
        counted = count()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    if counted != steps:
        raise RuntimeError(f"{prepare.__name__} counted to {counted}, not {steps}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Sample(wall, cpu, peak / (1e6 if sys.platform == "darwin" else 1e3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    steps = arguments.steps
    if min(steps, arguments.rounds) < 1:
        parser.error("--steps and --rounds must be at least 1")
    cases = [(bare_commit, steps), (langgraph, steps), (selfmend, steps), (selfmend, 10 * steps)]
    cases.append((selfmend_async, steps))
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rounds = [
            [pool.submit(measure, *case).result() for case in cases]
            for _ in range(arguments.rounds)
        ]

    print(f"Median (least to most) of {arguments.rounds} rounds")
    for (prepare, count), samples in zip(cases, zip(*rounds, strict=True), strict=True):
        wall = _spread([1e3 * one.seconds / count for one in samples])
        cpu = _spread([1e3 * one.cpu_seconds / count for one in samples])
        peak = max(one.megabytes for one in samples)
        print(f"{prepare.__name__:15}{count:7,} steps  {wall} ms each, CPU {cpu}, {peak:.0f} MB")
    ratios = {
        "selfmend / langgraph": (2, 1),
        "with an async function": (4, 1),
        "ten times the steps": (3, 2),
    }
    for title, (over, under) in ratios.items():
        wall = _spread([one[over].seconds / one[under].seconds for one in rounds])
        cpu = _spread([one[over].cpu_seconds / one[under].cpu_seconds for one in rounds])
        print(f"{title}: {wall}, CPU {cpu}")


def _spread(values: list[float]) -> str:
    return f"{median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


if __name__ == "__main__":
    main()
