"""A change that selfmend proposes to itself: to a policy, or to a workflow's source."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

ChangeStatus = Literal["proposed", "applied", "verified", "rejected", "rolled_back"]
OPEN: tuple[ChangeStatus, ...] = ("proposed", "applied")
IN_EFFECT: tuple[ChangeStatus, ...] = ("applied", "verified")


@dataclass(frozen=True)
class Change:
    kind: str
    subject: str
    """What it changes: a task type, or a workflow's file."""
    reason: str
    diff: str
    """Never altered once stored, so to approve an id is to approve exactly this."""
    status: ChangeStatus = "proposed"
    result: str = ""
    """Why it has its status, in a sentence."""
    run_id: str | None = None
    evidence: Mapping[str, Any] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    """JSON that only the code for its kind reads."""
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    created_at: float = field(default_factory=time.time)
    moved_at: float = field(default_factory=time.time)
    """When it got its status."""
