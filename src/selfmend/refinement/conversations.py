"""Lets an attempt continue the client's conversation, so that it need not read everything again."""

import zlib
from dataclasses import dataclass, replace

from selfmend.core.conversation import Session
from selfmend.ledger.journal import Journal
from selfmend.strategies.strategy import Brief, FollowUp
from selfmend.workspace.store import Store


@dataclass(frozen=True)
class Scope:
    """What a conversation is bound to."""

    round: int
    agent: str
    folder: str
    """What it has read is full of this path, and OpenCode hangs in another."""


@dataclass(frozen=True)
class Record:
    scope: Scope
    turn: int
    """The last of its expert's attempts that it took part in."""
    task: int
    """A checksum of the task as it was last told."""
    left: str = ""
    """The files as it left them; empty if they were never read."""
    session: Session | None = None


class StoredConversation:
    """One expert's `Conversation`. It is kept in the journal, and so outlasts a `resume`."""

    def __init__(self, journal: Journal, key: str, scope: Scope, turn: int, brief: Brief) -> None:
        self._journal, self._key = journal, f"conversation:{key}"
        self._new = Record(scope, turn, zlib.crc32(brief.task.encode(errors="replace")))
        self._last = last = journal.get(self._key, Record) or self._new
        # Each of these means to take something out of the agent's sight.
        forgets = brief.retry.fresh or brief.retry.prune or brief.retry.hide or not brief.history
        self.continues = bool(
            last.session and last.scope == scope and last.turn >= turn - 1 and not forgets
        )
        self._session = last.session if self.continues else None

    def follow_up(self, store: Store, files: str) -> FollowUp:
        """What has changed since the agent last spoke, given the files that it will now find."""
        left = self._last.left
        changed = tuple(change.path for change in store.changes(left, files)) if left else None
        return FollowUp(changed, new_task=self._last.task != self._new.task)

    def take(self) -> Session | None:
        session, self._session = self._session, None
        self._journal.put(self._key, self._new)
        return session

    def keep(self, session: Session) -> None:
        self._session = session
        self._journal.put(self._key, replace(self._new, session=session))

    def restart(self) -> None:
        self.continues, self._session = False, None

    def note_files(self, snapshot: str) -> None:
        self._journal.put(self._key, replace(self._new, session=self._session, left=snapshot))
