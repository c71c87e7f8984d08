"""Puts failures into a few lines that an agent can act on."""

from collections.abc import Sequence

from selfmend.checks.comparison import SHARED_MESSAGES
from selfmend.checks.reports.report import Case
from selfmend.checks.reports.scrubber import Scrubber
from selfmend.core.check import Finding
from selfmend.core.text import clip, first_line, plural

MAX_FEEDBACK = 4000
MAX_FINDINGS = 50
MAX_MESSAGE = 900
MAX_READ = 40_000
MAX_LOG = 2000
NAMES_IN_A_GROUP = 3


def findings_of(failures: Sequence[Case], scrubber: Scrubber) -> list[Finding]:
    """Failures with something of their own to say come first."""
    ordered = sorted(failures, key=lambda case: case.message in SHARED_MESSAGES)
    return [
        Finding(
            first_line(scrubber.relative(case.id), 300),
            clip(scrubber.clean(case.message[:MAX_READ]), MAX_MESSAGE) or "Failed.",
            case.trace or scrubber.trace(case.message[:MAX_READ]),
        )
        for case in ordered[:MAX_FINDINGS]
    ]


def log_finding(label: str, log: str, scrubber: Scrubber) -> Finding:
    """The end of the log, and its start too, where a compiler puts the error that matters."""
    end = log[-MAX_LOG * 3 // 4 :]
    shown = log if len(log) <= MAX_LOG else f"{log[: MAX_LOG // 4]}\n[…]\n{end}"
    return Finding(label, shown or "It printed nothing.", scrubber.trace(log))


def describe(headlines: Sequence[str], findings: Sequence[Finding], failed: int) -> str:
    """Findings that say the same are said once; those that do not fit are counted."""
    groups: dict[tuple[str, str], list[str]] = {}
    for finding in findings:
        place = f" ({finding.trace[-1].path}:{finding.trace[-1].line})" if finding.trace else ""
        groups.setdefault((finding.message, place), []).append(finding.subject)
    text, shown = " ".join(headlines), 0
    for (message, place), subjects in groups.items():
        names = ", ".join(subjects[:NAMES_IN_A_GROUP])
        if len(subjects) > NAMES_IN_A_GROUP:
            names += f" and {len(subjects) - NAMES_IN_A_GROUP} more"
        entry = f"\n\n{names}{place}\n  " + message.replace("\n", "\n  ")
        if shown and len(text) + len(entry) > MAX_FEEDBACK:
            break
        text += clip(entry, MAX_FEEDBACK)
        shown += len(subjects)
    if failed > shown:
        text += f"\n\n{plural(failed - shown, 'more failure')} not shown."
    return text
