"""The jobs that `stress` disturbs, and what must hold of each however it is disturbed.

Each agent logs its call, then raises a number in a file by one. Each check wants a number reached.
"""

import json
import re
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path

from selfmend.api import listings, runs
from selfmend.api.home import open_home
from selfmend.core.errors import NotFoundError

PATIENT = ("--no-interventions", "--max-attempts", "6")
AGENT = """
name=$(grep -o 'raise-[a-z0-9]*' | head -1 | cut -d- -f2)
next=$(($(cat $name.txt) + 1))
echo "$name $next" >> {log}
sleep 600 >/dev/null 2>&1 &
echo $next > $name.txt
"""
REPOSITORY = """
git init -q --template= --initial-branch=main
git config user.name Stress; git config user.email stress@example.com
echo '*.log' > .gitignore; echo 0 > own"""
COMMIT = "git add .; git commit -qm Work"
EDITS = (
    "rm -r old; mkdir new; for n in 0 1 2 3 4 5 6 7 8 9; do seq 2000 | tee new/$n > kept/$n; done"
)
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


def number_in(attempt):
    """The number that it wrote."""
    return re.search(r"(?m)^\+(?:N=)?(\d+)$", attempt.solution)[1]


class Job(ABC):
    """A repository with staged, uncommitted, untracked and ignored files, and work to do in it."""

    history = "true"
    """Shell commands that make its commits, before the user's uncommitted work."""
    first_kill = (0, 2 / 3)
    """The part of an undisturbed run's steps within which the first kill comes."""

    def __init__(self, folder: Path, root: Path):
        self.folder, self.root, self.log = folder, root, folder / "calls"
        self.agent = ("--agent", f"cmd:sh {folder}/agent.sh")
        (folder / "agent.sh").write_text(AGENT.format(log=self.log))
        before, after = self.prepare()
        root.mkdir(exist_ok=True)
        for name, text in before.items():
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_text(text)
        self.shell(f"{REPOSITORY}; {self.history}")
        self.shell("echo 1 > own; git add .; echo 2 | tee own untracked x.log")
        self.before = self.files()
        changed = self.before | {n: None if t is None else t.encode() for n, t in after.items()}
        self.after = {name: data for name, data in changed.items() if data is not None}
        self._finished, self._calls_seen = set(), 0

    @abstractmethod
    def prepare(self):
        """The files to start with, and those that are to change; `None` deletes one."""

    def lead_up(self, run):  # noqa: B027 - Most jobs have nothing to do first.
        """Undisturbed commands that come before `start`."""

    def shell(self, commands):
        return subprocess.check_output(["sh", "-ec", commands], cwd=self.root, text=True)

    def files(self):
        return contents(self.root)

    def billed(self, result):
        return result.usage.calls if result else 0

    def result(self):
        try:
            return runs.show(self.root, "last")
        except NotFoundError:
            return None

    def next_command(self):
        return ("resume", "last") if self.result() else self.start

    def inspect(self):
        """After any disturbance."""
        now = self.files()
        for name in now.keys() | self.before.keys():
            whole = now.get(name) in (self.before.get(name), self.after.get(name))
            assert whole or ".selfmend-draft-" in name, f"{name} is neither old nor new"
        result, calls = self.result(), lines_of(self.log)
        assert not result or result.status != "running", "a dead run counts as running"
        assert len(calls) <= self.billed(result), "a call was forgotten"
        again = self._finished.intersection(calls[self._calls_seen :])
        assert not again, f"finished attempts were made again: {again}"
        finished = self.attempts(result) if result else set()
        assert finished >= self._finished, "a finished attempt was forgotten"
        self._finished, self._calls_seen = finished, len(calls)

    def stage(self):
        """How far it has come. This shows whether the disturbances reach every part."""
        now = self.files()
        if now == self.before:
            return f"killed with {len(self._finished)} attempts finished, nothing written"
        return f"killed with its edits {'all' if now == self.after else 'partly'} written"

    def attempts(self, result):
        return {f"{one.node} {one.iteration}" for one in result.history}

    def conclude(self):
        self.inspect()
        now = self.files()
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
    undo = ("undo", "last")

    @property
    def undone(self):
        return self.before

    def lead_up(self, run):
        assert run(self, (*self.start, "--no-apply")).code == 0

    def prepare(self):
        (self.folder / "agent.sh").write_text(f"echo 'fix 1' >> {self.log}; {EDITS}")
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


class Verify(Job):
    """A change that adds a test. The check runs with it and without, and nothing is written."""

    wanted = frozenset()
    history = f"{COMMIT}; echo 1 > n.txt; echo '{reaches('n', 1)}' > tests/test_one.sh"

    def prepare(self):
        self.start = ("verify", "--check", "cat tests/*.sh | sh -e")
        return {"n.txt": "0\n", "tests/test_zero.sh": reaches("n", 0) + "\n"}, {}

    def attempts(self, result):
        assert len(result.history) <= 1, "the change was judged twice"
        return set()

    def stage(self):
        return f"killed {'with' if (r := self.result()) and r.history else 'before'} its verdict"


class Optimize(Job):
    wanted = frozenset({"optimize 1", "optimize 2", "optimize 3"})
    first_kill = (0, 1)

    def prepare(self):
        metric = ("--metric", "seq $(cat optimize.txt) | wc -l", "--maximize")
        effort = ("--allow", "optimize.txt", "--no-interventions", "--max-attempts", "3")
        check = ("--check", reaches("optimize", 0))
        self.start = ("optimize", "raise-optimize", *check, *metric, *self.agent, *effort)
        return {"optimize.txt": "0\n"}, {"optimize.txt": "3\n"}

    def conclude(self):
        super().conclude()
        assert (self.result().metric.before, self.result().metric.after) == (0, 3)


class Bench(Job):
    """Two past commits, each of which raised a number and its test."""

    wanted = frozenset({"n 1", "n 2"})
    first_kill = (0, 1)
    history = f"""{COMMIT}
        for n in 1 2; do
            echo N=$n > n.py; echo ". ./n.py; test \\$N -ge $n" > tests/n.sh; git commit -qam $n
        done"""

    def prepare(self):
        script = f'. ./n.py; echo "n $((N + 1))" >> {self.log}; echo N=$((N + 1)) > n.py'
        (self.folder / "agent.sh").write_text(script)
        self.start = ("bench", "--check", "sh tests/n.sh", "--tasks", "2", *self.agent, *PATIENT)
        return {"n.py": "N=0\n", "tests/n.sh": "true\n"}, {}

    def attempts(self, result):
        made = [f"n {number_in(one)}" for one in result.history]
        assert len(made) == len(set(made)), f"a trial was made twice: {made}"
        return set(made)


class Commit(Job):
    """The fix becomes one commit that holds nothing else, and the user's index stays theirs."""

    wanted = frozenset({"fix 1"})
    history, first_kill = COMMIT, (0.75, 1)
    delivery, branch = ("--commit",), "main"

    def prepare(self):
        self.start = ("fix", "raise-fix", "--check", reaches("fix", 1), *self.agent, *self.delivery)
        return {"fix.txt": "0\n"}, {"fix.txt": "1\n"} if self.branch == "main" else {}

    def files(self):
        return {name: data for name, data in super().files().items() if name[:5] != ".git/"}

    def commits(self):
        return len(self.shell("git rev-list --all").split()) - 1

    def inspect(self):
        super().inspect()
        assert self.commits() <= 1, "the fix was committed twice"
        assert self.shell("git show :own") == "1\n", "staged work was lost"

    def stage(self):
        return f"{super().stage()}, {'a' if self.commits() else 'no'} commit"

    def conclude(self):
        super().conclude()
        assert self.shell(f"git rev-parse {self.branch}").strip() == self.result().commit.id
        assert self.shell(f"git show --format= --name-only {self.branch}") == "fix.txt\n"
        assert self.shell(f"git show {self.branch}:fix.txt") == "1\n"
        assert self.shell("git status --short --branch") == "## main\nMM own\n?? untracked\n"
        assert not list(self.root.glob(".git/**/*.lock")), "git is left locked"


class Branch(Commit):
    delivery, branch = ("--branch", "mended"), "mended"


class Rewind(Build):
    """A finished build goes back to `a`. So `a` and `c` are done once more, and `b` is not."""

    wanted = frozenset({"a 1", "a 2", "c 1"})
    first_kill, flags = (0, 0.25), ()

    def lead_up(self, run):
        assert run(self, self.start).code == 0
        self.first = self.result()
        self.start = ("resume", self.first.run_id, "--from", "a", *self.flags)
        self.log.write_text("")

    def next_command(self):
        """The user repeats the command unless it has taken effect."""
        result = self.result()
        with open_home(self.root) as home:
            is_cut_off = "forking from" in home.log("last").record().spec
        untouched = result.status == "success" and not lines_of(self.log)
        return self.start if untouched or is_cut_off else ("resume", "last")

    def billed(self, _result):
        listed = listings.page(self.root, listings.Wanted(), 100).runs
        return sum(one.usage.calls for one in listed) - self.first.usage.calls

    def attempts(self, result):
        earlier = {(one.node, one.round, one.iteration) for one in self.first.history}
        new = [one for one in result.history if (one.node, one.round, one.iteration) not in earlier]
        made = [f"{one.node} {number_in(one)}" for one in new]
        assert len(made) == len(set(made)), f"an attempt was made twice: {made}"
        return set(made)

    def stage(self):
        if self.next_command() == self.start:
            return "killed before it had gone back"
        return f"killed with {len(self._finished)} attempts finished again"


class Fork(Rewind):
    flags = ("--fork",)

    def inspect(self):
        super().inspect()
        first = runs.show(self.root, self.first.run_id)
        assert (first.history, first.usage) == (self.first.history, self.first.usage)


class UndoNode(Apply):
    """`undo RUN NODE` takes back the thirty files of one task, and keeps another task's."""

    wanted = frozenset({"many 1", "one 1"})
    undo = ("undo", "last", "many")

    @property
    def undone(self):
        return self.before | {"one": b""}

    def prepare(self):
        before, after = super().prepare()
        tasks = [
            {"id": "many", "description": "make-many", "check": "test -d new"},
            {"id": "one", "description": "make-one", "check": "test -f one"},
        ]
        (self.folder / "tasks.json").write_text(json.dumps({"tasks": tasks}))
        steps = f"if grep -q make-one; then touch one; else {EDITS}; fi"
        (self.folder / "agent.sh").write_text(steps)
        self.start = ("build", f"{self.folder}/tasks.json", *self.agent, *PATIENT)
        return before, after | {"one": ""}

    def lead_up(self, run):
        assert run(self, self.start).code == 0
        assert run(self, self.undo).code == 0

    def inspect(self):
        super().inspect()
        assert (self.root / "one").exists(), "another task's edit was taken back"

    def stage(self):
        now = self.files()
        extent = "all" if now == self.undone else "not" if now == self.after else "partly"
        return f"killed with the task {extent} taken back"
