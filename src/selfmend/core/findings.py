"""What the review of a passing change reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

FindingKind = Literal[
    "special_case", "suppression", "stub", "reference", "leftover", "untested", "tampering"
]
Severity = Literal[
    "certain",  # The pass is refused.
    "doubtful",  # The pass is held for the user.
    "note",  # The pass stands.
]


@dataclass(frozen=True)
class Finding:
    kind: FindingKind
    severity: Severity
    path: str
    """Relative to the project, with forward slashes."""
    line: int
    """In the changed file, from 1."""
    message: str
    evidence: tuple[str, ...] = ()
    """Each sign that led to it, in a sentence that a reader can check."""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


def by_severity(findings: Iterable[Finding]) -> list[Finding]:
    """The gravest first."""
    return sorted(findings, key=lambda finding: get_args(Severity).index(finding.severity))
