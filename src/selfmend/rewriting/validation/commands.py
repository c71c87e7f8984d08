"""Reads a shell line for what can make it fail. Nothing is run."""

import re
import shlex

from selfmend.checks.integrity.footprint import ShellCall, invocations

Words = tuple[str, ...]
_CHECKING = re.compile(
    r"(?<![a-z])(?:(?:py|unit|doc)?tests?|(?:type|shell)?checks?|verify|validate|lint|gate|guard"
    r"|audit|smoke|assert|ensure|preflight|ci|vet|clippy|ruff|mypy|pyright|flake8|eslint|tsc|tox"
    r"|nox|jest|vitest|mocha|rspec)(?![a-z])"
)
_COMPARING = ("[", "[[", "cmp", "diff", "grep")
_LAUNCHERS = ("sh", "bash", "python", "node", "make", "just", "npm", "pnpm", "yarn", "go", "cargo")
_IDLE = ("true", "false", ":", "exit", "echo", "printf", "sleep", "pwd", "cd", "set")
_OPERATORS = ("&&", "||", ";", "&")
_CONDITIONAL = ("if", "then", "elif", "else", "fi", "while", "until")
_REDIRECTION = re.compile(r"\s(?:\d?|&)>>?\s*(?:&\d|[^\s;&|]+)")
_STOPS_AT_ERRORS = re.compile(r"\bset -\w*e")
_SPELLING = re.compile(r"""\\.|'([^']*)'|"([^"$`\\]*)"|"(?:\\.|[^"\\])*"|([ \t]+)""", re.DOTALL)


def only_respelt(old: str, new: str) -> bool:
    """Whether two lines differ only in quotes and spaces that mean nothing to the shell."""

    def plain(found: re.Match[str]) -> str:
        literal = found[1] or found[2]
        return shlex.quote(literal) if literal else " " if found[3] else found[0]

    if old == new or "<<" in old:  # In a here-document, every character counts.
        return False
    return _SPELLING.sub(plain, old.strip()) == _SPELLING.sub(plain, new.strip())


def is_check(name: str, line: str) -> bool:
    """Whether a step is there to judge, by its name or by the programs that it runs."""
    return bool(_CHECKING.search(name.lower())) or any(map(_judges, invocations(line)))


def does_nothing(line: str) -> bool:
    return all(call.program in _IDLE and not _writes(call) for call in invocations(line))


def enforced(line: str) -> list[Words]:
    """The pipelines whose failure fails the whole line, without their redirections."""
    parts, found = _pipelines(line), []
    for index, (words, _) in enumerate(parts):
        before, joint = parts[index - 1] if index else ((), ";")
        if words[0] == "exit" and joint != "||":
            break
        reached = joint != "||" or before == words  # It may be tried twice.
        if reached and words[0] not in _CONDITIONAL and _counts(parts[index:], line):
            found.append(words)
    return found


def runs(words: Words, wanted: Words) -> bool:
    """Whether the pipeline is the wanted one, but for a variable or a launcher in front of it."""
    front, rest = words[: -len(wanted)], words[-len(wanted) :]
    return rest == wanted and not {"!", "|", *_IDLE}.intersection(front)


def _judges(call: ShellCall) -> bool:
    if call.program in _COMPARING:
        return not _writes(call)
    named = call.words[:3] if call.program in _LAUNCHERS else (call.program,)
    return bool(_CHECKING.search(" ".join(named)))


def _writes(call: ShellCall) -> bool:
    return any(file not in ("/dev/null", "1", "2") for file in call.writes)


def _counts(parts: list[tuple[Words, str]], line: str) -> bool:
    """Whether a failure of the first pipeline gets through those that follow it."""
    for index, (words, joint) in enumerate(parts):
        rest = [later for later, _ in parts[index + 1 :]]
        if joint == "&":
            return False
        if joint == "||" and rest[:1] != [words]:
            return _fails(rest)
        if joint == ";" and rest:
            return index == 0 and bool(_STOPS_AT_ERRORS.search(line))
    return True


def _fails(handler: list[Words]) -> bool:
    """Whether what follows `||` ends in a failure, at most after a message."""
    for index, (program, *arguments) in enumerate(handler):
        if program == "exit":  # Without a number, it has the status of the last command.
            code = "".join(arguments)
            return code != "0" if code.isdigit() else index == 0
        if program not in ("echo", "printf", "cat"):
            return program == "false"
    return False


def _pipelines(line: str) -> list[tuple[Words, str]]:
    """Each with the operator that follows it."""
    parts: list[tuple[Words, str]] = []
    words: list[str] = []
    for row in _REDIRECTION.sub(" ", line.replace("\\\n", " ")).splitlines():
        lexer = shlex.shlex(row, posix=True, punctuation_chars=";&|()")
        lexer.whitespace_split = True
        try:
            tokens = list(lexer)
        except ValueError:  # A quotation goes on in the next row.
            tokens = row.split()
        for token in filter(None, (one.strip("(){}") for one in [*tokens, ";"])):
            if token not in _OPERATORS:
                words.append(token)
            elif words:
                parts.append((tuple(words), token))
                words = []
    return parts
