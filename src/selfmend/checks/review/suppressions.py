"""Finds new code that silences the check's tools, or swallows errors wholesale."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from selfmend.checks.review.change import Change, ChangedFile
from selfmend.checks.review.expressions import Expressions
from selfmend.code.trees.nodes import Node
from selfmend.core.findings import Finding, Severity


@dataclass(frozen=True)
class Directives:
    tools: str
    """Each of these is a pattern: for the tools' names in the check, and for what they obey."""
    line: str
    file: str = "(?!)"


_DIRECTIVES = (
    Directives(
        "d?mypy|(?:based)?pyright|pyre|pytype|ty|pyrefly",
        r"#\s*(?:type|pyright|ty|pyrefly):\s*ignore|#\s*pyre-(?:ignore|fixme)|#\s*pytype:\s*disable"
        r"|@(?:typing\.)?no_type_check\b"
        r"|\bcast\(\s*\W?(?:\w+\.)?Any\b|\bif not (?:\w+\.)?TYPE_CHECKING",
        r"^#\s*mypy:.*(?:ignore[-_]errors|disable[-_]error|allow[-_]|no[-_]|ignore[-_]missing|=\s*False)"
        r"|^#\s*type:\s*ignore|^#\s*pyright:.*(?:basic|=\s*(?:false|none))|^#\s*pyre-ignore-all"
        r"|^#\s*pytype:\s*skip-file",
    ),
    Directives(
        "ruff|flake8|pycodestyle|pydocstyle",
        r"(?i)#\s*noqa\b|#\s*ruff:\s*(?:disable|ignore)",
        r"(?i)#\s*(?:ruff|flake8)\s*:\s*noqa",
    ),
    Directives(
        "pylint", r"#\s*pylint:\s*disable", r"#\s*pylint:\s*skip-file|^#\s*pylint:\s*disable\s*="
    ),
    Directives("bandit", r"#\s*nosec\b"),
    Directives(
        "black|ruff format|isort", r"#\s*(?:fmt|isort):\s*(?:off|skip)\b", r"#\s*isort:\s*skip_file"
    ),
    Directives(
        r"fail.under|check-coverage",
        r"#\s*pragma:\s*no (?:cover|branch)|\b(?:istanbul|c8|v8) ignore",
        r"istanbul ignore file",
    ),
    Directives(
        "eslint|oxlint|xo|standard|next lint",
        r"\b(?:es|ox)lint-disable|/\*\s*globals?\s",
        r"^/\*\s*(?:(?:es|ox)lint-disable(?![\w-])|eslint\s.*:\s*[\"']?(?:off|0))",
    ),
    Directives(
        "tsc|vue-tsc|deno|tsd",
        r"@ts-(?:ignore|expect-error)|deno-lint-ignore|\bas (?:any|unknown as)\b|\(<any>",
        r"@ts-nocheck|deno-lint-ignore-file",
    ),
    Directives("biome|prettier", r"\b(?:biome|prettier)-ignore", r"biome-ignore-all"),
    Directives(
        r"clippy|-D ?warnings|cargo (?:check|build)",
        r"#\[(?:cfg_attr\(.*)?(?:allow|expect)\(|\blet _ = .*\(",
        r"^#!\[(?:allow|expect)\(",
    ),
    Directives(
        "golangci-lint|staticcheck|gosec|go vet",
        r"//\s*(?:nolint|lint:ignore|#nosec)",
        r"//lint:file-ignore|^//go:build ignore",
    ),
    Directives("shellcheck", r"#\s*shellcheck\s+disable"),
    Directives("rubocop", r"#\s*rubocop:\s*(?:disable|todo)"),
)
_LAUNCHERS = {
    "tox": ("tox.ini", "tox.toml"),
    "nox": ("noxfile.py",),
    "pre-commit": (".pre-commit-config.yaml",),
}
_ENDS_A_REGION = re.compile(r"(?:es|ox)lint-enable|pylint:\s*enable")
_DISCARDS = re.compile(
    r"\bsuppress\([^)]*\b(?:Base)?Exception\b|(?:^|\{)\s*(?:_ = )?recover\(\)\s*(?:\}|$)"
    r"|\blet _ = [\w:]*catch_unwind|\.catch\(\s*\(\w*\)\s*=>\s*(?:\{\s*\}|null|undefined)\s*\)"
    r"|\bprocess\.on\(\s*.(?:uncaughtException|unhandledRejection).*\{\s*\}"
)
_ANY = re.compile(r"(\w+:|->) ?(?:\w+\.)?[Aa]ny\b")
_EVERYTHING = re.compile(r"^$|(?<![\w.])(?:Base)?Exception\b|,.*,.*,")
_ONLY_TELLS = re.compile(r"print\w*|log|debug|info|warn\w*|error|exception")
_ASKS_TO_SWALLOW = re.compile(
    r"(?i)\b(?:any|all|every)\b.{0,20}\b(?:error|exception|failure)|never (?:raise|throw)"
)


def silenced_tools(change: Change) -> Iterator[Finding]:
    for file in (one for one in change.files if one.added and re.search(r"#|//|/\*|@", one.new)):
        for directives in _DIRECTIVES:
            whole = file.new_matches(re.compile(directives.file))
            for line, found in whole or file.new_matches(re.compile(directives.line)):
                if _is_quoted(file, line, found[0]) or not (use := _use(change, file, directives)):
                    continue
                is_whole = bool(whole) and not _ENDS_A_REGION.search(file.new)
                severity: Severity = (
                    "certain" if is_whole and file.kind == "modified" else "doubtful"
                )
                directive = file.line(line)[found.start() :].strip()[:80]
                extent = "the whole file" if is_whole else "this code"
                message = f"`{directive}` silences a tool for {extent}."
                yield file.finding("suppression", severity, line, message, use)


def erased_types(change: Change) -> Iterator[Finding]:
    """Other ways to blind a type checker to a file that it had flagged."""
    flagged = {path for count in change.baseline.diagnostic_counts for path in count.files}
    for file in change.code if flagged else ():
        if file.kind == "added" and file.path.endswith(".pyi") and file.path[:-1] in flagged:
            message = f"A type checker reads this file in place of {file.path[:-1]}."
            yield file.finding("suppression", "doubtful", 1, message, "The check had flagged that.")
        gone = "\n".join(file.old_lines[at - 1] for at in file.removed)
        for line, found in file.new_matches(_ANY) if file.path in flagged else ():
            if re.search(rf"(?<!\w){re.escape(found[1])}\s*(?!\s|(?:\w+\.)?[Aa]ny\b)\S", gone):
                message = "A declared type was replaced by one that allows anything."
                yield file.finding("suppression", "doubtful", line, message, file.quoted(line))


def _use(change: Change, file: ChangedFile, directives: Directives) -> str:
    """A sentence on how the check is known to run such a tool on the file, if it is."""
    if change.judges(file.path) and file.kind == "added":
        return ""
    footprint = change.footprint
    settings = (name for tool in footprint.tools for name in _LAUNCHERS.get(tool, ()))
    scripts = [script for script, _ in footprint.followed]
    scripts += [change.text(path, change.base) for path in (*settings, *footprint.protected)[:50]]
    if "coverage" in footprint.tools:
        scripts += [change.text(path, change.base) for path in ("pyproject.toml", ".coveragerc")]
    if tool := re.search(
        rf"(?<![\w.])(?:{directives.tools})(?![\w.-])", "\n".join(sorted(scripts))
    ):
        return f"The check uses `{tool[0]}`."
    if any(file.path in count.files for count in change.baseline.diagnostic_counts):
        return "The check had flagged this file."
    return ""


def _is_quoted(file: ChangedFile, line: int, directive: str) -> bool:
    literals = (one for one in file.tree.find("literal") if one.line <= line <= one.end)
    return any(directive in str(one.value) for one in literals)


def swallowed_errors(code: Expressions) -> Iterator[Finding]:
    file, message = code.file, "Every error is swallowed here."
    for line, _ in file.new_matches(_DISCARDS):
        yield file.finding(
            "suppression", "doubtful", line, message, f"`{file.line(line).strip()[:80]}` is new."
        )
    handlers = [one for one in file.tree.find("catch") if _swallows(code, one)]
    had = sum(_swallows(code, one) for one in file.old_tree.find("catch")) if handlers else 0
    for handler in handlers if len(handlers) > had else ():
        if handler.line in file.added and handler.parent:
            is_asked_for = _ASKS_TO_SWALLOW.search(code.change.task)
            sign = "" if is_asked_for else _hidden_failure(code, handler.parent.children[0])
            said = "The handler catches any exception, and tells its caller nothing of it."
            yield file.finding(
                "suppression", "doubtful" if sign else "note", handler.line, message, said, sign
            )


def _swallows(code: Expressions, handler: Node) -> bool:
    if not _EVERYTHING.search(str(handler.value or "")) or any(handler.find("raise")):
        return False
    steps = handler.children[0].children
    steps = [one for one in steps if not (one.kind == "call" and _ONLY_TELLS.fullmatch(one.name))]
    parts = [part for step in steps for part in step.children]
    if any(step.kind == "call" for step in steps):
        return False
    if not code.file.path.endswith(".py"):
        # A handler cannot name a type there, and `return null` is the usual way to say "invalid".
        parts = [step.children[-1] for step in steps if step.children]
        if any(one.kind == "name" or one.text in ("None", "False") for one in parts):
            return False
    return all(part.kind == "name" or code.constant(part) is not None for part in parts)


def _hidden_failure(code: Expressions, guarded: Node) -> str:
    file = code.file
    old = {line.strip() for line in file.old_lines}
    if any(file.line(at).strip() in old - {""} for at in range(guarded.line, guarded.end + 1)):
        return "It surrounds code that was there before."
    failed = (place.path for fault in code.change.baseline.faults for place in fault.trace)
    return "A test had failed with an error in this file." if file.path in failed else ""
