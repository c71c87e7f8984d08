"""Writes commits to the user's repository, with their git settings."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from selfmend.core.check import Completed
from selfmend.core.errors import SelfmendError
from selfmend.workspace import process
from selfmend.workspace.disk import EXECUTABLE, FILE, LINK
from selfmend.workspace.git import NONE, Variables
from selfmend.workspace.repository import Repository
from selfmend.workspace.store import Store

HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
STAND_IN = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "selfmend"), ("EMAIL", "selfmend@localhost"))
}
"""Who commits where git knows nobody, as in most CI jobs."""
# Set if selfmend was itself started by a hook. They would lead git to other files.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
Files = Mapping[str, tuple[str, str] | None]
"""By path from the repository's top: a mode and the content's id in the store, or a deletion."""


class CommitError(SelfmendError):
    """No commit was made. The message has the cause."""


class Committer:
    def __init__(self, repository: Repository, store: Store, timeout: float) -> None:
        self._top, self._store, self._timeout = repository.top, store, timeout

    async def git(self, *args: str, stdin: str | None = None, env: Variables = NONE) -> str:
        ran = await self._run(["git", *args], stdin, env)
        return _output(f"`git {args[0]}`", ran)

    async def answer(self, *args: str) -> str | None:
        """Git's output, or `None` where it says no."""
        ran = await self._run(["git", *args], None, NONE)
        return None if ran.exit_code else ran.stdout.removesuffix("\n")

    async def has_identity(self) -> bool:
        roles = ("AUTHOR", "COMMITTER")
        return all([await self.answer("var", f"GIT_{role}_IDENT") for role in roles])

    async def hooks(self) -> dict[str, Path]:
        """Those that `git commit` would run."""
        folder = self._top / await self.git("rev-parse", "--git-path", "hooks")
        return {name: folder / name for name in HOOKS if os.access(folder / name, os.X_OK)}

    async def commit(self, parent: str, files: Files, message: str, *, with_hooks: bool) -> str:
        """A commit that no branch has yet. Hooks may refuse it or reword it, but not add to it."""
        with tempfile.TemporaryDirectory(prefix="selfmend-") as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_EDITOR": ":"}
            env |= {} if await self.has_identity() else STAND_IN
            (text := Path(scratch, "COMMIT_EDITMSG")).write_text(message, encoding="utf-8")
            await self.git("read-tree", parent or "--empty", env=env)
            await self.stage(files, env)
            tree = await self.git("write-tree", env=env)
            if with_hooks:
                await self.run_hook("pre-commit", env=env)
                await self.run_hook("prepare-commit-msg", str(text), "message", env=env)
                await self.run_hook("commit-msg", str(text), env=env)
                if await self.git("write-tree", env=env) != tree:
                    raise CommitError("A hook changed what was to be committed after its check.")
            signed = await self.answer("config", "--type=bool", "commit.gpgSign") == "true"
            parents = ["-p", parent] if parent else []
            options = (*parents, "-F", str(text), *(["-S"] if signed else []))
            return await self.git("commit-tree", *options, tree, env=env)

    async def stage(self, files: Files, env: Variables = NONE) -> None:
        """Put these files in the index, through the filters that `git add` would use."""
        rows: list[str] = []
        has_modes = await self.answer("config", "--type=bool", "core.fileMode") != "false"
        with tempfile.TemporaryDirectory(prefix="selfmend-") as scratch:
            for path, entry in files.items():
                if entry is None:  # First, since a folder may take its place.
                    rows.insert(0, f"0 {await self.git('rev-parse', 'HEAD')}\t{path}\0")
                    continue
                (content := Path(scratch, "content")).write_bytes(self._store.get(entry[1]))
                how = "--no-filters" if entry[0] == LINK else f"--path={path}"
                blob = await self.git("hash-object", "-w", how, str(content), env=env)
                mode = entry[0]
                if not has_modes and mode != LINK:  # Such a disk may call every file executable.
                    known = await self.git("ls-files", "--stage", f":(literal){path}", env=env)
                    mode = EXECUTABLE if known.startswith(EXECUTABLE) else FILE
                rows.append(f"{mode} {blob}\t{path}\0")
        await self.git("update-index", "-z", "--index-info", stdin="".join(rows), env=env)

    async def run_hook(self, name: str, *args: str, env: Variables = NONE) -> None:
        if hook := (await self.hooks()).get(name):
            # Through a shell, which like git runs a script that has no `#!` line.
            ran = await self._run(["sh", "-c", '"$0" "$@"', str(hook), *args], None, env)
            _output(f"The {name} hook", ran)

    async def _run(self, argv: Sequence[str], stdin: str | None, env: Variables) -> Completed:
        users = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
        return await process.run(
            argv,
            cwd=self._top,
            env={**users, **env},
            stdin=stdin,
            timeout=self._timeout,
            errors="surrogateescape",
        )


def _output(what: str, ran: Completed) -> str:
    if ran.exit_code:
        how = "did not finish in time" if ran.timed_out else f"exited with {ran.exit_code}"
        raise CommitError(f"{what} {how}.\n{ran.stdout.strip()}\n{ran.stderr.strip()}".strip())
    return ran.stdout.removesuffix("\n")
