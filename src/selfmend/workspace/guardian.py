"""The parent of a command. It ends all that the command started, whatever becomes of selfmend.

This file runs as a script in a session of its own, so a signal to selfmend's process group misses
it. It reads jobs from a socket, one at a time, and answers each with the exit code. The socket's
closing is the order to stop. Commands wait for it to start, so it imports as little as it can.
"""

import marshal
import os
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    import socket
else:  # The same but for enums, which would take a third of our time.
    import _signal as signal
    import _socket as socket

GRACE_SECONDS = 0.5
GIVE_UP_SECONDS = 10  # A process of another user, or one stuck in the kernel, cannot be ended.
PR_SET_CHILD_SUBREAPER = 36
STREAMS = 3
Job = tuple[list[str], str, dict[str, str], list[int]]
"""Arguments, folder, environment, and standard input, output and error."""


def main(inherited: int, marker: str, import_path: list[str]) -> None:
    adopts = adopt_orphans()
    sys.path[:] = import_path
    jobs = JobSocket(inherited)
    while job := jobs.receive():
        command = ChildProcess(job, marker)
        command.wait(jobs)
        command.signal(signal.SIGKILL)
        if not (adopts and reaped_all()):
            sweep(os.getpid(), marker)
            reaped_all()
        jobs.answer(command.exit_code)


def adopt_orphans() -> bool:
    """Have Linux hand us each descendant whose parent exits, so that none can slip away."""
    try:
        import ctypes

        return bool(ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)
    except (ImportError, AttributeError, OSError):
        return False


class JobSocket:
    """The socket to selfmend, and the signals that can also tell us to stop."""

    def __init__(self, inherited: int) -> None:
        # The copy is low enough for `select`, and is not passed on to commands.
        self._socket = socket.socket(fileno=os.dup(inherited))
        os.close(inherited)
        self._owner = os.getppid()
        self._signalled = False
        self._signals, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)

    def receive(self) -> Job | None:
        """The next job, or `None` once selfmend has closed the socket or died."""
        while not self._is_readable():
            if os.getppid() != self._owner:
                return None
        try:
            _, [(_, _, streams)], _, _ = self._socket.recvmsg(1, socket.CMSG_SPACE(4 * STREAMS))
            with os.fdopen(self._socket.fileno(), "rb", closefd=False) as job:
                argv, cwd, env = marshal.load(job)
        except (EOFError, OSError, ValueError):
            return None
        return argv, cwd, env, list(memoryview(streams).cast("i"))

    def answer(self, exit_code: int) -> None:
        try:  # noqa: SIM105 - contextlib is slow to import.
            self._socket.send(b"%d" % exit_code)
        except OSError:
            pass

    def should_stop(self) -> bool:
        """Whether to stop the command. Waits up to a second, or until a child exits."""
        return self._is_readable() or self._signalled or os.getppid() != self._owner

    def _is_readable(self) -> bool:
        ready = select.select([self._socket.fileno(), self._signals], [], [], 1)[0]
        signals = os.read(self._signals, 4096) if self._signals in ready else b""
        self._signalled = bool(set(signals) - {signal.SIGCHLD})
        return self._socket.fileno() in ready


class ChildProcess:
    def __init__(self, job: Job, marker: str) -> None:
        argv, cwd, env, streams = job
        self.exit_code = 128 + signal.SIGKILL
        self._running = True
        self._pid = os.fork()
        if self._pid == 0:
            execute(argv, cwd, {**env, marker: "1"}, streams)
        for stream in streams:
            os.close(stream)

    def wait(self, jobs: JobSocket) -> None:
        """Return when the command has exited, or has been told to and had its time."""
        while self._is_running() and not jobs.should_stop():
            pass
        deadline = time.monotonic() + GRACE_SECONDS
        if self._running:
            self.signal(signal.SIGTERM)
        while self._is_running() and time.monotonic() < deadline:
            time.sleep(0.005)

    def signal(self, number: int) -> None:
        try:  # noqa: SIM105
            os.killpg(self._pid, number)
        except OSError:
            pass

    def _is_running(self) -> bool:
        while self._running:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                break
            if pid == self._pid:
                code = os.waitstatus_to_exitcode(status)
                self.exit_code = code if code >= 0 else 128 - code
                self._running = False
        return self._running


def execute(argv: list[str], cwd: str, env: dict[str, str], streams: list[int]) -> None:
    """Turn this process into the command, or exit as a shell would."""
    code, subject = 126, cwd
    try:
        os.setpgid(0, 0)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these two.
            signal.signal(number, signal.SIG_DFL)
        os.chdir(cwd)
        subject = argv[0]
        os.execvpe(argv[0], argv, env)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        if isinstance(error, FileNotFoundError) and subject is not cwd:
            code, reason = 127, "command not found"
        os.write(2, os.fsencode(f"{subject}: {reason}\n"))
    finally:
        os._exit(code)


def reaped_all() -> bool:
    """Collect the children that are dead or dying, and say whether none is left."""
    deadline = time.monotonic() + 0.03
    try:
        while time.monotonic() < deadline:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                time.sleep(0.001)
    except ChildProcessError:
        return True
    return False


def sweep(guardian: int, marker: str) -> None:
    """Kill whatever is in a guardian's session or has its marker, and their descendants."""
    import contextlib

    import psutil

    deadline = time.monotonic() + GIVE_UP_SECONDS
    while time.monotonic() < deadline:
        family = {guardian}
        children: dict[int, list[int]] = {}
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
                    children.setdefault(process.ppid(), []).append(pid)
                    if os.getsid(pid) == guardian or marker in process.environ():
                        family.add(pid)
        parents = list(family)
        while parents:
            found = children.pop(parents.pop(), [])
            family.update(found)
            parents += found
        killed = False
        for pid in family - {guardian}:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                killed = True
        if not killed:
            return
        time.sleep(0.005)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], sys.argv[3:])
    os._exit(0)
