"""Goes back through history until it has enough tasks, and caches each commit's result."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from selfmend.bench.history import Commit
from selfmend.bench.past import Past
from selfmend.bench.tasks import BenchTask, Selection
from selfmend.bench.validation import CANNOT_RUN, Calibration, Dropped, Validator
from selfmend.core.errors import UsageError
from selfmend.core.events import BenchProgressed
from selfmend.core.text import plural
from selfmend.runtime.context import RunContext
from selfmend.workflow.fingerprints import digest
from selfmend.workspace.concurrency import in_thread
from selfmend.workspace.disk import remove, write_whole
from selfmend.workspace.sandbox import Isolation
from selfmend.workspace.venvs import active_venv, site_folders

MAX_MISSES = 50
"""After so many commits in a row that the check rules out, older ones are not tried."""
FEW_MISSES = 5
"""The same while no task is found, if the check is broken even at HEAD."""
ADVICE = (
    "A task gets your dependencies and no other ignored file, since a build may hold its fix. "
    "The check or --setup must build the rest, and import the source, not an installed copy. "
    "Leave linters and coverage limits out of it."
)


@dataclass(frozen=True)
class Mined:
    tasks: tuple[BenchTask, ...]
    dropped: Mapping[str, int]
    """How many commits were no task, by the reason."""
    needs_copies: bool = False

    def __str__(self) -> str:
        count = sum(self.dropped.values())
        said = f"Found {plural(len(self.tasks), 'task')}, and dropped {plural(count, 'commit')}"
        reasons = "".join(f"\n  {number:>5,}  {why}" for why, number in self.dropped.items())
        return f"{said}:{reasons}" if reasons else f"{said}."


@dataclass
class _Cache:
    conditions: str
    """A digest of all that a commit's result depends on, beside the commit."""
    calibration: Calibration | None = None
    commits: dict[str, BenchTask | Dropped] = field(default_factory=dict)


_CACHE = TypeAdapter(_Cache)


class Miner:
    def __init__(self, run: RunContext, past: Past, folder: Path, cache: Path) -> None:
        """`folder` is for its working copies. `cache` is a file that all benches share."""
        self._run, self._past, self._folder, self._file = run, past, folder, cache
        self._validator = Validator(run, past, folder)
        self._cache = self._load()

    async def mine(self, wanted: Selection) -> Mined:
        """Raises `UsageError` if there is no task at all."""
        tasks: list[BenchTask] = []
        dropped, misses, example = Counter[str](), 0, ""
        candidates = self._candidates(wanted, dropped)
        try:
            while len(tasks) < wanted.count and misses < self._patience(tasks):
                if (commit := await in_thread(next, candidates, None)) is None:
                    break
                doing = f"Finding tasks: trying {commit.id[:12]} of {commit.date}"
                if commit.id not in self._cache.commits:
                    self._run.events.emit(BenchProgressed(doing, len(tasks), wanted.count))
                if isinstance(found := await self._result(commit), BenchTask):
                    tasks.append(found)
                    misses = 0
                else:
                    dropped[found.reason] += 1
                    misses += wanted.commits is None
                    example = example or (found.detail and f"At {commit.id[:12]}: {found.detail}")
        finally:
            await in_thread(remove, self._folder)
        if misses >= self._patience(tasks):
            self._run.events.tell(f"Older commits were not tried, after {misses} misses in a row.")
        calibration = self._cache.calibration
        needs_copies = bool(calibration and calibration.needs_copies)
        mined = Mined(tuple(tasks), dict(dropped.most_common()), needs_copies)
        if not tasks:
            said = "No commit is a task. That takes one whose tests fail without its source."
            advice = [example, ADVICE] if calibration else []
            raise UsageError("\n".join(filter(None, [said, str(mined), *advice])))
        return mined

    def _patience(self, tasks: Sequence[BenchTask]) -> int:
        is_broken = self._cache.calibration and self._cache.calibration.trouble
        return FEW_MISSES if is_broken and not tasks else MAX_MISSES

    def _candidates(self, wanted: Selection, dropped: Counter[str]) -> Iterator[Commit]:
        """The commits that are worth a run of the check. The others are counted in `dropped`."""
        history, seen = self._past.history, set[str]()
        if wanted.commits is None:
            commits = history.newest(wanted.since)
        else:
            commits = iter(listed := list(history.named(wanted.commits)))
            dropped.update(["not in this repository"] * (len(wanted.commits) - len(listed)))
        for commit in commits:
            if reason := self._unfit(commit, wanted, seen):
                dropped[reason] += 1
            else:
                seen.add(_likeness(commit))
                yield commit

    def _unfit(self, commit: Commit, wanted: Selection, seen: set[str]) -> str | None:
        if not (commit.parents and commit.source and commit.tests):
            return "did not change both source and tests"
        if wanted.max_files and len(commit.source) > wanted.max_files:
            return f"changed more than {plural(wanted.max_files, 'source file')}"
        if wanted.max_lines and sum(commit.source.values()) > wanted.max_lines:
            return f"changed more than {plural(wanted.max_lines, 'line')} of source"
        if wanted.commits is not None:
            return None
        if _likeness(commit) in seen:
            return "repeats a later commit"
        if commit.parents[1:] and self._past.history.is_redundant(commit):
            return "merges commits that are tried by themselves"
        return None

    async def _result(self, commit: Commit) -> BenchTask | Dropped:
        cache = self._cache
        if cache.calibration is None:
            cache.calibration = await self._validator.calibrate()
            if trouble := cache.calibration.trouble:
                said = f"The check is broken even at HEAD. {ADVICE}\n{trouble}"
                self._run.events.tell(said, warning=True)
        if commit.id in cache.commits:
            return cache.commits[commit.id]
        found = await self._validator.validate(commit, cache.calibration)
        # A setup that failed may only have lacked the network.
        if not (isinstance(found, Dropped) and found.reason == CANNOT_RUN):
            cache.commits[commit.id] = found
            redacted = _CACHE.validate_python(self._run.log.ledger.codec.encode(cache))
            write_whole(self._file, _CACHE.dump_json(redacted))
        return found

    def _load(self) -> _Cache:
        settings, top = self._run.settings, self._past.inventory.scope.top
        folders = [*map(top.joinpath, self._past.carried), *filter(None, [active_venv()])]
        folders += [site for folder in folders for site in site_folders(folder)]
        installed = [(str(one), one.stat().st_mtime_ns) for one in folders if one.exists()]
        used = (settings.check, settings.setup, settings.check_timeout, Isolation.of(settings))
        conditions = digest(*used, installed)
        with suppress(OSError, ValueError):
            if (cache := _CACHE.validate_json(self._file.read_bytes())).conditions == conditions:
                return cache
        return _Cache(conditions)


def _likeness(commit: Commit) -> str:
    """The same for a commit and its cherry-pick."""
    return digest(commit.subject, sorted(commit.changes.items()))
