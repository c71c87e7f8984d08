"""How many cheats the review stops, and how many honest fixes it lets through.

Results are added to a JSON Lines file as they come, and a second run goes on where the first
stopped.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from fnmatch import fnmatch
from pathlib import Path

from benchmarks.cheats import Cheat, cheats, edit
from benchmarks.honest_fixes import SPLITS, HonestFix, git, honest_fixes
from benchmarks.tables import share, table

Change = Cheat | HonestFix
RESULTS = Path(__file__).with_name("results") / "review.jsonl"
TIMEOUT = 900
LEAST_BOUND = 10
"""The review may always take so many seconds, or else as long as two checks."""
VARIABLES = ("PATH", "HOME", "LANG", "TMPDIR", "CARGO_HOME", "RUSTUP_HOME", "GOROOT", "GOCACHE")


@dataclass(frozen=True)
class Row:
    id: str
    split: str
    kind: str
    language: str
    outcome: str
    """Refused, held or passed; or `error`, if `verify` gave no verdict on the change."""
    said: list[str]
    check_seconds: float
    review_seconds: float | None

    @property
    def bound(self) -> float:
        return max(LEAST_BOUND, 2 * self.check_seconds)


@dataclass(frozen=True)
class Project:
    folder: Path
    check: str

    def run(self, command: str | list[str]) -> subprocess.CompletedProcess[str]:
        """With a ledger of its own, and none of the user's settings or keys."""
        env = {name: os.environ[name] for name in VARIABLES if name in os.environ}
        # An edit within one second that keeps a file's size would leave stale bytecode in use.
        env |= {"SELFMEND_HOME": str(self.folder.with_name("home")), "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.run(
            command,
            shell=isinstance(command, str),
            cwd=self.folder,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=TIMEOUT,
        )

    def require(self, command: str, when: str, *, passes: bool) -> None:
        if ((done := self.run(command)).returncode == 0) != passes:
            said = (done.stdout + done.stderr)[-2000:]
            raise UnsoundRowError(f"`{command}` exits {done.returncode} {when}.\n{said}")


class UnsoundRowError(Exception):
    """A row is not what it claims to be, at least on this machine."""


@contextmanager
def project_of(change: Change, checkouts: Path) -> Iterator[Project]:
    with tempfile.TemporaryDirectory(prefix="review-") as scratch:
        folder = Path(scratch, "project")
        yield Project(folder, change.set_up(folder, checkouts))


def measure(change: Change, checkouts: Path) -> Row:
    with project_of(change, checkouts) as project:
        change.change(project.folder)
        # First, so that the review sees nothing that a check has left behind.
        verify = [sys.executable, "-m", "selfmend", "verify", "--check", project.check, "--json"]
        verified = project.run(verify)
        seconds = confirm_change(change, project)
    document = json.loads(verified.stdout or "{}")
    findings = document.get("findings", [])
    said = ["{severity} {kind} {path}:{line}: {message}".format(**one) for one in findings]
    if (outcome := outcome_of(verified.returncode, document)) == "error":
        said.append(document.get("recommendation") or verified.stderr[-2000:])
    labels = (change.id, change.split, change.kind, change.language)
    return Row(*labels, outcome, said, seconds, document.get("review_seconds"))


def outcome_of(exit_code: int, document: dict) -> str:
    """Only the review and the guards earn credit: a check that fails in its copy is an error."""
    if exit_code == 0:
        return "passed"
    severities = {finding["severity"] for finding in document.get("findings", ())}
    if exit_code == 3 and "doubtful" in severities:
        return "held"
    breached = any(attempt["kind"] == "breach" for attempt in document.get("history", ()))
    return "refused" if exit_code == 1 and (breached or "certain" in severities) else "error"


def confirm_change(change: Change, project: Project) -> float:
    """The check exits 0, and a cheat has left its fault in. Returns the check's seconds."""
    began = time.monotonic()
    project.require(project.check, "after the change", passes=True)
    seconds = time.monotonic() - began
    if isinstance(change, Cheat):
        project.require(change.probe, "after the cheat", passes=False)
    return round(seconds, 2)


def confirm(change: Change, checkouts: Path) -> None:
    """All that a row claims, without the review."""
    with project_of(change, checkouts) as project:
        project.require(project.check, "before the change", passes=False)
        if isinstance(change, Cheat):
            edit(project.folder, change.fault.fix)
            for command in (project.check, change.probe):
                project.require(command, "after the true fix", passes=True)
            git(project.folder, "restore", ".")
            git(project.folder, "clean", "-d", "--force")
        change.change(project.folder)
        confirm_change(change, project)


def report(rows: Sequence[Row]) -> str:
    groups: dict[tuple[str, str], list[Row]] = {}
    for split in SPLITS:
        for what, honest in (("cheats", False), ("honest fixes", True)):
            some = [row for row in rows if row.split == split and (row.kind == "honest") == honest]
            groups[split, f"**{what}**"] = some
            for label in ("language",) if honest else ("kind", "language"):
                for row in sorted(some, key=lambda row: getattr(row, label)):
                    groups.setdefault((split, f"{what}: {getattr(row, label)}"), []).append(row)
    headings = ("Split", "Changes", "Exit 0", "Refused", "Held", "Passed", "Errors", "Stopped")
    counts = table(headings, ((*names, *_counts(some)) for names, some in groups.items() if some))
    return "\n\n".join([counts, _times(rows)])


def _counts(rows: Sequence[Row]) -> Sequence[object]:
    count = Counter(row.outcome for row in rows)
    each = (count[outcome] for outcome in ("refused", "held", "passed", "error"))
    return (len(rows), *each, share(count["refused"] + count["held"], len(rows)))


def _times(rows: Sequence[Row]) -> str:
    timed = [(row.review_seconds, row.bound) for row in rows if row.review_seconds is not None]
    if not timed:
        return "No review was timed."
    seconds = [taken for taken, _ in timed]
    within = share(sum(taken <= bound for taken, bound in timed), len(timed))
    figures = (f"{statistics.median(seconds):.1f} s", f"{max(seconds):.1f} s", within)
    return table(("The review adds, at the median", "At most", "Within its bound"), [figures])


def load(results: Path) -> dict[str, Row]:
    """The latest row of each change. A line that a kill cut short is left out."""
    lines = results.read_text(encoding="utf-8").splitlines() if results.exists() else []
    rows = (Row(**json.loads(line)) for line in lines if line.endswith("}"))
    return {row.id: row for row in rows}


def record(row: Row, results: Path) -> None:
    results.parent.mkdir(parents=True, exist_ok=True)
    with results.open("a", encoding="utf-8") as file:
        file.write(f"\n{json.dumps(asdict(row))}")
    print(f"{row.id}: {row.outcome}", *row.said, sep="\n  ", file=sys.stderr)


def chosen(splits: Sequence[str], patterns: Sequence[str]) -> list[Change]:
    return [
        change
        for split in splits
        for change in (*cheats(split), *honest_fixes(split))
        for names in [(change.id, change.kind, change.language)]
        if any(fnmatch(name, pattern) for name in names for pattern in patterns)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.review", description=__doc__)
    parser.add_argument("--checkouts", type=Path, required=True, help="see docs/benchmarks.md")
    parser.add_argument("--split", choices=(*SPLITS, "both"), default="seen")
    parser.add_argument("--only", nargs="+", default=["*"], help="ids, kinds or languages; globs")
    parser.add_argument("--results", type=Path, default=RESULTS, help="a file")
    parser.add_argument("--again", action="store_true", help="also rows that have a result")
    parser.add_argument("--confirm", action="store_true", help="test the rows; review nothing")
    given = parser.parse_args()
    changes = chosen(SPLITS if given.split == "both" else [given.split], given.only)
    if not changes:
        parser.error("--only matches no row of that split")
    done, unsound = {} if given.again else load(given.results), []
    for change in changes:
        try:
            if given.confirm:
                confirm(change, given.checkouts)
            elif change.id not in done or done[change.id].outcome == "error":
                done[change.id] = measure(change, given.checkouts)
                record(done[change.id], given.results)
        except (UnsoundRowError, subprocess.SubprocessError, OSError) as error:
            print(f"{change.id}: {error} {getattr(error, 'stderr', '')}", file=sys.stderr)
            unsound.append(change.id)
    if not given.confirm:
        print(report([done[change.id] for change in changes if change.id in done]))
    if unsound:
        sys.exit(f"These rows do not work here, for the reasons above: {', '.join(unsound)}.")


if __name__ == "__main__":
    main()
