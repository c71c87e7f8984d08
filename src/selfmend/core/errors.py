"""The errors that reach a user. Each message names the cause and the way out."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple


class SelfmendError(Exception):
    """The base of every error that selfmend raises on purpose."""


class UsageError(SelfmendError):
    """The caller's mistake: a wrong argument, setting or file."""


class NotFoundError(UsageError):
    """No run, attempt or change has the name that was given."""


class MissingExtraError(UsageError):
    """An optional part of selfmend is not installed."""

    def __init__(self, what: str, extra: str) -> None:
        how = f"""In selfmend's folder, run `pip install ".[{extra}]"`."""
        super().__init__(f"{what} needs the extra `{extra}`. {how}")


class ProposedCheck(NamedTuple):
    command: str
    source: str
    """Where in the project it was found."""


class MissingCheckError(UsageError):
    """No check was named. A front door that can ask the user offers the `proposals`."""

    def __init__(self, proposals: Sequence[ProposedCheck], hint: str) -> None:
        example = shlex.quote(proposals[0].command if proposals else "pytest -q")
        found = f" (from {proposals[0].source})" if proposals else ""
        said = f"Name the command that must pass, as in --check {example}{found}."
        super().__init__(f"{said} {hint}".strip())
        self.proposals, self.hint = proposals, hint


class CheckError(SelfmendError):
    """A check could not judge at all, which is not the same as judging a failure."""

    def __init__(self, message: str, suggestion: str) -> None:
        super().__init__(message)
        self.suggestion = suggestion


class ConflictError(SelfmendError):
    """Two sets of edits touch the same lines, so neither was written."""

    def __init__(self, paths: list[str]) -> None:
        super().__init__(f"The edits conflict with later changes to {', '.join(paths)}.")
        self.paths = paths


class MergeFailsCheckError(SelfmendError):
    """Two sets of edits merge cleanly and then fail together, so nothing was written."""

    def __init__(self, command: str, why: str) -> None:
        super().__init__(f"Merged with later changes, the edits fail `{command}`: {why}")
        self.command = command
