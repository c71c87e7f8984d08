"""Prints runs, attempts and diffs for a person to read."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from rich.table import Table
from rich.text import Text

from selfmend.cli import trees
from selfmend.cli.terminal import plain, prose, say
from selfmend.core.durations import format_duration
from selfmend.core.ending import WAITING
from selfmend.core.findings import Finding, by_severity
from selfmend.core.markup import one_line
from selfmend.core.text import figure, first_line, plural, two_places
from selfmend.core.tree import OVER, is_lone_task
from selfmend.core.verification import VERIFY

if TYPE_CHECKING:
    from selfmend.api.listings import Listed
    from selfmend.api.results import AttemptReport, Result, RewriteReport

SHORT_DIFF_LINES = 60
SHORT_TREE_LINES = 40
_COLOURS = {"success": "green", "running": "cyan"} | dict.fromkeys(
    ("unchecked", "human_needed", "paused", "interrupted"), "yellow"
)
SHOWN_NOTES = 10
_SEVERITIES = {"certain": "bold red", "doubtful": "bold yellow", "note": "bold"}
_DIFF_STYLES = {"+++": "bold", "---": "bold", "+": "green", "-": "red", "@@": "cyan", "": "dim"}


def status(name: str) -> Text:
    return plain(name, f"bold {_COLOURS.get(name, 'red')}")


def conclusion(result: "Result") -> None:
    if result.plan:
        say(plain(f"\n{result.plan.text.rstrip()}"))
    elif not is_lone_task(result.kind):
        say()
        for line in trees.excerpt(result.nodes, SHORT_TREE_LINES):
            say(line)
    elif result.status == "success" and result.history and _has_own_diff(result):
        say()
        diff(result.solution, SHORT_DIFF_LINES)
    _rewrites([one for one in result.rewrites if one.status not in ("rejected", "rolled_back")])
    summary(result)


def summary(result: "Result") -> None:
    spend = f"{result.usage.summary}, {format_duration(result.seconds)}"
    findings(result.findings)
    say()
    say(status(result.status) + plain(f"  run {result.run_id}: {spend}", "dim"))
    say(prose(result.recommendation))
    for note in result.notes:
        say(prose(note, "dim"))
    if _has_own_diff(result):
        say(prose(_state_of_change(result)))


def findings(found: Sequence[Finding]) -> None:
    """Each is one line above its evidence, so that none can pass for another."""
    room = SHOWN_NOTES + sum(one.severity != "note" for one in found)
    if found:
        say()
    for one in by_severity(found)[:room]:
        label = plain(f"{one.severity} {one.kind}  ", _SEVERITIES[one.severity])
        say(label + prose(one_line(str(one))))
        for sign in one.evidence:
            say(prose(f"  - {one_line(sign)}", "dim"))
    if found[room:]:
        say(plain(f"… and {plural(len(found) - room, 'more note')}, which --json has", "dim"))


def _state_of_change(result: "Result") -> str:
    if commit := result.commit:
        place = f"the branch {commit.branch}" if commit.branch else "the detached HEAD"
        return (
            f"The change is the commit {commit.id[:12]} on {place}: "
            f"`selfmend show {result.run_id} --markdown`, `selfmend undo {result.run_id}`"
        )
    run, force = result.run_id, " --force" if result.failures else ""
    state, command = "not applied", f"apply {run}{force}"
    if result.applied:
        state, command = "applied", f"undo {run}"
    said = f"The change is {state}"
    if is_lone_task(result.kind):
        best = (one for one in result.history if one.iteration == result.best_iteration)
        # The user may have applied another attempt than the best.
        meant = (one for one in best if not result.applied or one.solution == result.solution)
        if any(not one.passed for one in meant):
            said = f"The best attempt has not passed, and is {state}"
    elif result.applied and any(n.applied is False and n.status in OVER for n in result.nodes):
        said, command = "The change is partly applied", f"apply {run}{force}"
    elif result.failures and result.applied:
        said = "The change is applied, but for the work that has not passed"
    elif result.failures:
        said = "The change holds work that has not passed, and is not applied"
    return f"{said}: `selfmend diff {run}`, `selfmend {command}`"


def details(result: "Result") -> None:
    say(plain(result.title, "bold"))
    is_plan = result.nodes and not is_lone_task(result.kind)
    if is_plan or any(node.subtasks for node in result.nodes):
        say(trees.whole(result.nodes))
        say(prose(f"`selfmend show {result.run_id} --frame N` for N up to {result.frames}", "dim"))
    for artifact in result.artifacts:
        say(plain(f"Artifact {artifact.name}: {plural(artifact.size, 'byte')}"))
    for question in result.questions if result.status not in WAITING else ():
        say(plain(f"{question.node} asks: {question.question}", "yellow"))
    for attempt in result.history:
        say()
        say(_heading(attempt))
        changes = (("Fixed", attempt.fixed), ("Broke", attempt.broke))
        lines = [f"{label}: {first_line(', '.join(ids), 300)}" for label, ids in changes if ids]
        for line in (*lines, *attempt.feedback.splitlines()):
            say(plain(f"  {line}", "dim"))
    for analysis in result.analyses:
        advice = "a rewrite" if analysis.rewrite else "no rewrite"
        say()
        say(plain(f"Analysis at frame {analysis.frame}, by {analysis.by}: {advice}", "bold"))
        say(prose(f"{analysis.reason}\n{analysis.metrics}", "dim"))
    _rewrites(result.rewrites)
    summary(result)


def diff(patch: str, limit: int | None = None) -> None:
    lines = [line for part in re.split(r"(?m)^(?=diff --git )", patch) for line in _readable(part)]
    for line in lines[:limit]:
        style = next(style for start, style in _DIFF_STYLES.items() if line.startswith(start))
        say(plain(line.removesuffix("\r"), style))
    if limit and lines[limit:]:
        say(plain(f"… and {plural(len(lines) - limit, 'more line')}", "dim"))


def _readable(patch: str) -> list[str]:
    """One file's patch without its encoded bytes, and with git's header only if that names it."""
    text, is_binary, _ = patch.partition("\nGIT binary patch\n")
    lines = [*text.split("\n"), "Binary content"] if is_binary else text.split("\n")[:-1]
    hidden = ("index ", "diff --git ") if "\n+++ " in text else ("index ",)
    return [line for line in lines if not line.startswith(hidden)]


def listing(runs: Sequence["Listed"]) -> None:
    if not runs:
        say(
            prose('No runs in this project yet. Start one with `selfmend fix --check "pytest -q"`.')
        )
        return
    table = Table(box=None, pad_edge=False, header_style="dim")
    for heading in ("run", "started", "status", "calls", "cost"):
        table.add_column(heading, no_wrap=True)
    table.add_column("task")
    for run in runs:
        started = f"{datetime.fromisoformat(run.started_at).astimezone():%b %d %H:%M}"
        spend = (str(run.usage.calls), run.usage.cost)
        table.add_row(run.run_id, started, status(run.status), *spend, plain(run.title))
    say(table)


def _rewrites(rewrites: Sequence["RewriteReport"]) -> None:
    for rewrite in rewrites:
        say()
        say(plain(f"Rewrite {rewrite.id}: {rewrite.status.replace('_', ' ')}", "bold"))
        # Whoever is to approve it must see all of it.
        diff(rewrite.diff, None if rewrite.status == "proposed" else SHORT_DIFF_LINES)


def _has_own_diff(result: "Result") -> bool:
    return result.kind != VERIFY and result.solution.startswith("diff --git")


def _heading(attempt: "AttemptReport") -> Text:
    node = "" if is_lone_task(attempt.node) else f"{attempt.node}: "
    outcome = f"score {two_places(attempt.score)}" if attempt.kind == "checked" else attempt.kind
    if attempt.metric is not None:
        outcome = f"{figure(attempt.metric)}, {'kept' if attempt.kept else 'dropped'}"
    style = "bold green" if attempt.passed else "bold"
    heading = plain(f"{node}Attempt {attempt.iteration}: {outcome}", style)
    maker = ", ".join(filter(None, [first_line(attempt.agent, 40), attempt.technique]))
    return heading + plain(f"  {maker}  ", "dim") + plain(attempt.approach)
