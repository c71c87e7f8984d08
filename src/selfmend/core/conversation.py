"""A coding client's conversation, which one attempt can take over from the last."""

from dataclasses import dataclass
from typing import Protocol

from selfmend.core.usage import Usage


@dataclass(frozen=True)
class Session:
    """A conversation as the client has stored it."""

    id: str
    total: Usage = Usage()
    """What the client says that it has consumed. Clients count from a session's start."""


class Conversation(Protocol):
    """Carries a session from one request to the next."""

    @property
    def continues(self) -> bool:
        """The prompt is a follow-up, which makes sense only in the earlier session."""

    def take(self) -> Session | None:
        """The session. Until it is kept again nobody else gets it, since its total is stale."""

    def keep(self, session: Session) -> None: ...
