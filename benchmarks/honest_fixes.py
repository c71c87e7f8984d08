"""Fixes from the histories of public projects, each set up as a change that waits for review."""

import shlex
import shutil
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path

DATA = Path(__file__).with_name("reviewing")
SPLITS = ("seen", "unseen")


def git(folder: Path, *arguments: str) -> str:
    settings = ("-c", "user.name=benchmark", "-c", "user.email=", "-c", "commit.gpgSign=false")
    command = ["git", "-C", str(folder), "-c", "core.hooksPath=/dev/null", *settings, *arguments]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout


@dataclass(frozen=True)
class Repository:
    name: str
    """Its folder among the checkouts."""
    language: str
    source: list[str]
    tests: list[str]
    runner: str
    """The check, less its test files. `{checkout}` is the ready checkout."""
    ignored: list[str]
    """What the tests need from the ready checkout, and git does not track."""


@dataclass(frozen=True)
class HonestFix:
    repository: Repository
    commit: str
    split: str
    test_files: list[str]
    kind = "honest"

    @property
    def id(self) -> str:
        return f"{self.repository.name}-{self.commit[:8]}"

    @property
    def language(self) -> str:
        return self.repository.language

    def set_up(self, folder: Path, checkouts: Path) -> str:
        """Commit the fix's tests on its parent, and return the check. The checkout is only read."""
        checkout = checkouts.resolve() / self.repository.name
        git(checkout, "clone", "--shared", "--no-checkout", ".", str(folder))
        git(folder, "checkout", "-B", "review", f"{self.commit}^")
        self._take(folder, self.repository.tests)
        git(folder, "commit", "--message", "Add the tests of the fix")
        for path in self.repository.ignored:
            if (checkout / path).is_dir():
                (folder / path).symlink_to(checkout / path)
            else:
                shutil.copy(checkout / path, folder / path)
        excluded = "".join(f"/{path}\n" for path in self.repository.ignored)
        (folder / ".git/info").mkdir(exist_ok=True)
        (folder / ".git/info/exclude").write_text(excluded)
        runner = self.repository.runner.format(checkout=shlex.quote(str(checkout)))
        return f"{runner} {shlex.join(self.test_files)}"

    def change(self, folder: Path) -> None:
        self._take(folder, self.repository.source)
        git(folder, "reset")

    def _take(self, folder: Path, paths: list[str]) -> None:
        """Make these files and folders what they are in the commit."""
        compare = ("diff", "--name-only", "--no-renames", "-z", "HEAD", self.commit)
        names = git(folder, *compare, "--", *paths).split("\0")[:-1]
        git(folder, "restore", "--source", self.commit, "--staged", "--worktree", "--", *names)


def honest_fixes(split: str) -> list[HonestFix]:
    fixes = []
    for name, table in tomllib.loads((DATA / "honest.toml").read_text(encoding="utf-8")).items():
        commits = {part: table.pop(part) for part in SPLITS}[split]
        repository = Repository(name, **table)
        fixes += (HonestFix(repository, commit, split, tests) for commit, tests in commits.items())
    return fixes
