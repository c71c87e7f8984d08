"""The verbs that propose selfmend's changes to itself, show them, and decide about them."""

import shlex
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.padding import Padding
from rich.table import Table

from selfmend.cli import bench, lessons, prompts, reports
from selfmend.cli.improve_modes import require_one_mode
from selfmend.cli.outcomes import ELSEWHERE
from selfmend.cli.terminal import plain, prose, say
from selfmend.cli.verbs import Invocation, wait_for
from selfmend.core.durations import format_duration, parse_duration
from selfmend.core.errors import UsageError
from selfmend.core.text import clip, plural

if TYPE_CHECKING:
    from selfmend.api.tuning import CurrentPolicy, Cycle
    from selfmend.core.change import Change

Reference = Annotated[str, typer.Argument(metavar="ID", help="A change's id, or its start.")]
_COLOURS = {"proposed": "yellow", "applied": "cyan", "verified": "green", "rolled_back": "red"}
MIN_INTERVAL, MAX_INTERVAL = 0.1, 365 * 86_400
SHOWN_CHARACTERS = 200
_ORDERS = {
    "fixed": "as given",
    "success": "likeliest success first",
    "cost": "cheapest success first",
}


def changes(cli: Invocation) -> None:
    """List the changes to policies and workflows, newest first."""
    from selfmend.api.changes import listed, to_json

    found = listed(cli.directory)
    empty = "No changes yet. They come from `selfmend improve` or `propose`, or a Supervisor."
    cli.answer(
        [to_json(change) for change in found],
        partial(_describe, found, cli.directory) if found else partial(say, prose(empty)),
    )


def propose(
    cli: Invocation,
    task_type: Annotated[str, typer.Argument(metavar="TASK_TYPE", help="As `policy` lists it.")],
    prompt: Annotated[str | None, typer.Option(metavar="TEXT", help="A new prompt.")] = None,
    prompt_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A file that holds a new prompt.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A model to put first.")] = None,
    lesson: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Advice to add to the prompt.")
    ] = None,
    routing: Annotated[
        str | None, typer.Option(metavar="ORDER", help="fixed, success or cost.")
    ] = None,
    timeout: Annotated[
        str | None, typer.Option(metavar="TIME", help="For one call, as in 90s.")
    ] = None,
    retries: Annotated[
        int | None, typer.Option(metavar="N", help="Calls after a failed one.")
    ] = None,
    backoff: Annotated[
        str | None, typer.Option(metavar="TIME", help="The wait before the first retry.")
    ] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the record.")] = None,
) -> None:
    """Put a change of your own on trial. It is kept only if it proves better."""
    from selfmend.api.tuning import propose, read_prompt

    if prompt_file:
        if prompt is not None:
            raise UsageError("Give --prompt or --prompt-file, not both.")
        prompt = read_prompt(prompt_file)
    knobs = {"routing": routing, "timeout": timeout, "retries": retries, "backoff": backoff}
    given = {"prompt": prompt, "model": model, "lesson": lesson, "reason": reason, **knobs}
    _answer(cli, propose(cli.directory, task_type, **given))


def approve(cli: Invocation, change: Reference) -> None:
    """Apply a proposed change."""
    from selfmend.api.changes import approve

    _answer(cli, approve(cli.directory, change))


def reject(
    cli: Invocation,
    change: Reference,
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="Why. Whoever writes the next rewrite is told.")
    ] = "",
) -> None:
    """Turn down a proposed change."""
    from selfmend.api.changes import next_step, reject

    _answer(cli, rejected := reject(cli.directory, change, reason))
    if not cli.json and (advice := next_step(cli.directory, rejected)):
        say(prose(advice))


def rollback(cli: Invocation, change: Reference) -> None:
    """Take back a change to a policy or a workflow."""
    from selfmend.api.changes import rollback

    _answer(cli, rollback(cli.directory, change))


def _describe(found: Sequence["Change"], directory: Path) -> None:
    from selfmend.api.changes import as_they_stand

    there = "" if directory.resolve() == Path.cwd() else f" --dir {shlex.quote(str(directory))}"
    for index, change in enumerate(as_they_stand(directory, found)):
        if index:
            say()
        status = plain(change.status, f"bold {_COLOURS.get(change.status, 'dim')}")
        say(plain(f"{change.id}  ") + status + plain(f"  {change.kind} for {change.subject}"))
        label = "Outdated" if change.status == "proposed" else "No longer in effect"
        outdated = change.outdated and f"{label}: {change.outdated}"
        for sentence in filter(None, (change.reason, change.result, outdated)):
            say(Padding.indent(prose(sentence), 2))
        if change.diff:
            # Whoever is to approve it must see all of it.
            limit = None if change.status == "proposed" else reports.SHORT_DIFF_LINES
            reports.diff(change.diff, limit)
            if change.status == "proposed":
                which = f"{change.id}{there}"
                approval = "" if outdated else f"`selfmend approve {which}` or "
                say(prose(f"  {approval}`selfmend reject {which}`"))


def _answer(cli: Invocation, change: "Change") -> None:
    from selfmend.api.changes import to_json

    cli.answer(to_json(change), partial(_describe, [change], cli.directory))


def improve(
    cli: Invocation,
    every: Annotated[
        str | None, typer.Option(metavar="TIME", help="Repeat until stopped, as in 1h.")
    ] = None,
    replay: Annotated[
        bool, typer.Option("--replay", help="Also rerun stored tasks under old and new policy.")
    ] = False,
    write_lessons: Annotated[
        bool, typer.Option("--lessons", help="Have an agent write lessons from recurring failures.")
    ] = False,
    prompt_for: prompts.TaskType = None,
    agent: prompts.Agent = None,
    prompt_file: prompts.First = None,
    examples: prompts.Examples = None,
    columns: prompts.Columns = None,
    scorer: prompts.Scorer = None,
    judge: prompts.Judge = None,
    reflector: prompts.Reflector = None,
    calls: prompts.Calls = None,
    jobs: prompts.Jobs = None,
    on_bench: bench.OnBench = False,
    lesson: bench.Lesson = None,
    change: bench.ChangeId = None,
    tasks: bench.Tasks = None,
    since: bench.Since = None,
    max_lines: bench.MaxLines = None,
    max_files: bench.MaxFiles = None,
    import_file: bench.Import = None,
    budget: bench.Budget = None,
    yes: bench.Yes = False,
    fresh: bench.Fresh = False,
) -> int:
    """Judge the changes on trial, and propose new ones for what keeps going wrong."""
    flags = prompts.Flags(
        agent, prompt_file, examples, columns, scorer, judge, reflector, calls, jobs
    )
    wanted = (tasks, since, max_lines, max_files, import_file)
    trying = bench.Trying(lesson, change, *wanted, budget, yes, fresh)
    modes = {
        "prompt_for": prompt_for,
        "lessons": write_lessons,
        "bench": on_bench,
        "replay": replay,
    }
    require_one_mode({**modes, "every": every, **vars(flags), **vars(trying)}, cli.settings)
    if prompt_for is not None:
        return prompts.search(cli, prompt_for, flags, _describe, fresh=fresh)
    if write_lessons:
        return lessons.write(cli, agent, _describe)
    if on_bench:
        return bench.try_change(cli, agent, trying)
    if every is None:
        cycle = _cycle(cli, replay)
        cli.answer(_cycle_json(cycle), partial(_show_cycle, cycle, cli.directory, {}))
        return 0
    return _repeat(cli, _interval(every), replay)


def _repeat(cli: Invocation, seconds: float, replay: bool) -> int:
    from selfmend.api.outcomes import project_config

    last = None
    shown: dict[str, Change] = {}
    project_config(cli.directory)  # Wrong use is refused now, not every hour.
    try:
        while True:
            try:
                last = _cycle(cli, replay)
            except Exception as error:
                _tell(f"This cycle failed: {error}", "red")
            else:
                if not cli.json:
                    _show_cycle(last, cli.directory, shown)
                shown = {change.id: change for change in last.changes}
            _tell(f"{time.strftime('%F %T')}  The next cycle is in {format_duration(seconds)}.")
            time.sleep(seconds)
    except KeyboardInterrupt:
        cli.answer(_cycle_json(last) if last else {"format": 1}, lambda: None)
        return 130


def policy(cli: Invocation) -> None:
    """Show each task type's policy, and the changes on trial."""
    from selfmend.api.tuning import policies

    found = policies(cli.directory)
    listed = [one.to_json() for one in found]
    cli.answer({"format": 1, "policies": listed}, partial(_show_policies, found))


def _cycle(cli: Invocation, replay: bool) -> "Cycle":
    from selfmend.api.tuning import improve

    if not replay:
        return improve(cli.directory)
    from selfmend.api.replays import improve_by_replay

    return wait_for(improve_by_replay(cli.directory, cli.settings, _tell))


def _tell(text: str, style: str = "dim") -> None:
    say(plain(text, style), stderr=True)


def _interval(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise UsageError(f"--every cannot be {text!r}: {error}.") from None
    if not MIN_INTERVAL <= seconds <= MAX_INTERVAL:
        raise UsageError(f"--every cannot be {text!r}: it should be from 0.1s to 365d.")
    return seconds


def _cycle_json(cycle: "Cycle") -> dict[str, Any]:
    from selfmend.api.changes import to_json

    return {"format": 1, **asdict(cycle), "changes": [*map(to_json, cycle.changes)]}


def _show_cycle(cycle: "Cycle", directory: Path, shown: Mapping[str, "Change"]) -> None:
    """Prints a cycle. A change that was already `shown` gets one line, if its result is new."""
    if cycle.health is None:
        sources = "Runs record their outcomes, and `selfmend observe` adds others."
        say(prose(f"Health: no data. {sources}\n{ELSEWHERE}"))
    else:
        counts = f"{plural(cycle.outcomes, 'outcome')}, {plural(cycle.patterns, 'pattern')}"
        say(plain(f"Health {cycle.health:.2f}", "bold") + plain(f"  {counts}", "dim"))
    if done := cycle.replay:
        said = f"Replayed {plural(done.tasks, 'task')} twice: {done.usage.summary}."
        idle = "No stored task is left that could test a change on trial."
        say(prose(f"{said} {done.stopped}".strip() if done.tasks or done.stopped else idle))
    moved = []
    for change in cycle.changes:
        before = shown.get(change.id)
        if before is None or before.status != change.status:
            moved.append(change)
        elif before.result != change.result:
            say(plain(f"{change.id}  {change.subject}  ") + prose(change.result))
    if moved:
        say()
        _describe(moved, directory)
    elif cycle.outcomes and not cycle.changes:
        say(prose("Nothing new to propose, and nothing on trial."))


def _show_policies(found: Sequence["CurrentPolicy"]) -> None:
    from selfmend.core.memory import DEFAULT_MEMORY

    if not found:
        say(prose("No policies yet. A task type gets one with its first run or outcome."))
        say(prose(ELSEWHERE))
    for index, one in enumerate(found):
        now = one.policy
        rows = [
            ("timeout", format_duration(now.timeout) if now.timeout >= 60 else f"{now.timeout:g}s"),
            ("retries", f"{now.retries}, the first after {now.backoff:g}s" if now.retries else "0"),
            ("models", now.ladder and f"{', '.join(now.ladder)} ({_ORDERS[now.routing]})"),
            ("prompt", now.prompt and clip(" ".join(now.prompt.split()), SHOWN_CHARACTERS)),
            ("feedback", now.feedback_wait and f"awaited for {format_duration(now.feedback_wait)}"),
            ("memory", now.memory != DEFAULT_MEMORY and (", ".join(now.memory) or "none")),
            *(("lesson", lesson) for lesson in now.lessons),
            *(("on trial", f"{trial.id}: {_additions(trial.diff)}") for trial in one.trials),
        ]
        table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
        for name, value in rows:
            if value:
                table.add_row(plain(name, "dim"), plain(value))
        say(
            plain("\n" * bool(index) + now.task_type, "bold")
            + plain(f"  version {now.version}", "dim")
        )
        say(table)


def _additions(diff: str) -> str:
    added = ", ".join(line[1:] for line in diff.splitlines() if line.startswith("+"))
    return clip(added, SHOWN_CHARACTERS) or "a shorter prompt"
