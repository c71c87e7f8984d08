"""Recognises a check that cannot start or finds no tests, before any agent is called."""

import re
from collections.abc import Sequence

from selfmend.checks.reports.report import RunnerReport
from selfmend.core.errors import CheckError

INSTALL = "Install it, give its full path, or prepare it with --setup (such as --setup '{}')."
CORRECT = "Correct the check so that it runs from the project's folder."
NAME_TESTS = "Point the check at the tests, or have them written first with --tests-first."

_NODE = re.compile(r"\b(?:npm|npx|pnpm|yarn|node|jest|vitest|mocha)\b")
_SHELL = r"(?:/\S*/)?(?:ba|da|z)?sh: (?:-c: )?(?:line )?(?:\d+: )?"
_OBSTACLES = [
    (re.compile(pattern, re.MULTILINE), suggestion)
    for pattern, suggestion in [
        (rf"^{_SHELL}(?:[Ss]yntax error|unexpected EOF).*", "Correct the check's quoting."),
        (rf"^{_SHELL}.*(?:can't cd to|cd: .*No such file|cannot open).*", CORRECT),
        (rf"^{_SHELL}.*(?:not found|No such file or directory)$", INSTALL),
        (rf"^{_SHELL}.*Permission denied$", "Make it executable, with chmod +x."),
        (r"^\S*python[\d.]*: No module named (?:pytest|tox|nox|coverage|mypy|ruff)$", INSTALL),
        (r"^error: Failed to spawn: .*|^error: no such command: .*", INSTALL),
        (
            r"^make(?:\[\d+\])?: [^\s*]+: (?:No such file or directory|[Cc]ommand not found)",
            INSTALL,
        ),
        (r"^npm (?:error|ERR!) (?:could not determine executable|npx canceled).*", INSTALL),
        (r"^ERROR: (?:file or directory not found|not found): .*", NAME_TESTS),
        (
            r"error: unrecognized arguments: .*(?=\n  inifile:)",
            f"{CORRECT} A plugin may need --setup.",
        ),
        (r"^npm (?:error|ERR!) Missing script: .*", "Name a script that `npm run` lists."),
        (
            r'^Unknown command: ".{1,99}"(?=[\s\S]{0,999}supported npm commands)',
            "Correct the spelling. A script of package.json needs `npm run`.",
        ),
        (r"^npm (?:error|ERR!) enoent Could not read package.json", CORRECT),
        (r"^make: \*\*\* No rule to make target \S+\.  Stop\.", "Name a target of the Makefile."),
        (r"^make: \*\*\* No targets specified and no makefile found.*", CORRECT),
        (r"^error: could not find `Cargo.toml`|^.*does not contain main module.*", CORRECT),
        (r"^go: (?:cannot find main module|go.mod file not found)", CORRECT),
        (r"^Error: no test specified|^No test(?:s| files) found.*", NAME_TESTS),
    ]
]
_CANNOT_RUN = re.compile(r"(?m)^.*(?:not found|No such file or directory|Permission denied)$")
_MISSING_MODULE = re.compile(
    r"No module named '(\w+)|Cannot find (?:module|package) '([@\w][\w@/.-]{0,200})'"
)


def refuse_if_unusable(
    label: str, exit_code: int, log: str, reports: Sequence[RunnerReport]
) -> None:
    """Raise `CheckError` if the baseline run shows that the fault lies with the command."""
    tested = any(report.cases for report in reports)
    if exit_code in (126, 127) and (said := _CANNOT_RUN.findall(log)):
        advice = INSTALL if exit_code == 127 else "Make it executable, with chmod +x."
        raise _cannot_start(label, said[-1], advice)
    if tested:
        return
    # A pipe hides the exit code, but then the complaint is the last thing that was said.
    relevant = log if exit_code else log.rpartition("\n")[2]
    for pattern, suggestion in _OBSTACLES:
        if match := pattern.search(relevant):
            raise _cannot_start(label, match[0], suggestion)
    nothing_else = exit_code in (0, 5) or any(report.runner == "pytest" for report in reports)
    if reports and nothing_else and all(report.finished for report in reports):
        raise CheckError(f"The check `{label}` found no tests.", NAME_TESTS)
    if exit_code == 4 and "pytest" in label and (usage := re.search(r"(?m)^ERROR: .*", log)):
        raise _cannot_start(label, usage[0], CORRECT)


def _cannot_start(label: str, said: str, advice: str) -> CheckError:
    setup = "npm ci" if _NODE.search(label) else "uv sync"
    return CheckError(f"The check `{label}` cannot start: {said.strip()}", advice.format(setup))


def missing_modules(text: str) -> list[str]:
    return list(dict.fromkeys(python or node for python, node in _MISSING_MODULE.findall(text)))
