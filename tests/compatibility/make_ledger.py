"""Keeps a small ledger of the present format, for every later version to open.

Run `python -m tests.compatibility.make_ledger` once for each new format. All of it is the product's
own work, with a shell script as the agent, except where `_share` says otherwise.
"""

import asyncio
import json
import os
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from unittest import mock

from selfmend import RSILoop
from selfmend.api import tasks
from selfmend.api.home import open_home
from selfmend.api.launch import Watcher
from selfmend.ledger.tables import REVISION, writers
from selfmend.workers.worker import Worker
from tests.compatibility import kept
from tests.support.files import write_files
from tests.support.tuning import fails, needs_retries, work
from tests.support.verbs import answer

AGENT = """\
prompt=$(cat)
case "$SELFMEND_ROLE $prompt" in
  rewrite*) plan=$(grep -l 'exit 7' *.py); sed 's/exit 7/touch made/' $plan > new; mv new $plan ;;
  solve*'<stuck>'*) echo >> "$HOME/turns"; wc -l < "$HOME/turns" | tr -d ' ' > number ;;
  solve*'<held>'*) echo done > held ;;
  solve*'<first>'*) echo done > first ;;
  solve*'<second>'*) echo done > second ;;
  solve*'<away>'*) [ -z "$HANG" ] || { touch "$HANG"; sleep 60; }; echo done > away ;;
esac
"""
TASKS = """\
tasks:
  - {id: first, description: Do <first>., check: grep -qs done first}
  - {id: second, description: Do <second>., check: grep -qs done second, needs: first}
"""
PAUSED = """\
from selfmend import Approve, Call, Human, Phase, Shell, While


def count(ctx):
    ctx.state["count"] = ctx.memories["count"] = ctx.state.get("count", 0) + 1
    ctx.artifacts["note"] = "Caf\\u00e9"


def receipt(ctx):
    return [ctx.inputs["tag"], ctx.output("ask"), ctx.state["count"], ctx.memories["count"]]


def plan(ctx):
    return [
        Shell("once", "echo x >> effects"),
        While("loop", Call("count", count), condition=lambda ctx: ctx.iteration < 2),
        Human("ask", "Which colour?"),
        Phase("ship", Approve("go", "Ship it?"), Call("receipt", receipt)),
    ]
"""
BROKEN = """\
from selfmend import Command, Shell, Supervisor


def plan(ctx):
    make = Shell("make", "exit 7", repeatable=True)
    return Supervisor(make, goal=Command("test -f made"), require_approval={}, cooldown=0)
"""


def _run(project):
    """The ids of the runs, by a name for each."""
    runs = {
        "fix": answer("fix", "Do <stuck>.", "--check", "grep -qx 4 number"),
        "held": answer("fix", "Do <held>.", "--check", "grep -qs done held", "--no-apply"),
        "build": answer("build", "tasks.yaml"),
        "paused": answer("run", "paused.py", "--input", "tag=v1", code=3),
    }
    answer("answer", "last", "ask", "blue", code=3)
    runs["healed"] = answer("run", "healed.py")
    (project / "made").unlink()
    (project / "proposed.py").write_text(BROKEN.format(True))
    runs["proposed"] = answer("run", "proposed.py", code=3)
    return {name: run["run_id"] for name, run in runs.items()}


def _tune():
    loop = RSILoop()
    loop.policy("summarise", timeout=10)
    work(loop, 2, fails("The session was reset", source="chat", cost_usd=0.01), "chat")
    for count in (3, 12):
        work(loop, count, needs_retries(2))
        loop.run_cycle()


async def _share(project, keep):
    """Calls `keep` while a worker waits for its agent, so that the run is kept as crashed.

    Temporal is left out: the job goes straight to the worker. Only a server gets a row in
    `writers`, so that one is put in.
    """
    hanging = project.parent / "hanging"
    url = f"sqlite:///{kept.state_of(project)}/ledger.db"
    os.environ.update(HANG=str(hanging), SELFMEND_DB=url, SELFMEND_TEMPORAL="unused:1")
    with open_home(project) as home, mock.patch("selfmend.workers.executor.Dispatcher") as queue:
        home.ledger.insert(writers, {"id": "0123456789abcdef", "number": 1})
        worker = Worker(home.ledger, project.parent / "worker", home.redactor, print)
        worker.name = "worker:1"
        queue.return_value.dispatch = lambda ticket, *_: worker.work(ticket, 1)
        given = {"check": "grep -qs done away"}
        run = asyncio.create_task(tasks.fix(project, "Do <away>.", given, Watcher()))
        while not (hanging.exists() or run.done()):  # noqa: ASYNC110 - another process makes it.
            await asyncio.sleep(0.1)
        keep(home.ledger.find("last").id)
        run.cancel()
        await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()})


def _answers(runs):
    asked = [["changes"], ["analyze"], ["techniques"], ["policy"]]
    asked += [[verb, run] for run in runs.values() for verb in ("show", "diff")]
    asked += [["show", runs["paused"], *how] for how in (["--frame", "5"], ["--artifact", "note"])]
    return {" ".join(arguments): answer(*arguments) for arguments in asked}


def make(folder):
    files = {"tasks.yaml": TASKS, "paused.py": PAUSED, "number": "0\n"}
    files["healed.py"] = BROKEN.format(False)
    project, texts = write_files(folder / "shop", files), {}
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(PATH=path, HOME=str(folder), SELFMEND_HOME=str(folder / "state"))
    os.environ.update(SELFMEND_AGENT="cmd:sh ~/agent.sh", SELFMEND_SANDBOX="off")
    write_files(folder, {"agent.sh": AGENT})

    def keep(crashed):
        texts.update(kept.pack(project))
        runs["crashed"] = crashed

    with chdir(project):
        runs = _run(project)
        _tune()
        made = {"at": time.time(), "runs": runs, "answers": _answers(runs)}
        asyncio.run(_share(project, keep))
    texts["agent.sh"] = AGENT
    texts["answers.json"] = json.dumps(made, indent=1) + "\n"
    return {name: text.replace(str(project), kept.PLACEHOLDER) for name, text in texts.items()}


if __name__ == "__main__":
    if (target := kept.FORMATS / str(int(REVISION))).exists():
        sys.exit(f"{target} exists, and a format that was released is never made again.")
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        made = make(Path(scratch).resolve())
    target.mkdir(parents=True)
    for name, text in made.items():
        (target / name).write_text(text, encoding="utf-8")
