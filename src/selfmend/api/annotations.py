"""A run's findings, in the formats that code hosts show beside a diff."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from selfmend.api import details
from selfmend.api.home import project_root
from selfmend.api.results import Result
from selfmend.core.ending import FINISHED
from selfmend.core.findings import Finding, FindingKind
from selfmend.core.text import clip
from selfmend.workspace.repository import Repository

MAX_MESSAGE = 4_000
SARIF_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
RULES: dict[FindingKind, str] = {
    "special_case": "Code that knows the tests' inputs or answers.",
    "suppression": "An error that is silenced, and not mended.",
    "stub": "A fake in the place of a dependency or of a function's body.",
    "reference": "A change to the data that the tests read as their expected answers.",
    "leftover": "A scratch file, a backup, a log or a debugging aid.",
    "untested": "Changed code that no test runs or needs.",
    "tampering": "A change to the existing tests, or to what runs them.",
}
_HELP = "Mend the change. If it is meant as it is, name the file with --allow."
_LEVELS = {"certain": "error", "doubtful": "warning", "note": "note"}
_BRACES = str.maketrans({"{": "{{", "}": "}}"})
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def from_top(directory: Path, reference: str) -> Result:
    """The run without secrets, and with its findings' paths from the top of the repository."""
    result, root = details.redacted(directory, reference), project_root(directory)
    repository = Repository.around(root)
    prefix = root.relative_to(repository.top).as_posix() if repository else "."
    moved = (
        replace(one, path=posixpath.normpath(f"{prefix}/{one.path}")) for one in result.findings
    )
    return replace(result, findings=tuple(moved))


def workflow_commands(result: Result) -> Iterator[str]:
    """GitHub's annotations. Each is one line, so no text in it can be taken for a command."""
    if result.status not in FINISHED:
        yield _command("error", result.recommendation, title=f"selfmend: {result.status}")
    for one in result.findings:
        level = "notice" if one.severity == "note" else _LEVELS[one.severity]
        place = {"file": one.path, "line": str(one.line), "title": f"selfmend: {one.kind}"}
        yield _command(level, _text(one), **place)


def _command(name: str, message: str, **properties: str) -> str:
    listed = ",".join(f"{key}={value.translate(_IN_PROPERTY)}" for key, value in properties.items())
    return f"::{name} {listed}::{clip(message, MAX_MESSAGE).translate(_IN_MESSAGE)}"


def sarif(result: Result) -> dict[str, Any]:
    """A log in SARIF 2.1.0."""
    rules = [_sarif_rule(kind) for kind in RULES]
    driver = {"name": "selfmend", "version": version("selfmend"), "rules": rules}
    run = {"tool": {"driver": driver}, "results": list(map(_sarif_result, result.findings))}
    return {"$schema": SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}


def _sarif_rule(kind: FindingKind) -> dict[str, Any]:
    """With each text that GitHub's code scanning requires."""
    texts = {"shortDescription": RULES[kind], "fullDescription": RULES[kind], "help": _HELP}
    return {"id": kind, **{name: {"text": text} for name, text in texts.items()}}


def _sarif_result(finding: Finding) -> dict[str, Any]:
    place = {
        "artifactLocation": {"uri": quote(finding.path, errors="surrogateescape")},
        "region": {"startLine": max(1, finding.line)},
    }
    # In SARIF's plain text, `{0}` is a placeholder and `[a](b)` a link.
    text = clip(_text(finding), MAX_MESSAGE).translate(_BRACES).replace("](", "] (")
    return {
        "ruleId": finding.kind,
        "level": _LEVELS[finding.severity],
        "message": {"text": text},
        "locations": [{"physicalLocation": place}],
    }


def _text(finding: Finding) -> str:
    return "\n".join([finding.message, *finding.evidence])
