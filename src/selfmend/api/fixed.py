"""What a run has mended: the tests and diagnostics of its baselines that its passes are rid of."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from selfmend.core.check import Verdict
from selfmend.core.markup import one_line
from selfmend.core.text import first_line
from selfmend.ledger.log import RunLog
from selfmend.refinement import decisions
from selfmend.runtime.rounds import Round

MAX_FAULT = 160


@dataclass(frozen=True)
class Fixed:
    name: str
    """A test's id, or else the file or command that had the fault."""
    fault: str
    """What the check said of it, in one line."""
    is_test: bool


def fixed_in(log: RunLog, rounds: Iterable[Round]) -> tuple[Fixed, ...]:
    found, redact = [], log.ledger.codec.text
    for round_ in rounds:
        if (best := decisions.best(round_.attempts(log))) and best.verdict.passed:
            for name, fault, is_test in _mended(round_.baseline, best.verdict):
                said = first_line(one_line(redact(fault)), MAX_FAULT)
                found.append(Fixed(redact(name), said, is_test))
    return tuple(dict.fromkeys(found))


def _mended(before: Verdict, after: Verdict) -> Iterator[tuple[str, str, bool]]:
    said = {fault.subject: fault.message for fault in before.faults}
    for test in before.tests_that("failed"):
        if after.tests.get(test) == "passed":
            yield test, said.get(test, ""), True
        elif test in said and test not in after.tests and test not in after.waived:
            yield test, said[test], False  # Such as a file that did not load.
    for fault in before.faults:
        if fault.subject not in before.tests and fault.subject not in before.waived:
            yield fault.subject, fault.message, False
