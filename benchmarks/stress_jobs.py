"""The jobs that `stress` disturbs, and what must hold of each however it is disturbed.

Each agent logs its call, then raises a number in a file by one. Each check wants a number reached.
"""

import json
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path

from selfmend.api import runs
from selfmend.core.errors import NotFoundError

PATIENT = ("--no-interventions", "--max-attempts", "6")
AGENT = """
name=$(grep -o 'raise-[a-z0-9]*' | head -1 | cut -d- -f2)
next=$(($(cat $name.txt) + 1))
echo "$name $next" >> {log}
sleep 600 >/dev/null 2>&1 &
echo $next > $name.txt
"""
PLAN = """from selfmend import Command, Shell, Supervisor


def plan(ctx):
    return Supervisor(
        Shell("before", "echo before >> {effects}"),
        Shell("make", "{command}", repeatable=True),
        Shell("after", "echo after >> {effects}"),
        goal=Command("test -f made"),
        require_approval=False,
        cooldown=0,
    )
"""


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def lines_of(file):
    return file.read_text().splitlines() if file.exists() else []


def reaches(name, number):
    return f"test $(cat {name}.txt) -ge {number}"


class Job(ABC):
    """A repository with staged, uncommitted, untracked and ignored files, and work to do in it."""

    def __init__(self, folder: Path, root: Path):
        self.folder, self.root, self.log = folder, root, folder / "calls"
        self.agent = ("--agent", f"cmd:sh {folder}/agent.sh")
        (folder / "agent.sh").write_text(AGENT.format(log=self.log))
        before, after = self.prepare()
        root.mkdir(exist_ok=True)
        for name, text in before.items():
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_text(text)
        history = "echo '*.log' > .gitignore; echo 1 > own; git init -q --template=; git add ."
        subprocess.run(
            f"{history}; echo 2 | tee own untracked x.log >/dev/null",
            shell=True,
            cwd=root,
            check=True,
        )
        self.before = contents(root)
        changed = self.before | {n: None if t is None else t.encode() for n, t in after.items()}
        self.after = {name: data for name, data in changed.items() if data is not None}
        self._finished, self._calls_seen = set(), 0

    @abstractmethod
    def prepare(self):
        """The files to start with, and those that are to change; `None` deletes one."""

    def result(self):
        try:
            return runs.show(self.root, "last")
        except NotFoundError:
            return None

    def next_command(self):
        return ("resume", "last") if self.result() else self.start

    def inspect(self):
        """After any disturbance."""
        now = contents(self.root)
        for name in now.keys() | self.before.keys():
            whole = now.get(name) in (self.before.get(name), self.after.get(name))
            assert whole or ".selfmend-draft-" in name, f"{name} is neither old nor new"
        result, calls = self.result(), lines_of(self.log)
        assert not result or result.status != "running", "a dead run counts as running"
        assert len(calls) <= (result.usage.calls if result else 0), "a call was forgotten"
        again = self._finished.intersection(calls[self._calls_seen :])
        assert not again, f"finished attempts were made again: {again}"
        finished = self.attempts(result) if result else set()
        assert finished >= self._finished, "a finished attempt was forgotten"
        self._finished, self._calls_seen = finished, len(calls)

    def stage(self):
        """How far it has come. This shows whether the disturbances reach every part."""
        now = contents(self.root)
        if now == self.before:
            return f"killed with {len(self._finished)} attempts finished, nothing written"
        return f"killed with its edits {'all' if now == self.after else 'partly'} written"

    def attempts(self, result):
        return {f"{one.node} {one.iteration}" for one in result.history}

    def conclude(self):
        self.inspect()
        now = contents(self.root)
        wrong = {name for name in now | self.after if now.get(name) != self.after.get(name)}
        assert not wrong, f"wrong at the end: {sorted(wrong)}"
        result = self.result()
        assert result.status == "success", result.recommendation
        assert self._finished == self.wanted, [one.feedback for one in result.history]


class Fix(Job):
    wanted = frozenset({"fix 1", "fix 2", "fix 3"})

    def prepare(self):
        self.start = ("fix", "raise-fix", "--check", reaches("fix", 3), *self.agent, *PATIENT)
        return {"fix.txt": "0\n"}, {"fix.txt": "3\n"}


class Build(Job):
    wanted = frozenset({"a 1", "a 2", "b 1", "c 1"})

    def prepare(self):
        goals = {"a": 2, "b": 1, "c": 1}
        tasks = [
            {"id": name, "description": f"raise-{name}", "check": reaches(name, number)}
            for name, number in goals.items()
        ]
        tasks[-1]["needs"] = ["a", "b"]
        (self.folder / "tasks.json").write_text(json.dumps({"tasks": tasks}))
        self.start = ("build", f"{self.folder}/tasks.json", *self.agent, *PATIENT)
        return {f"{n}.txt": "0\n" for n in goals}, {f"{n}.txt": f"{goals[n]}\n" for n in goals}


class Apply(Job):
    """One attempt that changes, adds and deletes files, ten of each."""

    wanted = frozenset({"fix 1"})

    def prepare(self):
        edits = "for n in 0 1 2 3 4 5 6 7 8 9; do seq 2000 | tee new/$n > kept/$n; done"
        script = f"echo 'fix 1' >> {self.log}; rm -r old; mkdir new; {edits}"
        (self.folder / "agent.sh").write_text(script)
        self.start = ("fix", "--check", "test -d new", *self.agent, *PATIENT)
        before = {f"{place}/{n}": f"{n}\n" for n in range(10) for place in ("old", "kept")}
        long = "".join(f"{n}\n" for n in range(1, 2001))
        after = {f"{place}/{n}": long for n in range(10) for place in ("new", "kept")}
        return before, after | {f"old/{n}": None for n in range(10)}


class Rewrite(Job):
    wanted = frozenset()

    def prepare(self):
        self.effects = self.folder / "effects"
        mend = "sed -i 's/exit 7/touch made/' plan.py"
        script = f'echo call >> {self.log}; [ "$SELFMEND_ROLE" != rewrite ] || {mend}'
        (self.folder / "agent.sh").write_text(script)
        self.start = ("run", "plan.py", *self.agent)
        old, new = (PLAN.format(effects=self.effects, command=c) for c in ("exit 7", "touch made"))
        return {"plan.py": old}, {"plan.py": new, "made": ""}

    def next_command(self):
        """A person would look at whether a command that was cut off took effect."""
        result = self.result()
        if not (result and result.questions):
            return ("resume", "last") if result else self.start
        node = result.questions[0].node
        return ("answer", "last", node, "skip" if node in lines_of(self.effects) else "retry")

    def stage(self):
        rewrites = result.rewrites if (result := self.result()) else ()
        begun = "being made" if lines_of(self.log) else "not begun"
        return f"killed with its rewrite {rewrites[-1].status if rewrites else begun}"

    def attempts(self, result):
        return set()

    def conclude(self):
        super().conclude()
        assert lines_of(self.effects) == ["before", "after"], lines_of(self.effects)
        statuses = [one.status for one in self.result().rewrites]
        assert statuses == ["verified"], statuses
