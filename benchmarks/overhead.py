"""Measures selfmend's own time and memory: python -m benchmarks.overhead [PART]...

The agents and checks here do next to nothing, so all of an attempt's time counts as selfmend's.
"""

import argparse
import asyncio
import inspect
import itertools
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import psutil

from selfmend import Command, Task, refine
from selfmend.core.events import AttemptFinished
from selfmend.workspace import process
from selfmend.workspace.copies import lease
from selfmend.workspace.project import Project
from selfmend.workspace.sandbox import Isolation, choose_sandbox
from selfmend.workspace.state import home_folder

FILES_IN_A_FOLDER = 10
TASK = "Make total_price() round its result."
CART = "def total_price(items):\n    return sum(items) + {}\n"
TEST = "from cart import total_price\n{}\n\ndef test_total():\n    assert total_price([1]) == 1\n"
FAILURE = """Traceback (most recent call last):
  File "test_cart.py", line 5, in test_total
  File "cart.py", line 2, in total_price
AssertionError: 2 != 1
"""
CHECK = "cat failure.txt; exit 1"
EDITS = f"n=$(od -An -N4 -tu4 /dev/urandom | tr -d ' '); printf '{CART.format('%s')}' $n > cart.py"
ADDS = f"{EDITS}; rm -f helper_*.py; echo 'x = 1' > helper_$n.py"
PRINTS = "yes $(printf %0{width}d 0) | head -c {size}{join}; exit 1"


class Reading(NamedTuple):
    seconds: float
    cpu_seconds: float
    """With those of the children that have ended."""
    megabytes: float

    @classmethod
    def now(cls):
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        cpu = sum(usage.ru_utime + usage.ru_stime for usage in usages)
        return cls(time.perf_counter(), cpu, psutil.Process().memory_info().rss / 2**20)


def module_path(number):
    folder = number // FILES_IN_A_FOLDER
    return f"app/area{folder // 40}/part{folder}/module{number}.py"


def make_project(root, files):
    """A repository of modules of about 1 kB. Each imports three more, and so does the test."""

    def imports(number):
        others = ((3 * number + step) % files for step in (1, 2, 3))
        return [f"from {module_path(n)[:-3].replace('/', '.')} import step{n}_0" for n in others]

    if (root / ".git").exists():
        return root
    for number in range(files):
        body = "def step{}_{}(rows):\n    return [row * 2 for row in rows if row is not None]\n"
        functions = [body.format(number, index) for index in range(12)]
        (file := root / module_path(number)).parent.mkdir(parents=True, exist_ok=True)
        file.write_text("\n".join([*imports(number), *functions]))
    (root / "cart.py").write_text(CART.format(1))
    (root / "test_cart.py").write_text(TEST.format("; ".join(imports(0))))
    (root / "failure.txt").write_text(FAILURE)
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    return root


def replying():
    numbers = itertools.count(2)
    return lambda _: f"cart.py\n```python\n{CART.format(next(numbers))}```"


def play(root, agent, attempts, check=CHECK):
    """A reading after each attempt. Every one is new, is checked, and fails."""
    readings = []

    def note(event):
        if isinstance(event, AttemptFinished):
            if not readings:
                os.sync()  # Or the disk would still be busy with the set-up.
            readings.append(Reading.now())

    patience = dict.fromkeys(("max_attempts", "plateau", "intervene_after"), attempts)
    result = refine(Task(TASK, Command(check), dir=root), agent, on_event=note, **patience)
    kinds = [attempt.kind for attempt in result.history]
    assert kinds == ["checked"] * attempts, (result.recommendation, kinds)
    return readings


def pace(readings):
    pairs = list(itertools.pairwise(readings))
    wall = sorted(1000 * (new.seconds - old.seconds) for old, new in pairs)
    cpu = statistics.median(1000 * (new.cpu_seconds - old.cpu_seconds) for old, new in pairs)
    high = wall[len(wall) * 9 // 10]
    return f"{statistics.median(wall):4.0f} ms (90th percentile {high:.0f}, CPU {cpu:.0f})"


def attempts(folder, sizes):
    root = make_project(folder / f"project-{sizes.files}", sizes.files)
    print(f"An attempt in a project of {sizes.files:,} files, median of {sizes.attempts}:")
    agents = {
        "a command that edits a file": f"cmd:{EDITS}",
        "a command that also adds a file": f"cmd:{ADDS}",
        "a model that replies with text": replying(),
    }
    for name, agent in agents.items():
        print(f"  {pace(play(root, agent, sizes.attempts + 1))}  {name}")


def dependencies(folder, sizes):
    """Whole runs of the command, each with no state from before, in turns."""
    roots = {count: make_project(folder / f"with-{count}", 20) for count in (0, sizes.dependencies)}
    for count, root in roots.items():
        for number in range(count):
            file = root / f"node_modules/package{number // 20}/file{number}.js"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("module.exports = 1;\n" * 100)
    os.sync()
    print(f"A run of one attempt without and with {sizes.dependencies:,} files of dependencies:")
    for experts in (1, 4):
        readings = {count: [] for count in roots}
        for _, count in itertools.product(range(5), roots):
            readings[count].append(whole_run(roots[count], experts))
        (bare, small), (loaded, large) = (
            map(statistics.median, zip(*taken, strict=True)) for taken in readings.values()
        )
        times = f"{bare:.1f} s and {loaded:.1f} s, {loaded / bare:.2f} times"
        print(f"  --experts {experts}: {times}; {large - small:.1f} MB more state")


def whole_run(root, experts):
    """Its seconds, and the megabytes of state that it leaves."""
    check = "test ! -d node_modules || test -s node_modules/package0/file0.js && grep -q 0 cart.py"
    command = [sys.executable, "-m", "selfmend", "fix", "--check", check, "--no-apply"]
    command += ["--agent", "cmd:echo 'x = 0' >> cart.py", "--max-attempts", "1"]
    with tempfile.TemporaryDirectory(dir=root.parent) as home:
        env, started = {**os.environ, "SELFMEND_HOME": home}, time.perf_counter()
        command += ["--experts", str(experts)]
        subprocess.run(command, cwd=root, env=env, check=True, capture_output=True)
        seconds = time.perf_counter() - started
        return seconds, sum(path.lstat().st_blocks for path in Path(home).rglob("*")) * 512 / 1e6


def copies(folder, sizes):
    async def report(name, work, times=9):
        seconds = []
        for turn in range(times):
            started = time.perf_counter()
            if inspect.isawaitable(result := work(turn)):
                await result
            seconds.append(time.perf_counter() - started)
        print(f"  {statistics.median(seconds):6.3f} s  {name}")

    async def steps(project):
        await report("first snapshot", lambda _: project.snapshot(), times=1)
        await report("snapshot, nothing changed", lambda _: project.snapshot(), times=3)
        base = project.snapshot()
        edited = [project.store.write(base, {"cart.py": b"%d" % turn}) for turn in range(9)]
        async with lease(project, choose_sandbox(Isolation())) as copy:
            await report("first reset", lambda _: copy.reset(base), times=1)
            await report("reset to the same snapshot", lambda _: copy.reset(base))
            await report("reset to another snapshot", lambda turn: copy.reset(edited[turn]))
            with process.reusing_guardians():
                await report("a command", lambda _: process.run("true", cwd=folder, env={}))
                await report("a command in the sandbox", lambda _: copy.run("true", timeout=60))

    print(f"Steps in a project of {sizes.files:,} files:")
    root = make_project(folder / f"project-{sizes.files}", sizes.files)
    asyncio.run(steps(Project(root, home_folder())))


def start(_folder, _sizes):
    commands = {
        "selfmend --help": [Path(sys.executable).with_name("selfmend"), "--help"],
        "import typer, rich": [sys.executable, "-c", "import typer, rich"],
    }
    readings = {name: [] for name in commands}
    for _, (name, command) in itertools.product(range(9), commands.items()):
        before = Reading.now()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        readings[name].append([new - old for old, new in zip(before, Reading.now(), strict=True)])
    print("Starting, median of 9:")
    for name, taken in readings.items():
        wall, cpu, _ = map(statistics.median, zip(*taken, strict=True))
        print(f"  {1000 * wall:4.0f} ms (CPU {1000 * cpu:.0f})  {name}")


def endurance(folder, sizes):
    readings = play(make_project(folder / "small", 20), replying(), sizes.long_run)
    print(f"A run of {sizes.long_run:,} attempts:")
    step = max(2, sizes.long_run // 5)
    for first in range(0, sizes.long_run - 1, step):
        part = readings[first : first + step]
        peak = max(reading.megabytes for reading in part)
        print(f"  {pace(part)}  {peak:5.1f} MB  up to attempt {first + len(part):,}")


def output(folder, sizes):
    root = make_project(folder / "small", 20)
    print("Peak memory with a check that prints:")
    for shape, join in (("in lines of 1,000 characters", ""), ("in one line", " | tr -d '\\n'")):
        for size in (sizes.megabytes * 10**5, sizes.megabytes * 10**6):
            # The baseline is spared the flood, which would only double the wait.
            flood = PRINTS.format(width=1000, size=size, join=join)
            check = f"grep -q '+ 1$' cart.py && exit 1; {flood}"
            print(f"  {apart(peak_with, root, check):5.0f} MB  {size // 10**6:,} MB {shape}")


def peak_with(root, check):
    play(root, replying(), 1, check)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def apart(work, *arguments):
    """In a process of its own, so that no part's memory counts as another's."""
    sys.stdout.flush()
    with ProcessPoolExecutor(1, mp_context=get_context("fork")) as pool:
        return pool.submit(work, *arguments).result()


PARTS = {part.__name__: part for part in (copies, attempts, dependencies, start, endurance, output)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"Of {', '.join(PARTS)}.")
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--dependencies", type=int, default=40_000, help="Files.")
    parser.add_argument("--attempts", type=int, default=30)
    parser.add_argument("--long-run", type=int, default=1_000, help="Attempts, for endurance.")
    parser.add_argument("--megabytes", type=int, default=1_000, help="What the check prints.")
    parser.add_argument("--keep", type=Path, help="A folder in which to keep projects and copies.")
    sizes = parser.parse_args()
    if unknown := set(sizes.parts) - PARTS.keys():
        parser.error(f"there is no part {unknown.pop()}")
    with tempfile.TemporaryDirectory() as temporary:
        folder = (sizes.keep or Path(temporary)).resolve()
        os.environ["SELFMEND_HOME"] = str(folder / "home")
        for name in sizes.parts or PARTS:
            apart(PARTS[name], folder, sizes)


if __name__ == "__main__":
    main()
