"""Starts and resumes runs in child processes, which neither block a server nor end with it.

The child runs this module. It reads its request from standard input, and reports in JSON lines.
"""

import asyncio
import json
import os
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Literal

from selfmend.api import changes, details, runs, tasks, verification, waiting
from selfmend.api.launch import Watcher
from selfmend.core.change import Change
from selfmend.core.errors import NotFoundError, SelfmendError, UsageError
from selfmend.core.events import AgentAsked, Event, RunStarted

Decision = Literal["approve", "reject", "rollback"]

TOKENS = ("SELFMEND_TOKEN", "SELFMEND_RECORD_TOKEN")
"""The server's tokens. No agent may inherit them, or it could approve its own changes."""
START_SECONDS = 120
SETTLE_SECONDS = 20
"""How long a new run is watched for a fault in its settings, unless it reaches an agent sooner."""


def fix(directory: Path, task: str, given: Mapping[str, Any]) -> str:
    """Starts a fix, and returns the id of the new run."""
    return _spawn(directory, {"task": task, "given": given}, SETTLE_SECONDS)


def verify(
    directory: Path, given: Mapping[str, Any], wait: float, *, base: str | None, staged: bool
) -> str:
    """Starts to verify a change, and returns the run's id once it ends, or after `wait` seconds."""
    return _spawn(directory, {"change": {"base": base, "staged": staged}, "given": given}, wait)


def resume(directory: Path, reference: str) -> str:
    """Returns the run's id once it is going."""
    return _spawn(directory, {"run": reference}, 0)


def answer(directory: Path, reference: str, node: str, text: str) -> str:
    run_id, taken = asyncio.run(runs.leave_answer(directory, reference, node, text, {}))
    return run_id if taken else _spawn(directory, {"run": run_id, "answered": text}, 0)


def decide(directory: Path, reference: str, decision: Decision, reason: str = "") -> Change:
    """Approves, rejects or rolls back a change. A run that waited for the approval is resumed."""
    if decision == "reject":
        return changes.reject(directory, reference, reason)
    change: Change = getattr(changes, decision)(directory, reference)
    run_id = change.run_id if decision == "approve" else None
    try:
        if run_id and details.show(directory, run_id).status in waiting.STALLED:
            resume(directory, run_id)
    except NotFoundError:
        pass  # `gc` has deleted the run. The change is for the next one.
    except SelfmendError as error:
        said = f"Change {change.id} is approved, but its run did not resume. {error}"
        raise UsageError(said) from error
    return change


def _spawn(directory: Path, request: Mapping[str, Any], settle: float) -> str:
    reports: SimpleQueue[dict[str, Any]] = SimpleQueue()
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(directory.resolve())],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={name: value for name, value in os.environ.items() if name not in TOKENS},
        start_new_session=True,
    )
    threading.Thread(target=_communicate, args=(child, request, reports), daemon=True).start()
    report: dict[str, Any] = {}
    with suppress(Empty):
        report |= reports.get(timeout=START_SECONDS)
        report |= reports.get(timeout=settle)
    if "error" in report:
        raise (UsageError if report["usage"] else SelfmendError)(report["error"])
    if "run_id" not in report:
        raise SelfmendError("The run's process did not start. Try it in a terminal to see why.")
    return str(report["run_id"])


def _communicate(
    child: "subprocess.Popen[bytes]",
    request: Mapping[str, Any],
    reports: SimpleQueue[dict[str, Any]],
) -> None:
    with suppress(BrokenPipeError), child:
        assert child.stdin
        child.stdin.write(json.dumps(request).encode())
        child.stdin.close()
        for line in child.stdout or ():
            reports.put(json.loads(line))
    reports.put({})


def _main(directory: Path) -> None:
    request, line = json.load(sys.stdin), os.dup(1)
    os.dup2(2, 1)  # A plan's own code may print.

    def report(**fields: object) -> None:
        with suppress(OSError):  # The server may be gone.
            os.write(line, json.dumps(fields).encode() + b"\n")

    started = threading.Event()

    def on_event(event: Event) -> None:
        if isinstance(event, RunStarted):
            started.set()
            report(run_id=event.run_id)
        elif isinstance(event, AgentAsked):
            report()

    watcher = Watcher(on_event, signals=True)
    if "run" in request:
        run, answered = request["run"], request.get("answered", "")
        work = runs.resume(directory, run, None, {}, watcher, answered=answered, detached=True)
    elif "change" in request:
        work = verification.judge(directory, request["given"], watcher, **request["change"])
    else:
        work = tasks.fix(directory, request["task"], request["given"], watcher)
    try:
        result = asyncio.run(work)
        if result.status == "human_needed" and not started.is_set():
            raise UsageError(result.recommendation)  # The user is on another branch.
        report(run_id=result.run_id)
    except (SelfmendError, OSError) as error:
        report(error=str(error), usage=isinstance(error, UsageError))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
