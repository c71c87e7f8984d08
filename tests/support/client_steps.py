"""What the mock model can do in answer to one call. Each step works for both clients."""

import shlex
import time
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Say:
    """End the request with this text."""

    text: str


@dataclass(frozen=True)
class Run:
    """Run a shell command, after saying `text`."""

    command: str
    text: str = ""


@dataclass(frozen=True)
class Edit:
    """Replace or create a file of the working copy."""

    path: str
    content: str

    @property
    def command(self):
        return f"printf %s {shlex.quote(self.content)} > {shlex.quote(self.path)}"


@dataclass(frozen=True)
class Tool:
    """Call one of the client's tools by its own name."""

    name: str
    arguments: dict


@dataclass(frozen=True)
class Fail:
    """Answer with an HTTP error."""

    status: int
    message: str = "The request failed."
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class UsageLimit:
    """Answer as a subscription that is used up."""

    resets_at: int = field(default_factory=lambda: int(time.time()) + 3600)


@dataclass(frozen=True)
class Hang:
    """Never answer."""
