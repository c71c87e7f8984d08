"""Keeps runs that are paused or were killed, for every later version to resume.

`python -m tests.compatibility.make_unfinished SRC` runs the selfmend in the folder SRC, with a
shell script as the agent. The kept runs are those of commit 7ab41aa.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.compatibility import kept
from tests.support.files import write_files

AGENT = """\
prompt=$(cat)
echo "$SELFMEND_ROLE" >> "$HOME/asked"
case "$SELFMEND_ROLE $prompt" in
  rewrite*) sed 's/1 [/] 0/note("mended")/' healing.py > new; mv new healing.py ;;
  plan*) echo '{"steps": ["Do <sketch>.", "Do <paint>."]}' ;;
  solve*) for name in $(echo "$prompt" | grep -o 'Do <[a-z]*>' | tr -d '<>' | cut -c4-)
          do echo done > "$name"; [ "$name" != sketch ] || break; done ;;
esac
"""
HANG = """\
grep -qs done "$1" || exit 1
[ ! -f "$HOME/hang" ] || { rm "$HOME/hang"; sleep 60; }
"""
HELPER = """\
GREETING = "hello"


def note(word):
    with open("effects", "a") as file:
        print(word, file=file)
"""
PAUSED = """\
from helper import GREETING, note
from selfmend import Agent, Approve, Call, Command, Function, Human, Shell, While


def build(ctx):
    note("build")


def pack(ctx):
    note("pack")


def plan(ctx):
    checks = [Command("grep -qs done code"), Function(lambda diff: "done" in diff)]
    return [
        Shell("greet", f"echo {GREETING} >> effects"),
        Call("build", build),
        Call("pack", pack),
        Human("ask", "Which file?"),
        Agent("code", lambda ctx: f"Do <{ctx.output('ask')}>.", check=checks),
        While("loop", Call("turn", lambda ctx: note("turn")), max_iterations=2),
        lambda ctx: Call("late", lambda ctx: note("late")),
        Approve("go", "Ship it?"),
    ]
"""
OUTLINED = """\
from selfmend import Command, Subplan


def plan(ctx):
    return Subplan("art", "Make a picture.", check=Command("sh hang.sh paint"))
"""
HEALING = """\
from helper import note
from selfmend import Approve, Call, Supervisor


def plan(ctx):
    make = Call("make", lambda ctx: 1 / 0, repeatable=True)
    return Supervisor(make, Approve("go", "Ship it?"), require_approval=False, cooldown=0)
"""
TASKS = """\
tasks:
  - {id: first, description: Do <first>., check: grep -qs done first}
  - {id: second, description: Do <second>., check: sh hang.sh second, needs: first}
"""
COMMAND = (sys.executable, "-m", "selfmend")


def _pause(*arguments):
    ran = subprocess.run([*COMMAND, *arguments, "--json"], stdout=subprocess.PIPE, check=False)
    assert ran.returncode == 3, ran.stdout
    return json.loads(ran.stdout)["run_id"]


def _kill(*arguments):
    """Kills the run while it checks a reply that it has paid for."""
    (hang := Path.home() / "hang").touch()
    with subprocess.Popen([*COMMAND, *arguments]) as run:
        while hang.exists():
            assert run.poll() is None
            time.sleep(0.1)
        run.kill()
    return json.loads(subprocess.check_output([*COMMAND, "runs", "--json"]))[0]["run_id"]


def make(folder, source):
    files = {"paused.py": PAUSED, "outlined.py": OUTLINED, "healing.py": HEALING}
    files |= {"helper.py": HELPER, "hang.sh": HANG, "tasks.yaml": TASKS}
    project, path = write_files(folder / "shop", files), os.environ["PATH"]
    write_files(folder, {"agent.sh": AGENT})
    os.environ.clear()
    os.environ.update(PATH=path, HOME=str(folder), SELFMEND_HOME=str(folder / "state"))
    os.environ.update(SELFMEND_AGENT="cmd:sh ~/agent.sh", SELFMEND_SANDBOX="off")
    os.environ.update(PYTHONPATH=str(source))
    os.chdir(project)
    runs = {"paused": _pause("run", "paused.py")}
    _pause("answer", "last", "ask", "code")
    runs["healing"] = _pause("run", "healing.py")
    _pause("run", "outlined.py")
    runs["outlined"] = _kill("answer", "last", "approve", "yes")
    runs["tasks"] = _kill("build", "tasks.yaml")
    runs["fix"] = _kill("fix", "Do <bug>.", "--check", "sh hang.sh bug")
    made = json.dumps({"at": time.time(), "runs": runs, "answers": {}}, indent=1) + "\n"
    texts = {**kept.pack(project), "agent.sh": AGENT, "answers.json": made}
    return {name: text.replace(str(project), kept.PLACEHOLDER) for name, text in texts.items()}


if __name__ == "__main__":
    if kept.UNFINISHED.exists():
        sys.exit(f"{kept.UNFINISHED} exists, and is never made again.")
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        write_files(kept.UNFINISHED, make(Path(scratch).resolve(), Path(sys.argv[1]).resolve()))
