"""Kills runs, crowds them and fills their disk: python -m benchmarks.stress [PART]...

For Linux. Each command is the real one, in a process forked from this one to spare its imports.
A disturbance comes at a seeded step: a write to a file, a new process or a statement of SQL.
"""

import argparse
import ctypes
import gc
import itertools
import json
import mmap
import os
import pkgutil
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import psutil
import sqlalchemy as sa

import selfmend
from benchmarks import stress_jobs as jobs
from benchmarks.stress_jobs import PATIENT, Apply, Fix, Job, contents, reaches
from selfmend.cli.app import app
from selfmend.workspace.guardian import adopt_orphans

STEPS = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.link", "subprocess.Popen"}
KILLS = (
    {Fix: 70, jobs.Build: 40, Apply: 60, jobs.Rewrite: 30}
    | dict.fromkeys((jobs.Verify, jobs.Optimize, jobs.Bench, jobs.Branch, jobs.Commit), 20)
    | dict.fromkeys((jobs.Rewind, jobs.Fork, jobs.UndoNode), 20)
)
KINDS = {kind.__name__: kind for kind in KILLS}
KILLS_IN_A_RUN = 10
KILLED = -signal.SIGKILL
DISK_BYTES = 16 * 2**20
CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000


class Command:
    """`selfmend`, started at once. It calls `disturb` just before its step number `at`."""

    def __init__(self, job, arguments, at=0, disturb=None):
        self._output = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._steps = memoryview(mmap.mmap(-1, 8)).cast("q")
        sys.stdout.flush()
        if pid := os.fork():
            self.pid = pid
            return
        try:
            os.chdir(job.root)
            for stream in (1, 2):
                os.dup2(self._output.fileno(), stream)
            self._count_steps(at, disturb)
            app(list(arguments), prog_name="selfmend")
        except SystemExit as end:
            sys.stdout.flush()
            os._exit(end.code or 0)
        finally:
            traceback.print_exc()
            os._exit(70)

    def _count_steps(self, at, disturb):
        numbers = itertools.count(1)

        def step(*_):
            self._steps[0] = number = next(numbers)
            if number == at:
                disturb()

        def hear(event, details):
            if event in STEPS or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
                step()

        sys.addaudithook(hear)
        sa.event.listen(sa.Engine, "connect", lambda driver, _: driver.set_trace_callback(step))

    def wait(self):
        self.code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        self.steps = self._steps[0]
        with self._output as output:
            output.seek(0)
            self.said = output.read()
        assert "Traceback" not in self.said, self.said
        return self


def run(job, arguments, at=0, disturb=None):
    try:
        return Command(job, arguments, at, disturb).wait()
    finally:
        require_no_orphan()


def require_no_orphan():
    """This process adopts them all, so each is one of its children."""
    deadline = time.monotonic() + 15
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.01)
        orphans = psutil.Process().children(recursive=True)
        names = [orphan.name() for orphan in orphans]
        for orphan in orphans:
            orphan.kill()
        raise AssertionError(f"orphans: {names}")


def kill_soon(dice):
    """Half of the kills come up to 100 ms late, to reach the agents and checks too."""

    def kill():
        os.kill(os.getpid(), signal.SIGKILL)

    return kill if dice.random() < 0.5 else threading.Timer(dice.uniform(0, 0.1), kill).start


def finish(job):
    for _ in range(4):
        if (done := run(job, job.next_command())).code != 3:
            break
    assert done.code == 0, done.said
    job.conclude()
    return done


def steps_of(kind, cases):
    """How many an undisturbed run takes. It must meet the same conditions as the others."""

    def undisturbed(job, _dice):
        job.lead_up(run)
        cases.tally["steps"] = finish(job).steps

    return cases.play(f"undisturbed {kind.__name__}", kind, undisturbed)["steps"] or sys.exit(1)


def kill_a_run(job, dice, steps, tally, most):
    job.lead_up(run)
    for number in range(min(most, KILLS_IN_A_RUN)):
        low, high = (round(steps * share) for share in (Job if number else job).first_kill)
        done = run(job, job.next_command(), dice.randint(low + 1, high), kill_soon(dice))
        assert done.code in (KILLED, 0, 3), done.said
        job.inspect()
        if done.code == KILLED:
            tally.update(["kills", f"{type(job).__name__} {job.stage()}"])
        if done.code == 0:
            return job.conclude()
    return finish(job)


def kill_applying(job, dice, tally, most):
    """Applies and undoes in turn. After a kill the user may ask for either."""
    job.lead_up(run)
    steps = run(job, ("apply", "last")).steps
    for _ in range(min(most, 2 * KILLS_IN_A_RUN)):
        due = "undo" if contents(job.root) == job.after else "apply"
        verb = dice.choice([due, due, "apply", "undo"])
        done = run(
            job,
            job.undo if verb == "undo" else ("apply", "last"),
            dice.randint(1, steps),
            kill_soon(dice),
        )
        assert done.code in (KILLED, 0), done.said
        job.inspect()
        if done.code == KILLED:
            tally.update(["kills", f"{type(job).__name__} {job.stage()}"])
        else:
            assert contents(job.root) == (job.after if verb == "apply" else job.undone), verb
    assert run(job, ("apply", "last")).code == 0
    job.conclude()


def kills(cases, sizes):
    for kind in map(KINDS.get, sizes.jobs):
        disturbed = kill_applying
        if not issubclass(kind, Apply):
            disturbed = partial(kill_a_run, steps=steps_of(kind, cases))
        wanted, made = sizes.kills or KILLS[kind], 0
        for number in range(2 * wanted):  # A kill may come too late.
            if made < wanted:
                case = partial(disturbed, tally=cases.tally, most=wanted - made)
                made += cases.play(f"kills {kind.__name__} {number}", kind, case)["kills"]


class Crowd(Job):
    names = tuple(f"n{number}" for number in range(8))

    def prepare(self):
        return ({f"{name}.txt": f"{number}\n" for name in self.names} for number in (0, 2))


def crowd(cases, _sizes):
    def together(job, _dice):
        asks = [("fix", f"raise-{name}", "--check", reaches(name, 2)) for name in job.names]
        commands = [Command(job, (*ask, *job.agent, *PATIENT)) for ask in asks]
        for done in [command.wait() for command in commands]:
            assert done.code == 0, done.said
        require_no_orphan()
        assert contents(job.root) == job.after
        listed = json.loads(run(job, ("runs", "--json")).said)
        assert [one["status"] for one in listed] == ["success"] * len(asks)
        assert len(job.log.read_text().splitlines()) == 2 * len(asks)

    cases.play("crowd", Crowd, together)


def fill(disk, room):
    with suppress(OSError), (disk / "filler").open("wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(disk).free - room)


def starve(job, dice, room, steps, tally):
    disk = job.folder / "disk"
    done = run(job, job.start, dice.randint(1, steps), partial(fill, disk, room))
    (disk / "filler").unlink(missing_ok=True)
    job.inspect()
    if done.code:
        tally["refusals"] += 1
        said = " ".join(done.said.split())
        assert done.code in (1, 2, 3), said
        assert "space" in said, said
    finish(job)


def disk(cases, sizes):
    """The disk fills before a run or within it, down to some room that is left."""
    enter_private_mounts()
    steps = steps_of(Fix, cases)
    plans = [("state", Fix, kilobytes, 1) for kilobytes in (0, 8, 64, 256, 512, 768, 1024)]
    plans += [("state", Fix, 4 * (number % 3), steps) for number in range(sizes.fills)]
    plans += [("project", Apply, kilobytes, 1) for kilobytes in (0, 40, 120)]
    for number, (under, kind, kilobytes, within) in enumerate(plans):
        case = partial(starve, room=1024 * kilobytes, steps=within, tally=cases.tally)
        cases.play(f"disk {under} {number}", kind, case, under)


def enter_private_mounts():
    user, group = os.getuid(), os.getgid()
    if ctypes.CDLL(None).unshare(CLONE_NEWNS | (CLONE_NEWUSER if user else 0)):
        sys.exit("A full disk needs a mount namespace, which this system does not allow.")
    if user:
        maps = {"setgroups": "deny", "uid_map": f"0 {user} 1", "gid_map": f"0 {group} 1"}
        for name, text in maps.items():
            Path("/proc/self", name).write_text(text)
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)


@contextmanager
def workplace(small_disk_under=None):
    with tempfile.TemporaryDirectory(prefix="stress-") as temporary:
        folder = Path(temporary)
        home = "disk/home" if small_disk_under == "state" else "home"
        os.environ["SELFMEND_HOME"] = str(folder / home)
        (folder / "calls").touch()
        os.environ["SELFMEND_AGENT_STATE"] = str(folder / "calls")
        if not small_disk_under:
            yield folder
            return
        (small := folder / "disk").mkdir()
        subprocess.run(["mount", "-t", "tmpfs", f"-osize={DISK_BYTES}", "none", small], check=True)
        try:
            yield folder
        finally:
            subprocess.run(["umount", "--lazy", small], check=True)


class Cases:
    """Plays each case once. With a record, those that held are not played again."""

    def __init__(self, sizes):
        self._seed, self._record = sizes.seed, sizes.record
        recorded = self._record and self._record.exists()
        self._held = json.loads(self._record.read_text()) if recorded else {}
        self.tally, self.total = Counter(), Counter()

    def play(self, name, kind, case, under=None):
        key = f"{name}, seed {self._seed}"
        self.tally.clear()
        if key in self._held:
            self.tally.update(self._held[key])
        else:
            self.tally["cases"] = 1
            try:
                with workplace(under) as folder:
                    root = folder / ("disk/project" if under == "project" else "project")
                    case(kind(folder, root), random.Random(key))
            except Exception:
                self.tally["failures"] = 1
                print(f"FAILED {key}\n{traceback.format_exc(limit=-2)}")
            else:
                self._held[key] = dict(self.tally)
                if self._record:
                    self._record.write_text(json.dumps(self._held, indent=1))
        self.total += self.tally
        return self.tally


def warm_up():
    """Import and compile here what each command would otherwise do for itself."""
    for layer in ("api", "bench", "cli", "intervention", "rewriting", "workflow"):
        package = import_module(f"selfmend.{layer}")
        for module in pkgutil.walk_packages(package.__path__, f"selfmend.{layer}."):
            import_module(module.name)
    with workplace() as folder:
        job = Fix(folder, folder / "project")
        task = selfmend.Task("raise-fix", selfmend.Command(reaches("fix", 1)), dir=job.root)
        selfmend.refine(task, job.agent[1])
    gc.freeze()


PARTS = {part.__name__: part for part in (kills, crowd, disk)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"Of {', '.join(PARTS)}.")
    parser.add_argument("--jobs", nargs="+", choices=KINDS, default=KINDS, help="What is killed.")
    parser.add_argument("--kills", type=int, help="For each job. Default: from 20 to 70.")
    parser.add_argument("--fills", type=int, default=12, help="Runs within which the disk fills.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--record", type=Path, help="A file from which to go on after a stop.")
    sizes = parser.parse_args()
    if unknown := set(sizes.parts) - PARTS.keys():
        parser.error(f"there is no part {unknown.pop()}")
    if not adopt_orphans():
        sys.exit("This needs Linux.")
    # With a virtual environment in view, most steps would go to copying its scripts.
    os.environ.update(PATH=os.defpath, VIRTUAL_ENV="/", SELFMEND_PLATEAU="6")
    warm_up()
    cases = Cases(sizes)
    for name in sizes.parts or PARTS:
        before = cases.total.copy()
        PARTS[name](cases, sizes)
        counts = {"failures": 0, **(cases.total - before)}
        counts.pop("steps", None)
        print(name, *(f"{count:5} {what}" for what, count in sorted(counts.items())), sep="\n")
    sys.exit(bool(cases.total["failures"]))


if __name__ == "__main__":
    main()
