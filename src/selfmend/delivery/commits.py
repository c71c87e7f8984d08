"""Delivers a run's edits as a commit that holds nothing else, and takes such a commit back."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from selfmend.core.errors import ConflictError, UsageError
from selfmend.core.job import Edit
from selfmend.core.text import some_of
from selfmend.delivery import writes
from selfmend.delivery.records import Commit, base_of, commits_of
from selfmend.delivery.separation import beside, carried
from selfmend.runtime.context import RunContext
from selfmend.workspace.commits import commit_of, snapshot_of_commit, snapshot_of_index
from selfmend.workspace.committer import CommitError, Committer, Files
from selfmend.workspace.disk import is_within
from selfmend.workspace.head import Head
from selfmend.workspace.reverts import Step
from selfmend.workspace.store import EMPTY

MAX_NAMED = 10
Shortfall = Callable[[str], Awaitable[str]]
"""Given a commit's files, what its checks lack there, in a sentence; or nothing."""


@dataclass(frozen=True)
class _Content:
    """What a commit on `parent` would hold."""

    parent: str
    before: str
    after: str
    shortfall: str


class Commits:
    """Each method is safe to repeat after a kill. The caller holds the project's lock."""

    def __init__(self, run: RunContext) -> None:
        self._run, self._store = run, run.project.store
        self._inventory = run.project.inventory()
        if (repository := self._inventory.repository) is None:
            raise UsageError(
                f"{run.project.root} is not part of a git repository, so nothing can be committed. "
                "Commit its files first, or leave out --branch and --commit."
            )
        self._repository = repository
        self._committer = Committer(repository, self._store, run.settings.check_timeout)

    async def require_possible(self) -> None:
        """Raise `UsageError` for what is known to stand in the way."""
        settings, ask = self._run.settings, self._committer.answer
        if settings.branch and settings.commit:
            raise UsageError(
                "--branch commits on a new branch, and --commit on the current one. "
                "Leave one out, or add --no-commit."
            )
        if not commit_of(self._repository, "HEAD"):
            raise UsageError(
                "The repository has no commit yet, so a fix could not be told from your own work. "
                "Commit your files first."
            )
        if operation := self._head.operation:
            raise UsageError(f"A {operation} is under way. Finish or abort it first.")
        strict = await ask("config", "--type=bool", "user.useConfigOnly") == "true"
        if strict and not await self._committer.has_identity():
            raise UsageError("Git does not know who commits. Set user.name and user.email.")
        await self._settle()
        if settings.branch not in (None, *(one.branch for one in commits_of(self._run.log))):
            await self._require_free(str(settings.branch))

    async def make(self, edits: Sequence[Edit], message: str, shortfall: Shortfall) -> None:
        """Commit the edits that no commit of the run holds. Raises `CommitError` if it cannot."""
        run, committer, name = self._run, self._committer, self._run.settings.branch
        made = [one for one in commits_of(run.log) if not name or one.branch == name]
        held: set[str] = set()
        for earlier in (one for one in made if one.new_branch == bool(name)):
            held = held.difference(earlier.reverses).union(earlier.edits)
        # A task that was committed, taken back and done again replaces its earlier edit.
        gone = set() if name else held - {edit.snapshot for edit in edits}
        if not (edits := [edit for edit in edits if edit.snapshot not in held]):
            return
        if name:
            await self._require_free(name)
        written = {w.edit.snapshot: w for w in writes.recorded(run.log) if w.edit and w.done}
        reversals = [(w.after, w.before) for one, w in reversed(written.items()) if one in gone]
        changes = [(edit.origin, edit.snapshot) for edit in edits]
        content = await self._content([*reversals, *changes], len(reversals), shortfall)
        if not (files := self._files(content.before, content.after)):
            return
        uncommitted, notes = await self._caveats(content, edits)
        staged = {} if name else await self._staged(content.before, content.after)
        commit = Commit(
            await committer.commit(content.parent, files, message, with_hooks=not name),
            content.parent,
            name or self._head.branch,
            bool(name),
            tuple(edit.snapshot for edit in edits),
            uncommitted,
            notes,
            reverses=tuple(sorted(gone)),
        ).save(run.log)
        if name:
            await self._move(f"refs/heads/{name}", "", commit.id)
        else:
            await self._advance(commit.parent, commit.id, staged)
        replace(commit, state="made").save(run.log)
        if not name:
            await self._after_commit()

    async def make_on_head(
        self, changes: Sequence[Step], message: str, reversals: int = 0
    ) -> tuple[str, list[str]]:
        """Commit these changes alone, as a plan's `Step` does. An undo leaves such a commit.

        The first `reversals` of them take back what an earlier commit holds.
        Returns the commit that holds them, and the paths that were left out as a submodule's.
        """
        store, from_top = self._store, self._inventory.scope.from_top
        if operation := self._head.operation:
            raise CommitError(f"A {operation} is under way. Finish or abort it first.")
        paths = {change.path for pair in changes for change in store.changes(*pair)}
        inner = sorted(one for one in paths if is_within(from_top(one), self._inventory.submodules))
        changes = [(before, store.overlay(after, before, inner)) for before, after in changes]
        parent = commit_of(self._repository, "HEAD")
        before = await self._snapshot(parent) if parent else EMPTY
        try:
            after = await asyncio.to_thread(self._with_changes, before, changes, reversals)
        except ConflictError as conflict:
            raise CommitError(
                f"It changes lines of {some_of(conflict.paths, MAX_NAMED)} that others wrote and "
                "that are not committed, so no commit can hold its work alone. Commit those first."
            ) from None
        if not (files := self._files(before, after)):
            return parent, inner
        staged = await self._staged(before, after)
        commit = await self._committer.commit(parent, files, message, with_hooks=True)
        await self._advance(parent, commit, staged)
        await self._after_commit()
        return commit, inner

    async def take_back(self) -> list[str]:
        """Remove the run's commits where nothing is built on them, and say what became of each."""
        await self._settle()
        said = []
        for commit in reversed(commits_of(self._run.log)):
            remove = self._delete_branch if commit.new_branch else self._uncommit
            said.append(await remove(commit))
        return said

    @property
    def _head(self) -> Head:
        return Head.of(self._repository) or Head()

    async def _advance(self, parent: str, commit: str, staged: Files) -> None:
        self._run.branch.require()  # Checks and hooks can take long.
        # The index first: a kill then leaves the fix staged, and never its reversal.
        await self._committer.stage(staged)
        await self._move("HEAD", parent, commit)

    async def _after_commit(self) -> None:
        with suppress(CommitError):  # As for git, the hook has no say.
            await self._committer.run_hook("post-commit")

    async def _require_free(self, name: str) -> None:
        ask = self._committer.answer
        if await ask("check-ref-format", "--branch", name) != name or name == "@":
            raise UsageError(f"{name!r} cannot be the name of a branch. Try one like fix/rounding.")
        first = f"refs/heads/{name.partition('/')[0]}"
        near = await ask("for-each-ref", "--format=%(refname:strip=2)", first) or ""
        for taken in near.split():
            if f"{taken}/".startswith(f"{name}/") or name.startswith(f"{taken}/"):
                clash = "" if taken == name else f", and git cannot have {name} beside it"
                raise UsageError(f"The branch {taken} exists{clash}. Name another with --branch.")

    async def _settle(self) -> None:
        """Find out whether a commit that a kill cut short has reached its branch."""
        for commit in commits_of(self._run.log, "begun"):
            tip = f"refs/heads/{commit.branch}" if commit.branch else "HEAD"
            there = await self._committer.answer("merge-base", "--is-ancestor", commit.id, tip)
            replace(commit, state="undone" if there is None else "made").save(self._run.log)

    async def _content(
        self, changes: Sequence[Step], reversals: int, shortfall: Shortfall
    ) -> _Content:
        """On HEAD. A new branch starts at the run's base instead if later commits do not suit."""
        run, parents = self._run, [commit_of(self._repository, "HEAD")]
        if run.settings.branch and (base := base_of(run.log)):
            parents = [base] if run.branch.moved() else [*parents, base]
        else:
            run.branch.require()
        found, paths = None, list[str]()
        for parent in dict.fromkeys(parents):
            before = await self._snapshot(parent)
            try:
                after = await asyncio.to_thread(self._with_changes, before, changes, reversals)
            except ConflictError as conflict:
                paths = paths or conflict.paths
                continue
            found = _Content(
                parent, before, after, "" if before == after else await shortfall(after)
            )
            if not found.shortfall:
                break
        if found is None:
            raise CommitError(
                f"The fix changes lines of {some_of(paths, MAX_NAMED)} that are not committed, so "
                "no commit can hold it alone. Commit your work there first."
            )
        return found

    def _with_changes(self, files: str, changes: Sequence[Step], reversals: int) -> str:
        """After the reversals, they are joined, since `files` may hold several of them already."""
        files, changes = self._in_turn(files, changes[:reversals]), changes[reversals:]
        if not changes:
            return files
        try:
            start = changes[0][0]
            return carried(self._store, start, self._in_turn(start, changes), files)
        except ConflictError:  # One may build on what was committed after the first was made.
            return self._in_turn(files, changes)

    def _in_turn(self, files: str, changes: Sequence[Step]) -> str:
        shared: set[str] = set()
        for before, after in changes:
            try:
                files = carried(self._store, before, after, files)
            except ConflictError:
                files = beside(self._store, before, after, files, shared)
            shared.update(change.path for change in self._store.changes(before, after))
        return files

    async def _caveats(
        self, content: _Content, edits: Sequence[Edit]
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The uncommitted files that the check may need, and all that the user must be told."""
        notes, paths = [], tuple[str, ...]()
        if content.shortfall:
            mine = self._store.changes(content.before, edits[0].project)
            paths = tuple(change.path for change in mine)
            where = f", in {some_of(paths, MAX_NAMED)}" if paths else ""
            notes.append(
                "The commit holds the fix alone, and the check also needs work that is not "
                f"committed{where}. {content.shortfall}"
            )
        if not await self._committer.has_identity():
            notes.append("Git has no user.name or user.email, so the commit's author is selfmend.")
        if self._run.settings.branch and await self._committer.hooks():
            notes.append("Git's commit hooks did not run, since they would work on your checkout.")
        return paths, tuple(notes)

    def _files(self, before: str, after: str) -> Files:
        entries, from_top = self._store.tree(after).files, self._inventory.scope.from_top
        files = {from_top(c.path): entries.get(c.path) for c in self._store.changes(before, after)}
        if inner := [path for path in files if is_within(path, self._inventory.submodules)]:
            raise CommitError(
                f"The fix changes {some_of(inner, MAX_NAMED)} in a submodule, which a commit of "
                "the project cannot hold. Commit it there."
            )
        return files

    async def _staged(self, before: str, after: str) -> Files:
        """What the index needs when HEAD moves, so that just the user's lines stay staged."""
        now = await asyncio.to_thread(snapshot_of_index, self._store, self._inventory)
        try:
            wanted = await asyncio.to_thread(carried, self._store, before, after, now)
        except ConflictError as conflict:
            raise CommitError(
                f"You have staged other changes to the fix's lines in "
                f"{some_of(conflict.paths, MAX_NAMED)}. Commit or unstage them first."
            ) from None
        return self._files(now, wanted)

    async def _snapshot(self, commit: str) -> str:
        return await asyncio.to_thread(snapshot_of_commit, self._store, self._inventory, commit)

    async def _move(self, ref: str, old: str, new: str) -> None:
        """Git refuses if the ref is no longer at `old`."""
        await self._committer.git(
            "update-ref", "-m", f"selfmend: run {self._run.id}", ref, new, old
        )

    async def _delete_branch(self, commit: Commit) -> str:
        ref, git = f"refs/heads/{commit.branch}", self._committer.git
        if tip := commit_of(self._repository, ref):
            if tip != commit.id:
                return f"The branch {commit.branch} stays, since it has changed since the run."
            if await git("for-each-ref", "--format=%(worktreepath)", ref):
                return f"The branch {commit.branch} stays, since it is checked out."
            await git("update-ref", "-d", ref, commit.id)
        replace(commit, state="undone").save(self._run.log)
        again = f"selfmend resume {self._run.id} --branch {shlex.quote(commit.branch)}"
        return f"The branch {commit.branch} is deleted. `{again}` makes it again."

    async def _uncommit(self, commit: Commit) -> str:
        """History that anything else refers to is never rewritten."""
        head, tip = self._head, commit_of(self._repository, "HEAD")
        holders = await self._committer.git(
            "for-each-ref", "--format=%(refname)", "--contains", commit.id
        )
        alone = set(holders.split()) <= {f"refs/heads/{head.branch}", "refs/stash"}
        at_home = head.branch == commit.branch and not head.operation
        said = f"The commit {commit.id[:12]} is taken back."
        if at_home and alone and tip == commit.id:
            before, after = await self._snapshot(commit.parent), await self._snapshot(commit.id)
            await self._committer.stage(await self._staged(after, before))
            await self._move("HEAD", commit.id, commit.parent)
        elif tip != commit.parent:
            said = (
                f"The commit {commit.id[:12]} stays, since it is pushed, or other commits or "
                "branches build on it. Its reversal is in your files, for you to commit."
            )
        replace(commit, state="undone").save(self._run.log)
        return said
