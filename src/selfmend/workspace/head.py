"""What the user has checked out: a branch or a detached commit, and any rebase or merge on it."""

import os
from dataclasses import dataclass
from typing import Self

from selfmend.workspace.git import GitError, line
from selfmend.workspace.repository import Repository

_BRANCH = "ref: refs/heads/"
_IN_REFTABLE = f"{_BRANCH}.invalid"
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


@dataclass(frozen=True)
class Head:
    branch: str = ""
    commit: str = ""
    """Set in place of `branch` if HEAD is detached."""
    operation: str = ""
    """What git has begun and not finished, such as a rebase."""

    @classmethod
    def of(cls, repository: Repository) -> Self | None:
        """`None` if the repository is gone. Every step of a plan asks, so this spares a process."""
        try:
            present = os.listdir(repository.git_dir)  # noqa: PTH208
            head = line((repository.git_dir / "HEAD").read_bytes()).strip()
            if head == _IN_REFTABLE or (repository.git_dir / "HEAD").is_symlink():
                name = line(repository.ask("symbolic-ref", "-q", "HEAD"))
                head = f"ref: {name}" if name else line(repository.ask("rev-parse", "HEAD"))
        except (OSError, GitError):
            return None
        operation = next((name for file, name in _OPERATIONS.items() if file in present), "")
        if head.startswith("ref: "):
            return cls(head.removeprefix(_BRANCH), operation=operation)
        return cls(commit=head, operation=operation)

    def continues(self, earlier: "Head", repository: Repository) -> bool:
        """Whether nothing lies between them but new commits, or the end of a merge."""
        if self.branch != earlier.branch or self.operation not in ("", earlier.operation):
            return False
        if self.commit == earlier.commit:
            return True
        try:
            return line(repository.ask("merge-base", earlier.commit, self.commit)) == earlier.commit
        except GitError:
            return False

    def __str__(self) -> str:
        place = f"the branch {self.branch}" if self.branch else f"the commit {self.commit[:12]}"
        return f"{place}, in the middle of a {self.operation}" if self.operation else place
