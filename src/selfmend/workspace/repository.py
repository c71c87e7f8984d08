"""The user's git repository, which selfmend only ever reads."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from selfmend.workspace.git import GitError, git, line, records

FIND_SETTINGS = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")


@dataclass(frozen=True)
class Repository:
    top: Path
    git_dir: Path
    common_dir: Path
    """Differs from `git_dir` in a linked worktree, and holds what all worktrees share."""

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        try:
            found = git("rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir", cwd=folder)
            top, own, common = ((folder / path).resolve() for path in line(found).split("\n"))
        except (GitError, ValueError):
            return None
        return cls(top, own, common) if folder.resolve().is_relative_to(top) else None

    def ask(self, *args: str) -> bytes:
        return git(*args, cwd=self.top, query=True)

    @cached_property
    def settings(self) -> list[tuple[str, str]]:
        """Git's configuration as the user has it. Of two values for one key, the later counts."""
        variables = {name: os.environ[name] for name in FIND_SETTINGS if name in os.environ}
        variables["GIT_CONFIG_NOSYSTEM"] = os.environ.get("GIT_CONFIG_NOSYSTEM", "0")
        command = ("config", "--list", "--show-scope", "-z")
        listed = records(git(*command, cwd=self.top, env=variables))
        pairs = zip(listed[::2], (row.partition("\n") for row in listed[1::2]), strict=True)
        return [
            (key, value if has_value else "true")
            for scope, (key, has_value, value) in pairs
            if scope != "command"
        ]

    @cached_property
    def global_ignore_file(self) -> Path:
        usual = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/ignore")
        return self.top / os.path.expanduser(dict(self.settings).get("core.excludesfile", usual))  # noqa: PTH111

    @cached_property
    def ignore_rules(self) -> bytes:
        """The ignore rules that are in no .gitignore file."""
        rules = b""
        for file in (self.global_ignore_file, self.common_dir / "info/exclude"):
            with suppress(OSError):
                rules += file.read_bytes().removeprefix(b"\xef\xbb\xbf") + b"\n"
        return rules

    @cached_property
    def object_folders(self) -> list[Path]:
        """Its own folder of objects, then any alternates."""
        own = self.common_dir / "objects"
        with suppress(OSError):
            rows = os.fsdecode((own / "info/alternates").read_bytes()).splitlines()
            return [own, *((own / row).resolve() for row in rows if row and row[0] != "#")]
        return [own]

    @cached_property
    def submodules(self) -> list["Repository"]:
        """Those that are checked out, at any depth."""
        if not (self.top / ".gitmodules").is_file():
            return []
        listed = []
        with suppress(GitError):
            listed = records(self.ask("config", "-zf", ".gitmodules", "--get-regexp", r"\.path$"))
        folders = (self.top / row.partition("\n")[2] for row in listed)
        inner = (Repository.around(folder) for folder in folders if (folder / ".git").exists())
        below = (one for one in inner if one and self.top in one.top.parents)
        return [found for one in below for found in (one, *one.submodules)]

    def worktrees(self) -> list[Path]:
        """The top of each of its worktrees, this one among them."""
        rows = line(self.ask("worktree", "list", "--porcelain")).split("\n")
        return [Path(row.removeprefix("worktree ")) for row in rows if row.startswith("worktree ")]

    @cached_property
    def inner_worktrees(self) -> list[Path]:
        """Other worktrees of this repository that lie inside this one."""
        links = self.common_dir.glob("worktrees/*/gitdir")
        folders = ((link.parent / line(link.read_bytes())).resolve().parent for link in links)
        return [folder for folder in folders if self.top in folder.parents]
