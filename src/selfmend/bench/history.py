"""Finds the commits that changed both source and tests. It reads git, and runs no test."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from selfmend.code.paths import is_code, is_runner_config, is_test
from selfmend.core.errors import UsageError
from selfmend.workspace.commits import DEEPEN, commit_of
from selfmend.workspace.git import git, records
from selfmend.workspace.manifests import is_manifest
from selfmend.workspace.repository import Repository

MAX_COMMITS = 10_000
PAGE = 100
_AGO = re.compile(r"\d{1,4} (?:day|week|month|year)s? ago")


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    date: str
    subject: str
    changes: dict[str, int]
    """The lines added and removed in each of the project's files, against the first parent."""

    @property
    def source(self) -> dict[str, int]:
        return {p: lines for p, lines in self.changes.items() if is_code(p) and is_fix(p)}

    @property
    def tests(self) -> list[str]:
        return list(filter(is_test, self.changes))


def is_fix(path: str) -> bool:
    """Whether a commit's change to this file is taken back. The rest serves to run its tests."""
    return not (is_test(path) or is_runner_config(path, ()) or is_manifest(path))


def checked_date(text: str) -> str:
    """The date as git takes it. Git itself reads any nonsense as the present moment."""
    if _AGO.fullmatch(text := text.strip()):
        return text
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        if 1970 < moment.year < 2100:
            return moment.replace(tzinfo=moment.tzinfo or UTC).isoformat()
    raise UsageError(f"--since takes a date such as 2024-01-31 or '6 months ago', not {text!r}.")


class History:
    """The past of a project, which may be a subfolder of its repository."""

    def __init__(self, root: Path) -> None:
        if (repository := Repository.around(root)) is None:
            raise UsageError(
                f"{root} is in no git repository, and a bench takes its tasks from past commits. "
                "Name a clone with --dir."
            )
        if (repository.common_dir / "shallow").exists():
            raise UsageError(f"A bench takes its tasks from past commits. {DEEPEN}")
        if not (head := commit_of(repository, "HEAD")):
            raise UsageError(f"{repository.top} has no commit, so it has no task for a bench.")
        self.repository, self.head = repository, head
        self._prefix = "".join(f"{part}/" for part in root.relative_to(repository.top).parts)

    def newest(self, since: str | None) -> Iterator[Commit]:
        """The commits of the checked-out branch that touch the project."""
        limits = [f"--max-count={MAX_COMMITS}", *([f"--since={since}"] if since else [])]
        return self._commits(*limits, "--full-history", self.head, "--", *self._paths)

    def named(self, ids: Sequence[str]) -> Iterator[Commit]:
        """Those of these commits that the repository has, in this order."""
        asked = "".join(f"{name}\n" for name in ids).encode()
        return self._commits("--no-walk=unsorted", "--ignore-missing", "--stdin", stdin=asked)

    def ancestors(self, commit: str) -> set[str]:
        """It and the nearest commits that lead to it."""
        said = self.repository.ask("rev-list", f"--max-count={MAX_COMMITS}", commit)
        return set(said.decode().split())

    def is_redundant(self, merge: Commit) -> bool:
        """Whether a merge brings in a commit that changed both source and tests by itself."""
        merged = self._commits("--no-merges", merge.id, f"^{merge.parents[0]}", "--", *self._paths)
        return any(one.source and one.tests for one in merged)

    @property
    def _paths(self) -> list[str]:
        return [f":(literal){self._prefix}"] if self._prefix else []

    def _commits(self, *selection: str, stdin: bytes = b"") -> Iterator[Commit]:
        listing = ("rev-list", "--format=%x00%H %P%x00%cs%x00%s", "--encoding=UTF-8")
        said = git(*listing, *selection, cwd=self.repository.top, stdin=stdin)
        split = (row.split("\0") for row in said.decode(errors="replace").split("\n"))
        rows = ((row[1].split(), row[2], row[3]) for row in split if row[3:])
        while page := list(islice(rows, PAGE)):
            changes = self._changes([ids[:2] for ids, _, _ in page])
            for (name, *parents), date, subject in page:
                yield Commit(name, tuple(parents), date, subject, changes.get(name, {}))

    def _changes(self, pairs: Sequence[Sequence[str]]) -> dict[str, dict[str, int]]:
        command = ("diff-tree", "--stdin", "-r", "-z", "--numstat", "--no-renames", "--")
        asked = "".join(f"{' '.join(pair)}\n" for pair in pairs).encode()
        found: dict[str, dict[str, int]] = {}
        files: dict[str, int] = {}
        for row in records(git(*command, *self._paths, cwd=self.repository.top, stdin=asked)):
            match row.split("\t", 2):
                case [added, removed, path]:
                    lines = 0 if added == "-" else int(added) + int(removed)
                    files[path.removeprefix(self._prefix)] = lines
                case _:
                    files = found[row] = {}
        return found

    def other_checkouts(self) -> list[Path]:
        """The repository's worktrees, and the clones on this machine that it fetches from."""
        places = self.repository.worktrees()
        remotes = (v for k, v in self.repository.settings if re.fullmatch(r"remote\..+\.url", k))
        places += (Path(url.removeprefix("file://")) for url in remotes if url)
        folders = [(self.repository.top / place).resolve() for place in places]
        return [one.parent if one.name == ".git" else one for one in folders if one.is_dir()]
