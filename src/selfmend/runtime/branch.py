"""Ties a run to the branch that it began on, so that it writes and commits on no other."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from selfmend.core.ending import Halt
from selfmend.ledger.log import RunLog
from selfmend.workspace.head import Head
from selfmend.workspace.repository import Repository

_KEY = "head"
_APPLIED = "head applied on"
_USES_GIT = re.compile(r"(?<![\w.-])(?:git|gh|glab|jj)(?![\w.])")


class RunBranch:
    """Until `pin` is called, and outside a repository, the user counts as never having moved."""

    def __init__(self, log: RunLog) -> None:
        self._log = log

    def pin(self) -> None:
        """Make what is checked out now the run's branch."""
        if (now := self._now()) and now != self._pinned:
            self._log.journal.put(_KEY, now)

    def pin_applied(self) -> None:
        """As `pin`, once the user has applied the run's edits. It may have run elsewhere."""
        if self.moved():
            self._log.journal.put(_APPLIED, self._now())
        self.pin()

    def pin_once(self) -> None:
        if self._pinned is None:
            self.pin()

    def moved(self) -> str | None:
        """A sentence on where the user has gone, if they have left the run's branch."""
        if not (pinned := self._pinned) or not (now := self._now()):
            return None
        assert self._repository
        if now.continues(pinned, self._repository):
            return None
        taken_there = pinned == self._log.journal.get(_APPLIED, Head)
        what = "The run's change was applied" if taken_there else "The run worked"
        return f"{what} on {pinned}, and you moved to {now}."

    def require(self) -> None:
        """Raise `Halt` if the user has left the run's branch."""
        if not (moved := self.moved()):
            return
        pinned, now, run = self._pinned, self._now() or Head(), self._log.id
        assert pinned
        back = f"Go back with `git checkout {shlex.quote(pinned.branch or pinned.commit[:12])}`"
        if now.operation not in ("", pinned.operation):
            back = f"Finish or abort the {now.operation}"
        raise Halt(
            "human_needed",
            f"{moved} Nothing was written or committed there, and the work is held.\n"
            f"{back}, then `selfmend resume {run}`.\n"
            f"To go on where you are instead: `selfmend resume {run} --here`",
        )

    @contextmanager
    def following(self, command: str | None = None) -> Iterator[None]:
        """Go along if the plan's own code, or this command, checks out something else.

        A move during a command that does not use git is taken for the user's.
        """
        may_switch = self._pinned and (command is None or _USES_GIT.search(command))
        at_home = may_switch and not self.moved()
        try:
            yield
        finally:
            if at_home:
                self.pin()

    @property
    def _pinned(self) -> Head | None:
        return self._log.journal.get(_KEY, Head)

    @cached_property
    def _repository(self) -> Repository | None:
        return Repository.around(self._log.ledger.root)

    def _now(self) -> Head | None:
        return Head.of(self._repository) if self._repository else None
