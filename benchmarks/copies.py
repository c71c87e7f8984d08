"""Times snapshots, resets and commands in a project of 20,000 files."""

import asyncio
import inspect
import statistics
import tempfile
import time
from pathlib import Path

from selfmend.workspace import process
from selfmend.workspace.copies import lease
from selfmend.workspace.project import Project
from selfmend.workspace.sandbox import Isolation, Sandbox


async def report(name, work, times=9):
    seconds = []
    for turn in range(times):
        started = time.perf_counter()
        if inspect.isawaitable(result := work(turn)):
            await result
        seconds.append(time.perf_counter() - started)
    print(f"{statistics.median(seconds):6.3f} s  {name}")


async def main(folder):
    for n in range(20_000):
        file = folder / f"project/d{n % 400}/f{n}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"x = {n}\n" * 100)
    project = Project(folder / "project", folder / "home")
    await report("first snapshot", lambda _: project.snapshot(), times=1)
    await report("snapshot, nothing changed", lambda _: project.snapshot())
    base = project.snapshot()
    edited = [project.store.write(base, {"d0/f0.py": b"%d" % turn}) for turn in range(9)]
    async with lease(project, Sandbox.choose(Isolation())) as copy:
        await report("first reset", lambda _: copy.reset(base), times=1)
        await report("reset to the same snapshot", lambda _: copy.reset(base))
        await report("reset to another snapshot", lambda turn: copy.reset(edited[turn]))
        await report("a command", lambda _: process.run("true", cwd=folder, env={}))
        await report("a command in the sandbox", lambda _: copy.run("true", timeout=60))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary)))
