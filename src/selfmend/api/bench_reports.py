"""A bench as its user sees it, read from the ledger alone, so one that is under way has one too."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from selfmend.api.documents import FORMAT, timestamp
from selfmend.api.home import open_home
from selfmend.api.results import ending_of
from selfmend.bench import comparison
from selfmend.bench.comparison import AgentRecord as AgentRecord
from selfmend.bench.comparison import Comparison, Ladder
from selfmend.bench.mining import Mined
from selfmend.bench.session import MINED
from selfmend.bench.tasks import BenchTask
from selfmend.bench.trials import TRIAL, Trial
from selfmend.core.bench import BENCH
from selfmend.core.ending import Status
from selfmend.core.errors import NotFoundError
from selfmend.core.usage import Usage
from selfmend.ledger.codec import as_record
from selfmend.ledger.listing import RunListing, Wanted
from selfmend.ledger.log import RunLog
from selfmend.ledger.nested import total_usage


@dataclass(frozen=True)
class BenchReport:
    """Which agent solved which of a repository's past bugs, and at what cost."""

    run_id: str
    status: Status
    recommendation: str
    notes: tuple[str, ...]
    check: str
    started_at: str
    seconds: float
    usage: Usage
    agents: tuple[AgentRecord, ...]
    comparisons: tuple[Comparison, ...]
    ladder: Ladder | None
    """Unset if no agent solved anything."""
    dropped: Mapping[str, int]
    """How many commits were no task, by the reason."""
    tasks: tuple[BenchTask, ...] = field(repr=False)
    trials: tuple[Trial, ...] = field(repr=False)
    """One for each task that an agent has finished."""

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        ladder = self.ladder and {**asdict(self.ladder), "toml": self.ladder.toml}
        return {"format": FORMAT, **asdict(self), "ladder": ladder}


def report(directory: Path, reference: str) -> BenchReport:
    """`last` is the newest bench, whatever other runs came after it."""
    with open_home(directory) as home:
        if reference == "last":
            if not (newest := RunListing(home.ledger).page(Wanted(kind=BENCH), 1)):
                raise NotFoundError("This project has had no bench. `selfmend bench` starts one.")
            reference = newest[0].id
        if (log := home.log(reference)).record().kind != BENCH:
            raise NotFoundError(f"Run {log.id} is no bench. `selfmend show {log.id}` shows it.")
        return report_of(log)


def report_of(log: RunLog) -> BenchReport:
    record, redacted = log.record(), log.ledger.codec.encode
    mined = as_record(Mined, redacted(log.journal.get(MINED, Mined) or Mined((), {})))
    names, places = redacted(record.spec["agents"]), [task.commit for task in mined.tasks]
    trials = [as_record(Trial, redacted(one)) for one in log.journal.under(TRIAL, Trial)]
    trials.sort(key=lambda trial: (places.index(trial.commit), trial.node))
    results, ending = comparison.results_of(names, trials), ending_of(record)
    rivals = {} if record.spec.get("experiment") else results  # Its change has the verdict.
    return BenchReport(
        run_id=record.id,
        status=record.status,
        recommendation=ending.recommendation,
        notes=ending.notes,
        check=redacted(record.spec["settings"]["check"]),
        started_at=timestamp(record.started_at),
        seconds=round(record.seconds, 2),
        usage=total_usage(log),
        agents=tuple(comparison.record_of(name, results) for name in names),
        comparisons=tuple(comparison.comparisons(rivals)),
        ladder=comparison.best_ladder(rivals),
        dropped=mined.dropped,
        tasks=mined.tasks,
        trials=tuple(trials),
    )
