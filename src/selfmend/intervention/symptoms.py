"""Reads a verdict and a task: what is missing, which failures belong together, what is asked."""

import re
from collections import defaultdict

from selfmend.code.paths import is_test
from selfmend.core.check import Fault, Verdict
from selfmend.core.text import clip, first_line

_ABSENT = re.compile(
    r"""(?:No\ module\ named|cannot\ import\ name|Cannot\ find\ (?:module|package)
        |No\ such\ file\ or\ directory:|unresolved\ import)\ ['"`]([\w./@-]{1,200})
      | module\ '[\w.]{1,200}'\ has\ no\ attribute\ '(\w{1,200})
      | \b([\w.-]{1,80}):\ (?:command\ )?not\ found
      | \b([\w./-]{1,200}):\ No\ such\ file""",
    re.VERBOSE,
)
_RAISED = re.compile(r"\b\w+(?:Error|Exception): .+")
_VARIABLE = re.compile(r"0x[0-9a-f]+|\d+(?:\.\d+)?|(?:/[\w.-]+){2,}")
_CALL = re.compile(r"\b([A-Za-z_]\w*)\(")
_STOCK_WORDS = {
    *("assertionerror", "assert", "not", "true", "false", "none", "failed", "is", "in"),
    *("it", "scored", "and", "needs", "printed", "nothing"),
}
_SENTENCE_END = re.compile(r"(?<=[a-z)`'\"][.;?!])\s+(?=[A-Z`])|\n\s*(?:[-*•]|\d{1,2}[.)])\s+")
_SOFT = re.compile(
    r"\b(?:prefer(?:ably)?|ideally|if possible|if you can|nice to have|optional(?:ly)?|try to)\b",
    re.IGNORECASE,
)
_READ = 20_000
_SUMMARY = 600


def messages(verdict: Verdict) -> str:
    return clip("\n".join(fault.message for fault in verdict.faults) or verdict.feedback, _READ)


def raised_in(message: str) -> str:
    """The last exception that it names, with its text."""
    found: list[str] = _RAISED.findall(message)
    return found[-1] if found else ""


def headline(message: str) -> str:
    """A failure on one line. A traceback's first says nothing."""
    is_traceback = message.lstrip().startswith("Traceback ")
    return first_line((is_traceback and raised_in(message)) or message, 200)


def summary(verdict: Verdict) -> str:
    """What is wrong, on one line. Free text is taken whole: its first line may be a heading."""
    if verdict.faults:
        return headline(messages(verdict))
    return clip(" ".join(messages(verdict).split()), _SUMMARY)


def absent(verdict: Verdict) -> str | None:
    """The module, name, file or program that the check could not find."""
    found = _ABSENT.search(messages(verdict))
    return next(filter(None, found.groups())) if found else None


def signature(verdict: Verdict) -> str:
    """The first failure without its numbers and paths: equal for the same fault elsewhere.

    It is empty where the message could be that of any fault.
    """
    message = verdict.faults[0].message if verdict.faults else verdict.feedback
    lines = clip(message, _READ).strip().splitlines()
    telling = next((line for line in lines if re.search(r"\w(?:Error|Exception)\b", line)), None)
    masked = _VARIABLE.sub("#", first_line(telling or "\n".join(lines), 300))
    return masked if set(re.findall("[a-z]{2,}", masked.lower())) - _STOCK_WORDS else ""


def groups(verdict: Verdict) -> dict[str, list[Fault]]:
    """The failed tests by the code that they exercise, smallest group first."""
    grouped: defaultdict[str, list[Fault]] = defaultdict(list)
    for fault in verdict.faults:
        if fault.subject in verdict.tests:
            grouped[_topic(fault)].append(fault)
    return dict(sorted(grouped.items(), key=lambda group: len(group[1])))


def _topic(fault: Fault) -> str:
    if call := _CALL.search(fault.message[:2_000]):
        return call[1]
    sources = [frame.path for frame in fault.trace if not is_test(frame.path)]
    return sources[-1] if sources else fault.subject.partition("[")[0]


def requirements(task: str) -> list[str]:
    """Its sentences and list items. A task that holds code is not taken apart."""
    parts = [task] if "```" in task else _SENTENCE_END.split(f"\n{task}")
    return [part.strip() for part in parts if part.strip()]


def is_preference(requirement: str) -> bool:
    return bool(_SOFT.search(requirement))


def topics(text: str) -> set[str]:
    return set(re.findall(r"[a-z][a-z0-9]{2,}", text[:20_000].lower()))
