import asyncio
import json
import os
import signal
import subprocess
import sys
import time
import tracemalloc

import psutil
import pytest

from selfmend.workspace import guardian, process
from selfmend.workspace.process import run

# Leaves its session, its parent and its environment behind, ignores SIGTERM, holds our pipe open.
DAEMON = """
import os, signal, time
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        with open("pid.tmp", "w") as file:
            file.write(str(os.getpid()))
        os.rename("pid.tmp", "pid")
        os.execve("/bin/sleep", ["sleep", "120"], {} if os.path.exists("/proc") else os.environ)
    os._exit(0)
while not os.path.exists("pid"):
    time.sleep(0.01)
print("ready", flush=True)
"""
LINGERING = [sys.executable, "-c", DAEMON + "time.sleep(120)"]


@pytest.fixture
def here(tmp_path):
    return {"cwd": tmp_path, "env": dict(os.environ)}


def alive(folder):
    try:
        return psutil.Process(int((folder / "pid").read_text())).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def test_reports_both_streams_and_the_exit_code(here):
    done = await run("echo out; echo err >&2; exit 3", **here)
    assert (done.exit_code, done.stdout, done.stderr) == (3, "out\n", "err\n")
    assert not done.timed_out


async def test_lines_arrive_whole_and_in_order_whatever_their_bytes(here):
    lines = []
    script = r"printf 'a\r\n\377\n' >&2; printf 'no '; sleep 0.05; printf end"
    await run(script, on_line=lines.append, merge_stderr=True, **here)
    assert lines == ["a", "\ufffd", "no end"]


async def test_the_environment_is_the_callers_alone(tmp_path):
    done = await run(["/usr/bin/env"], cwd=tmp_path, env={"A": "b"})
    assert [line for line in done.stdout.split() if "SELFMEND_CHILD" not in line] == ["A=b"]


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        (["no-such-program"], 127, "no-such-program: command not found"),
        (["/dev/null"], 126, "Permission denied"),
        (["echo", "\0"], 126, "null byte"),
        ("kill -SEGV $$", 139, ""),
        ("kill 0", 143, ""),
    ],
)
async def test_failures_have_a_shells_exit_codes(here, command, code, message):
    done = await run(command, **here)
    assert done.exit_code == code
    assert message in done.stderr


async def test_a_missing_folder_is_named(tmp_path):
    done = await run("true", cwd=tmp_path / "gone", env={})
    assert done.exit_code == 126
    assert "gone" in done.stderr


async def test_input_of_any_size_never_blocks(here):
    text = "é" * 5_000_000
    assert (await run("wc -c", stdin=text, **here)).stdout.strip() == "10000000"
    assert (await run("true", stdin=text, **here)).exit_code == 0
    assert (await run("cat", **here)).stdout == ""


async def test_there_is_no_terminal_and_a_closed_pipe_is_quiet(here):
    assert (await run("echo > /dev/tty", **here)).exit_code != 0
    assert (await run("yes | head -1", **here)).stderr == ""


async def test_an_endless_line_keeps_its_ends_in_flat_memory(here, monkeypatch):
    monkeypatch.setattr(process, "LINE_BYTES", 1000)
    lines = []
    tracemalloc.start()
    done = await run("printf A; head -c 100000000 /dev/zero; echo Z", on_line=lines.append, **here)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (done.stdout[0], done.stdout[-2:]) == ("A", "Z\n")
    assert "bytes left out" in done.stdout
    assert [len(line) for line in lines] == [1000]
    assert peak < 20_000_000


async def test_a_json_line_of_16_megabytes_arrives_whole(here):
    events = []
    await run("cat", stdin=json.dumps("x" * 2**24), on_line=events.append, **here)
    assert len(json.loads(events[0])) == 2**24


async def test_no_child_outlives_a_normal_exit(here, tmp_path):
    done = await run([sys.executable, "-c", DAEMON], timeout=60, **here)
    assert (done.exit_code, done.stdout) == (0, "ready\n")
    assert not alive(tmp_path)


async def test_a_timeout_is_never_a_success_and_leaves_no_child(here, tmp_path):
    script = "trap 'exit 0' TERM; (trap '' TERM; exec sleep 120) & echo $! > pid; echo hi; wait"
    done = await run(script, timeout=1.5, **here)
    assert (done.timed_out, done.exit_code, done.stdout) == (True, 124, "hi\n")
    assert not alive(tmp_path)


@pytest.mark.parametrize("times", [1, 3])
async def test_no_child_outlives_a_cancellation(here, tmp_path, times):
    ready = asyncio.Event()
    task = asyncio.create_task(run(LINGERING, on_line=lambda _: ready.set(), **here))
    await ready.wait()
    for _ in range(times):
        task.cancel()
        await asyncio.sleep(0)
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not alive(tmp_path)


async def test_an_error_in_on_line_ends_the_command_and_reaches_the_caller(here, tmp_path):
    with pytest.raises(json.JSONDecodeError):
        await run(LINGERING, on_line=json.loads, **here)
    assert not alive(tmp_path)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_no_child_outlives_a_signal_to_our_process_group(tmp_path, number):
    program = (
        "import asyncio, os, pathlib; from selfmend.workspace.process import run\n"
        f"asyncio.run(run({LINGERING!r}, cwd=pathlib.Path(), env=os.environ, on_line=print))"
    )
    with subprocess.Popen(
        [sys.executable, "-uc", program], cwd=tmp_path, stdout=subprocess.PIPE, process_group=0
    ) as owner:
        assert owner.stdout.readline() == b"ready\n"
        os.killpg(owner.pid, number)
    deadline = time.monotonic() + 30
    while alive(tmp_path) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not alive(tmp_path)


def test_a_command_that_finished_while_we_were_suspended_has_not_timed_out(tmp_path):
    program = (
        "import asyncio, os, pathlib; from selfmend.workspace.process import run\n"
        "command = f'sleep 0.05; kill -STOP {os.getpid()}'\n"
        "done = asyncio.run(run(command, cwd=pathlib.Path(), env=os.environ, timeout=2))\n"
        "exit(done.exit_code)"
    )
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path) as owner:
        os.waitpid(owner.pid, os.WUNTRACED)
        time.sleep(2.2)
        owner.send_signal(signal.SIGCONT)
    assert owner.returncode == 0


async def test_no_child_outlives_its_guardian(here, tmp_path):
    done = await run("echo $$ > pid; kill -9 $PPID; exec sleep 120", **here)
    assert done.exit_code == 137
    assert not alive(tmp_path)


async def test_commands_share_a_guardian_and_nothing_else(here, tmp_path):
    (tmp_path / "inner").mkdir()
    with process.reusing_guardians():
        first = await run("echo $PPID; cat >&2", cwd=tmp_path / "inner", env={"A": "1"}, stdin="a")
        second = await run('echo $PPID; cat; echo "$A $PWD" >&2; exit 3', **here)
    assert first.stdout == second.stdout
    assert (first.stderr, second.stderr, second.exit_code) == ("a", f" {tmp_path}\n", 3)
    assert not psutil.pid_exists(int(first.stdout))


@pytest.mark.parametrize("command", ["kill -9 $PPID", "kill $PPID; sleep 9", "sleep 9"])
async def test_a_command_that_ends_badly_does_not_harm_the_next(here, command):
    with process.reusing_guardians():
        await run(command, timeout=0.2, **here)
        done = await run("sleep 0.05; echo fine", **here)
    assert (done.exit_code, done.stdout) == (0, "fine\n")


async def test_a_shared_guardian_ends_a_commands_strays_before_it_goes_on(here, tmp_path):
    with process.reusing_guardians():
        await run([sys.executable, "-c", DAEMON], **here)
        assert not alive(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells a process its umask.")
async def test_a_command_inherits_the_umask_that_we_have_now(here):
    with process.reusing_guardians():
        await run("true", **here)
        usual = os.umask(0o057)
        try:
            assert (await run("umask", **here)).stdout == "0057\n"
        finally:
            os.umask(usual)


async def test_a_guardian_that_died_while_idle_is_replaced(here):
    with process.reusing_guardians():
        idle = int((await run("echo $PPID", **here)).stdout)
        os.kill(idle, signal.SIGKILL)
        await asyncio.to_thread(os.waitid, os.P_PID, idle, os.WEXITED | os.WNOWAIT)
        assert (await run("echo fine", **here)).stdout == "fine\n"


def test_without_adoption_a_stray_is_found_by_its_marker():
    sleeper = [sys.executable, "-c", "print(flush=True); import time; time.sleep(120)"]
    marker = f"MARK_{os.getpid()}"
    options = {"stdout": subprocess.PIPE, "start_new_session": True}
    with (
        subprocess.Popen(["true"]) as former_guardian,
        subprocess.Popen(sleeper, env={**os.environ, marker: "1"}, **options) as stray,
        subprocess.Popen(sleeper, **options) as bystander,
    ):
        stray.stdout.readline()
        guardian.sweep(former_guardian.pid, marker)
        assert (stray.wait(30), bystander.poll()) == (-signal.SIGKILL, None)
        bystander.kill()


async def test_works_in_another_threads_event_loop(here):
    done = await asyncio.to_thread(asyncio.run, run("echo hi", **here))
    assert done.stdout == "hi\n"
