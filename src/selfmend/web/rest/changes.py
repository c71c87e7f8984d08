"""The routes that list changes, and approve, reject or roll them back."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter

from selfmend.api import changes, detached
from selfmend.api.detached import Decision
from selfmend.core.change import ChangeStatus
from selfmend.web.rest.documents import Document, schema_name
from selfmend.web.site import Shown

router = APIRouter(prefix="/api/changes", tags=["changes"])


@dataclass(frozen=True)
@schema_name("Change")
class ChangeDocument:
    id: str
    kind: str
    status: ChangeStatus
    subject: str
    reason: str
    result: str
    diff: str
    run_id: str | None
    evidence: dict[str, Any]
    created_at: str
    moved_at: str


@router.get("", response_model=list[ChangeDocument])
def list_changes(directory: Shown) -> Document:
    """The newest first."""
    return Document([*map(changes.to_json, changes.listed(directory))])


@router.get("/{change}", response_model=ChangeDocument)
def read_change(directory: Shown, change: str) -> Document:
    """`change` is an id, or its start."""
    return Document(changes.to_json(changes.find(directory, change)))


@router.post("/{change}/{decision}", response_model=ChangeDocument)
def decide_change(directory: Shown, change: str, decision: Decision) -> Document:
    """Approving a rewrite resumes its run, which runs the new code."""
    return Document(changes.to_json(detached.decide(directory, change, decision)))
