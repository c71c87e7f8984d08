"""Describes a result to a team: as a commit's message, and as the text of a pull request."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence

from selfmend.api.results import Result
from selfmend.core.durations import format_duration
from selfmend.core.ending import FINISHED
from selfmend.core.findings import Finding, by_severity
from selfmend.core.markup import code, fenced, inert, inline, one_line
from selfmend.core.text import clip, figure, first_line, harmless, plural
from selfmend.core.tree import is_lone_task

WIDTH = 72
MAX_LISTED = 20
MAX_LINE = 200
MAX_BLOCK = 4_000


def commit_message(result: Result) -> str:
    """What was wrong and what proves the fix. It holds no word of an agent's."""
    subject = first_line(one_line(_subject(result)), WIDTH).removesuffix(".")
    paragraphs = [subject]
    if (task := clip(result.task, MAX_BLOCK)) and one_line(task).removesuffix(".") != subject:
        # The user's own words may close an issue.
        paragraphs.append(f"The task:\n{textwrap.indent(harmless(task), '    ')}")
    faults = [f"{one.name}: {one.fault}" if one.fault else one.name for one in result.fixed]
    doubts = [str(one) for one in result.findings if one.severity != "note"]
    paragraphs += [
        _section("The tasks:", _tasks(result)),
        _section("What was wrong:", faults),
        textwrap.fill(inert(_proof(result)), WIDTH, break_on_hyphens=False),
        _section("Checked with:", result.checks, one_line),  # The user's own, and fit to run.
        _section("Accepted in spite of:", doubts),
        f"Selfmend-Run: {result.run_id}",
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def markdown(result: Result) -> str:
    """The text of a pull request, or the summary of a CI job."""
    return "\n\n".join(filter(None, _blocks(result))) + "\n"


def _blocks(result: Result) -> Iterator[str]:
    yield f"## {inline(_subject(result))}"
    if result.task and result.task != result.title:
        yield fenced(clip(result.task, MAX_BLOCK))
    if result.status in FINISHED:
        yield inline(_proof(result))
    else:
        yield f"**Not verified:** {code(result.status)}"
        yield fenced(clip(result.recommendation, MAX_BLOCK))
    yield _list("Tasks", [inline(clip(task, MAX_LINE)) for task in _tasks(result)])
    yield _list("Checks", [code(clip(command, MAX_LINE)) for command in result.checks])
    only_tests = all(one.is_test for one in result.fixed)
    yield _list(
        f"{'Tests' if only_tests else 'Faults'} fixed: {len(result.fixed):,}",
        [
            code(clip(one.name, MAX_LINE)) + (f": {code(one.fault)}" if one.fault else "")
            for one in result.fixed
        ],
    )
    findings = [_finding(one) for one in by_severity(result.findings)]
    passed = any(attempt.passed for attempt in result.history)
    yield _list("Findings", findings) or ("### Findings\n\nNone." if passed else "")
    yield _list("Notes", [inline(clip(note, 2 * MAX_LINE)) for note in result.notes])
    spend = f"{result.usage.summary}, {format_duration(result.seconds)}"
    base = f", on {code(result.base_commit[:12])}" if result.base_commit else ""
    yield f"### Cost\n\n{inline(spend.capitalize())}. selfmend run {code(result.run_id)}{base}."


def _subject(result: Result) -> str:
    if not is_lone_task(result.kind):
        return f"Carry out {result.title}"
    if result.kind == "fix" and not result.task and len(result.fixed) == 1:
        return f"Fix {inert(result.fixed[0].name)}"
    return result.title


def _tasks(result: Result) -> list[str]:
    """What a plan's agents have done. Its title names only a file."""
    nodes = () if is_lone_task(result.kind) else result.nodes
    done = (one for one in nodes if one.kind == "Agent" and one.status == "done")
    return [f"{one.path}: {one_line(one.label)}" for one in done]


def _proof(result: Result) -> str:
    said = first_line(result.recommendation, 1_000)
    if (metric := result.metric) and metric.after is not None and result.kind != "optimize":
        said += f" The metric went from {figure(metric.before)} to {figure(metric.after)}."
    return said


def _finding(finding: Finding) -> str:
    place = code(f"{clip(finding.path, MAX_LINE)}:{finding.line}")
    message = inline(clip(finding.message, MAX_LINE))
    signs = "".join(f"\n  - {inline(clip(sign, MAX_LINE))}" for sign in finding.evidence[:3])
    return f"**{finding.severity.capitalize()}**, {code(finding.kind)} at {place}: {message}{signs}"


def _list(heading: str, items: Sequence[str]) -> str:
    lines = "\n".join(f"- {item}" for item in _some(items))
    return f"### {heading}\n\n{lines}" if items else ""


def _section(heading: str, lines: Sequence[str], as_line: Callable[[str], str] = inert) -> str:
    """Indented, so that git takes no line for a trailer, a comment or the start of a patch."""
    shown = (f"    {as_line(clip(line, 2 * MAX_LINE))}".rstrip() for line in _some(lines))
    return "\n".join([heading, *shown]) if lines else ""


def _some(items: Sequence[str]) -> Iterable[str]:
    rest = len(items) - MAX_LISTED
    return [*items[:MAX_LISTED], f"and {plural(rest, 'other')}"] if rest > 0 else items
