"""Shows a run as it goes: live in a terminal, as plain lines in a pipe."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.text import Text

from selfmend.cli import trees
from selfmend.cli.terminal import console, plain, prose
from selfmend.core import events
from selfmend.core.backend import Progress
from selfmend.core.events import Event, OnEvent
from selfmend.core.text import harmless
from selfmend.core.tree import NodeReport, is_lone_task

_TAIL_LINES = 6


@contextmanager
def progress(*, stderr: bool) -> Iterator[OnEvent]:
    if not console(stderr=stderr).is_terminal:
        yield _without_echoes(_Lines(stderr))
        return
    output = console(stderr=stderr, terminal=True)  # It keeps writing, and so notices a hang-up.
    screen = _Screen(output)
    with Live(screen, console=output, transient=True, redirect_stdout=not stderr):
        yield _without_echoes(screen)


def _without_echoes(show: OnEvent) -> OnEvent:
    """Wraps `show` so that a stuck task's cause is shown only when it changes."""
    causes: dict[str, str] = {}

    def on_event(event: Event) -> None:
        if isinstance(event, events.InterventionTriggered):
            if causes.get(event.node) == event.root_cause:
                return
            causes[event.node] = event.root_cause
        show(event)

    return on_event


def _line(event: Event) -> str:
    node = getattr(event, "node", "")
    label = node if node.startswith("[") else f"[{node}]"
    return str(event) if not node or is_lone_task(node) else f"{label} {event}"


class _Lines:
    def __init__(self, stderr: bool) -> None:
        self._stream = sys.stderr if stderr else sys.stdout
        self._downloaded = -1

    def __call__(self, event: Event) -> None:
        if self._worth_a_line(event):
            by_agent = isinstance(event, events.AgentProgressed) and event.progress.kind == "tool"
            indent = "  " if by_agent else ""
            with suppress(OSError):  # A reader that went away must not end the run.
                print(indent + harmless(_line(event)), file=self._stream, flush=True)

    def _worth_a_line(self, event: Event) -> bool:
        if isinstance(event, events.NodeChanged):
            return event.status != "pending"
        if isinstance(event, events.StillWorking | events.BenchProgressed):
            return True
        if not isinstance(event, events.AgentProgressed):
            return event.stored and not isinstance(event, events.RunFinished)
        step = event.progress
        if step.kind == "download" and step.total:
            earlier, self._downloaded = self._downloaded, 10 * step.done // step.total
            return earlier != self._downloaded
        return step.kind == "tool"


class _Screen:
    """Finished steps scroll up. Below them are the plan, a spinner and the latest output."""

    def __init__(self, output: Console) -> None:
        self._output = output
        self._spinner = Spinner("dots", "Starting", style="cyan")
        self._bar: ProgressBar | None = None
        self._tail = ""
        self._nodes: dict[str, NodeReport] = {}

    def __call__(self, event: Event) -> None:
        match event:
            case (
                events.AgentProgressed(progress=Progress(kind="download", done=done, total=total))
                | events.BenchProgressed(done=done, total=total)
            ):
                self._spinner.text = plain(str(event))
                self._bar = ProgressBar(total or None, done, width=50)
            case events.AgentProgressed(progress=step):
                text = step.text if step.kind == "text" else f"\n{step.text}\n"
                self._tail = (self._tail + text)[-2_000:]
            case events.AgentAsked() | events.CheckStarted():
                self._spinner.text, self._bar, self._tail = plain(_line(event)), None, ""
            case events.StillWorking():
                self._spinner.text = plain(_line(event))
            case events.PlanRendered():
                self._nodes |= {node.path: node for node in event.nodes}
                for path in event.removed:
                    self._nodes.pop(path, None)
            case events.NodeChanged(node=path, status=status) if path in self._nodes:
                self._nodes[path] = replace(self._nodes[path], status=status)
                self._follow(event)
            case events.TaskDecomposed(node=path) if path in self._nodes:
                self._nodes[path] = replace(self._nodes[path], subtasks=event.subtasks)
            case events.RunFinished():
                pass
            case _:
                self._output.print(prose(_line(event), _style(event)))

    def _follow(self, event: events.NodeChanged) -> None:
        if event.status == "running":
            self._spinner.text, self._tail = plain(event.node), ""
        elif event.detail:
            self._output.print(prose(_line(event), "red" if event.status == "failed" else "yellow"))

    def __rich__(self) -> RenderableType:
        lines = [line for line in harmless(self._tail).splitlines() if line.strip()]
        tail = [
            Text(f"  {line}", "dim", no_wrap=True, overflow="ellipsis")
            for line in lines[-_TAIL_LINES:]
        ]
        room = max(3, self._output.height - _TAIL_LINES - 8)
        tree = trees.excerpt(list(self._nodes.values()), room)
        for line in tree:
            line.no_wrap, line.overflow = True, "ellipsis"
        return Group(*tree, self._spinner, *filter(None, [self._bar]), *tail)


def _style(event: Event) -> str:
    match event:
        case events.AttemptFinished(passed=True) | events.Applied():
            return "green"
        case events.AttemptFinished(kind="breach") | events.Notice(warning=True) | events.Waiting():
            return "yellow"
        case events.Notice():
            return "dim"
    return ""
