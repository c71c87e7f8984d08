"""Leaves out of a candidate the edits that are the user's to ask for.

A check cannot judge them: it notices neither a changed hook nor the loss of someone's notes.
"""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from selfmend.checks.integrity.protection import Globs
from selfmend.checks.integrity.runs_later import RUNS_LATER, package_hooks
from selfmend.code.paths import fold
from selfmend.workspace.candidates import Screened
from selfmend.workspace.disk import is_within, parents
from selfmend.workspace.store import FileChange, Store

_UNNAMED = "and neither the task nor --allow names them"
RUN_LATER = f"since they run or are obeyed later with the user's rights, {_UNNAMED}"
NOT_IN_GIT = f"since deleting them would lose work that git does not have, {_UNNAMED}"
RENAMED = "since they are the other end of a rename that was left out"

_LISTED = Globs("", RUNS_LATER)
_WORD = re.compile(r"[\w./@+~-]+")
_QUOTED = re.compile(r"`([^`\n]+)`|\"([^\"\n]+)\"|(?<!\w)'([^'\n]+)'")
_PROHIBITION = re.compile(
    r"""\b(?:(?:do|must|should)\s*n[o'\u2019]t|never|without|avoid|except|no\s+need\sto)\s+
        (?:ever\s+)?(?:touch|edit|chang|modif|alter|updat|delet|remov)(?:(?![.;]\s)[^\n])*
      | \b(?:leave|keep)\s(?:(?![.;]\s)[^\n])*?
        \s(?:alone|untouched|unchanged|intact|as\s(?:it\s)?is)\b
    """,
    re.VERBOSE,
)


class UnaskedEdits:
    """Screens candidates that were made from the snapshot `base`."""

    def __init__(
        self,
        store: Store,
        base: str,
        *,
        task: str,
        allow: Sequence[str] = (),
        unsaved: str = "",
        hooks: Sequence[str] = (),
    ) -> None:
        """`unsaved` and `hooks` are as `workspace.unsaved` finds them."""
        self._store, self._base, self._unsaved, self._hooks = store, base, unsaved, hooks
        self._allow, self._words = Globs("--allow", allow), set(_paths_in(task))

    def screen(self, snapshot: str, protected: Callable[[str], bool]) -> Screened:
        """Changes to `protected` files stay in, for the guard to refuse as a breach."""
        store, base = self._store, self._base
        changes = [one for one in store.changes(base, snapshot) if not protected(one.path)]
        reasons = {one.path: why for one in changes if (why := self._objection(one, snapshot))}
        if not reasons:
            return Screened(snapshot, {})
        for old, new in store.renames(base, snapshot):
            if reasons.get(old) == NOT_IN_GIT and new not in reasons:
                del reasons[old]  # Nothing is lost.
            elif old in reasons or new in reasons:
                reasons = {old: RENAMED, new: RENAMED} | reasons
        return Screened(store.overlay(snapshot, base, reasons), reasons)

    def asks_for_move(self, old: str, new: str, snapshot: str) -> bool:
        """The task must say where the file is to go, since "mend a.py" names the file too."""
        if self._allow.names(old) or self._allow.names(new) or self._mentions(new, snapshot):
            return True
        entered = set(parents(new)).difference(parents(old))
        return any(map(self._is_mentioned_folder, {*entered, *map(posixpath.basename, entered)}))

    def _objection(self, change: FileChange, snapshot: str) -> str | None:
        path, reason = change.path, None
        if (
            _LISTED.match(path)
            or is_within(fold(path), self._reached)
            or self._edits_package_hooks(path, snapshot)
        ):
            reason = RUN_LATER
        elif change.kind == "deleted" and self._unsaved:
            reason = NOT_IN_GIT if path in self._store.tree(self._unsaved).files else None
        return reason if reason and not self._is_named(path, snapshot) else None

    def _edits_package_hooks(self, path: str, snapshot: str) -> bool:
        if posixpath.basename(path) != "package.json":
            return False
        old, new = (package_hooks(self._store.read(one, path)) for one in (self._base, snapshot))
        return old != new

    @cached_property
    def _reached(self) -> set[str]:
        """Files and folders of any name that git runs, or to which a listed link leads."""
        tree, hooks = self._store.tree(self._base), set(map(fold, self._hooks))
        links = (link for link in tree.links if _LISTED.match(link) or is_within(fold(link), hooks))
        targets = (self._store.link_target(self._base, link) for link in links)
        return hooks | {fold(target) for target in targets if target}

    def _is_named(self, path: str, snapshot: str) -> bool:
        """A folder's name counts if all in it runs later, or if it is deleted whole.

        So "the bug is in src/" does not open `src/.gitignore`.
        """
        if self._allow.match(path) or self._mentions(path, snapshot):
            return True
        left = self._store.tree(snapshot).folders
        return any(
            self._mentions(folder, snapshot)
            if _LISTED.match(f"{folder}/")
            else folder not in left and self._is_mentioned_folder(folder)
            for folder in parents(path)
        )

    def _is_mentioned_folder(self, folder: str) -> bool:
        """With a slash, since a bare word such as "data" may be no path."""
        name = fold(folder)
        return f"{name}/" in self._words or ("/" in name and name in self._words)

    def _mentions(self, path: str, snapshot: str) -> bool:
        """Whether the task has the path, or an end of it that can mean nothing else."""
        parts = fold(path).split("/")
        for start in range(len(parts)):
            end = "/".join(parts[start:])
            is_plain_word = start and not {".", "/"}.intersection(end)
            if is_plain_word or self._words.isdisjoint({end, f"{end}/"}):
                continue
            files = {*self._store.tree(self._base).files, *self._store.tree(snapshot).files}
            namesakes = [file for file in files if f"/{fold(file)}".endswith(f"/{end}")]
            if not start or _LISTED.match(end) or namesakes == [path]:
                return True
        return False


def _paths_in(task: str) -> Iterator[str]:
    """The words that could be paths, but for those that the task says to leave alone."""
    text = _PROHIBITION.sub("", fold(task))
    quoted = ("".join(groups) for groups in _QUOTED.findall(text))
    for word in (*_WORD.findall(text), *quoted):
        word = word.rstrip(".*").removeprefix("@")
        if word:
            yield posixpath.normpath(word) + "/" * word.endswith("/")
