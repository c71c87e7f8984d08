"""Turns one finished run of a command into a verdict: a score, and feedback for the agent."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from selfmend.checks.comparison import SHARED_MESSAGES, compare
from selfmend.checks.diagnostics import batch, scoring
from selfmend.checks.diagnostics.reader import Diagnostics
from selfmend.checks.diagnostics.steps import Steps
from selfmend.checks.reports.report import LOADING, PATCHED, CaseResult, RunnerReport, can_select
from selfmend.checks.reports.scrubber import Scrubber
from selfmend.core.check import SKIPPED, DiagnosticCount, Fault, Verdict
from selfmend.core.text import clip, first_line, plural, some_of

EXIT_CODE_ONLY = "The check gave no per-test results, so its score is its exit code alone."
COUNTS_ONLY = "The runner counted its tests but did not name them, so only counts were compared."
NOT_INSTALLED = "cannot be imported. If it is a dependency, install it with --setup."
TIMED_OUT = "It was still running when its time was up, perhaps in an endless loop."
MAX_REASONS = 5
CRASHES = (134, 137, 139)
"""The exit codes after SIGABRT, SIGKILL and SIGSEGV."""

_RUNNERS = r"pytest|unittest|jest|vitest|cargo test|go test|node --test"
_RUNNER = re.compile(rf"(?:^|[;&] ?|-m |run |npx |/)(?:{_RUNNERS})(?: |$)")
_WITHHOLDS_REPORT = re.compile(
    r"[|>]| -(?:c|list)\b| --(?:no-run|co|collect|version|help|list|json|outputFile|test-reporter)"
)
_MISSING_MODULE = re.compile(
    r"No module named '(\w+)|Cannot find (?:module|package) '([@\w][\w@/.-]{0,200})'"
)

MAX_FEEDBACK = 4000
MAX_FAULTS = 50
MAX_MESSAGE = 900
MAX_READ = 40_000
MAX_LOG = 2000
NAMES_IN_A_GROUP = 3


@dataclass(frozen=True)
class CommandRun:
    """How one run of a check's command ended, and what its test runners reported."""

    command: str
    exit_code: int
    timed_out_after: float | None
    log: str
    """Scrubbed, and cut to its two ends."""
    reports: Sequence[RunnerReport]
    scrubber: Scrubber
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    steps: Steps = field(default_factory=Steps)
    seconds: float = 0.0


def grade(run: CommandRun, baseline: Verdict | None) -> Verdict:
    cases = compare(run.reports, baseline.tests if baseline else None)
    counts = Counter(case.outcome for case in cases)
    passes, failures = counts["passed"], counts["failed"]
    objections = list(_objections(run, cases, passes, failures))
    passed = not objections and not failures
    headlines = [f"{passes:,} of {plural(passes + failures, 'test')} passed."] if cases else []
    left, flagged = _diagnostics(run, cases, baseline)
    faults = [] if passed else [*_faults(run, cases, flagged), *flagged]
    score = 1.0 if passed else scoring.score(left, run.steps, passes, failures, baseline)
    return Verdict(
        score,
        _feedback([*headlines, *objections] or ["The command succeeded."], faults, failures, left),
        {"tests": passes / (passes + failures)} if passes + failures else {},
        passed=passed,
        suite_seconds=run.seconds if can_select(run.reports) else 0.0,
        tests={case.id: case.outcome for case in cases},
        faults=tuple(faults),
        notes=tuple(_notes(run, cases, faults, baseline)),
        diagnostics=left,
    )


def _diagnostics(
    run: CommandRun, cases: Sequence[CaseResult], baseline: Verdict | None
) -> tuple[DiagnosticCount | None, list[Fault]]:
    """What is left of them, and the batch to show. A command that exits with 0 has none."""
    if not run.exit_code:
        return None, []
    found = scoring.apart_from_tests(run.diagnostics, cases)
    if run.timed_out_after is not None or run.exit_code in CRASHES:
        found = replace(found, stopped=True)
    before = baseline.diagnostics if baseline else None
    left = scoring.count(found, run.steps, run.scrubber.folder, before)
    # A runner's report on tests that do not compile has the compiler's words already.
    reported = any(case.id.endswith(LOADING) and case.outcome == "failed" for case in cases)
    return left, [] if reported else batch.faults_of(found, run.scrubber)


def _objections(
    run: CommandRun, cases: Sequence[CaseResult], passes: int, failures: int
) -> Iterator[str]:
    """Every reason against a pass, other than a failed test."""
    if run.timed_out_after is not None:
        yield f"The check timed out after {run.timed_out_after:g} s."
        return
    unfinished = [report.runner for report in run.reports if not report.finished]
    if unfinished:
        yield f"The {unfinished[0]} run ended before it had finished (exit code {run.exit_code})."
    elif run.exit_code:
        if not (failures and run.reports):
            yield f"The command failed with exit code {run.exit_code}."
    elif not run.reports:
        if cases or (_RUNNER.search(run.command) and not _WITHHOLDS_REPORT.search(run.command)):
            yield "The command exited with 0 but reported no tests, which is not a pass."
    elif failures:
        yield "The command exited with 0, but that is not a pass unless every test runs and passes."
    elif not passes:
        yield "No test ran, which is not a pass."


def _faults(run: CommandRun, cases: Sequence[CaseResult], flagged: Sequence[Fault]) -> list[Fault]:
    counted = [report for report in run.reports if report.failures is not None]
    nameless = {case.id for report in counted for case in report.cases}
    failures = [case for report in counted for case in report.failures or ()]
    failures += [
        case
        for case in cases
        if case.outcome == "failed" and (case.message or case.id not in nameless)
    ]
    faults = _faults_of(failures, run.scrubber)
    explained = any(case.message and case.message not in SHARED_MESSAGES for case in failures)
    cut_short = any(not report.finished for report in run.reports)
    unlocated = any(found.subject.endswith(LOADING) and not found.trace for found in faults)
    errors = any(one.certain and not one.warning for one in run.diagnostics.kept)
    if flagged and errors and not (faults or cut_short or run.diagnostics.stopped):
        return []  # The diagnostics are all that the log has to say.
    if not faults or (run.log and (cut_short or unlocated or not explained)):
        position = len(faults) if explained else 0
        faults.insert(position, _log_fault(run))
    return faults


def _notes(
    run: CommandRun,
    cases: Sequence[CaseResult],
    faults: Sequence[Fault],
    baseline: Verdict | None,
) -> Iterator[str]:
    if not (run.reports or cases or run.diagnostics.kept or (baseline and baseline.diagnostics)):
        yield EXIT_CODE_ONLY
    if any(report.failures is not None for report in run.reports):
        yield COUNTS_ONLY
    if skips := [c for c in cases if c.outcome == "skipped" and not c.id.endswith(PATCHED)]:
        yield _skips_note(skips, run.scrubber)
    missing = _MISSING_MODULE.findall("\n".join(fault.message for fault in faults))
    for name in list(dict.fromkeys(python or node for python, node in missing))[:3]:
        if not run.scrubber.has_module(name):
            yield f"`{name}` {NOT_INSTALLED}"


def _skips_note(skips: Sequence[CaseResult], scrubber: Scrubber) -> str:
    """How many tests were skipped, with the commonest reasons."""
    reasons = Counter(first_line(scrubber.relative(case.reason)) for case in skips)
    counts = [f"{reason or 'no reason given'} ({n:,})" for reason, n in reasons.most_common()]
    return f"{SKIPPED}{plural(len(skips), 'test')}: {some_of(counts, MAX_REASONS)}."


def _faults_of(failures: Sequence[CaseResult], scrubber: Scrubber) -> list[Fault]:
    """A fault for each failure. Those with only a standard message come last."""
    ordered = sorted(failures, key=lambda case: case.message in SHARED_MESSAGES)
    return [
        Fault(
            first_line(scrubber.relative(case.id), 300),
            clip(scrubber.clean(case.message[:MAX_READ]), MAX_MESSAGE) or "Failed.",
            case.trace or scrubber.trace(case.message[:MAX_READ]),
        )
        for case in ordered[:MAX_FAULTS]
    ]


def _log_fault(run: CommandRun) -> Fault:
    """The end of the log, and its start too, where a compiler puts the error that matters."""
    log, end = run.log, run.log[-MAX_LOG * 3 // 4 :]
    shown = log if len(log) <= MAX_LOG else f"{log[: MAX_LOG // 4]}\n[…]\n{end}"
    if run.timed_out_after is not None:  # Some prompts show the faults without the headline.
        shown = f"{shown}\n{TIMED_OUT}".lstrip("\n")
    return Fault(run.command, shown or "It printed nothing.", run.scrubber.trace(log))


def _feedback(
    headlines: Sequence[str], faults: Sequence[Fault], failed: int, left: DiagnosticCount | None
) -> str:
    """The feedback for an agent. Equal faults are grouped; those that do not fit are counted."""
    groups: dict[tuple[str, str], list[str]] = {}
    flagged = [fault for fault in faults if left and fault.is_diagnostic]
    for fault in (one for one in faults if one not in flagged):
        place = f" ({fault.trace[-1].path}:{fault.trace[-1].line})" if fault.trace else ""
        groups.setdefault((fault.message, place), []).append(fault.subject)
    text, shown = " ".join([*headlines, batch.headline(left) if left else ""]).rstrip(), 0
    for (message, place), subjects in groups.items():
        names = some_of(subjects, NAMES_IN_A_GROUP)
        entry = f"\n\n{names}{place}\n  " + message.replace("\n", "\n  ")
        if shown and len(text) + len(entry) > MAX_FEEDBACK:
            break
        text += clip(entry, MAX_FEEDBACK)
        shown += len(subjects)
    if failed > shown:
        text += f"\n\n{plural(failed - shown, 'more failure')} not shown."
    if left and flagged:
        room = max(MAX_FEEDBACK - len(text), MAX_FEEDBACK // 4)
        text += "\n\n" + batch.listing(flagged, left.total, lambda listed: len(listed) <= room)
    return text
