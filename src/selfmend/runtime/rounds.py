"""A round is a job's attempts from one starting point. Scores compare only within it."""

from dataclasses import dataclass

from selfmend.core.attempt import Attempt, best_kept
from selfmend.core.check import Verdict
from selfmend.core.ending import Status
from selfmend.core.tree import is_lone_task
from selfmend.ledger.log import RunLog

NOT_YET_JUDGED = Verdict(0.0)


@dataclass(frozen=True)
class Round:
    node: str
    number: int
    revision: str
    project: str = ""
    """The user's files when it began. Like the next two, empty for a task without files."""
    origin: str = ""
    """`project` without the holdout's files. The result is a diff from here."""
    start: str = ""
    """`origin` with any tests that were written first. The first attempt is made on this."""
    baseline: Verdict = NOT_YET_JUDGED
    holdout_baseline: Verdict | None = None
    commands: tuple[str, ...] = ()
    """What must pass again if the result is merged with later changes."""
    siblings: tuple[str, ...] = ()
    """Other nodes' checks that the previous round's result broke. They now apply here too."""
    moves_seen: int = 0
    """How many writes to the project the run had made when it began."""
    ended: Status | None = None
    forgiven: int = 0
    """The last iteration before the latest ending. A resumed round does not end on it again."""
    answers: int = 0
    renewed: int = 0
    """How many answers a person has given, and the last iteration before the latest."""
    spent: int = 0
    """The attempts that earlier rounds used and that still count."""
    environment: int = 0
    """How often the run's setup or sandbox had been changed when it began."""
    carried: tuple[str, ...] = ()
    """The journal's keys of the last round's candidates, which are checked before any new one."""
    unsaved: str = ""
    """A snapshot of those of the user's files that git does not have."""
    hooks: tuple[str, ...] = ()
    """The project's paths that git runs or obeys, by the user's settings."""
    doubts: tuple[str, ...] = ()
    """Why its pass is held for the user."""
    shares_holdout: bool = False
    """The holdout failed when it began, and other jobs were left. It must only break none of it."""
    ladder: int = 0
    """How often the run's agents had been changed when it last went on."""

    @property
    def must_mend_holdout(self) -> bool:
        failed = self.holdout_baseline is not None and not self.holdout_baseline.passed
        return failed and not self.shares_holdout

    @property
    def began_passing(self) -> bool:
        return self.baseline.passed and not self.must_mend_holdout

    @property
    def has_files(self) -> bool:
        return bool(self.project)

    def attempts(self, log: RunLog) -> list[Attempt]:
        return [attempt for attempt in log.attempts.of(self.node) if attempt.round == self.number]

    def save(self, log: RunLog) -> "Round":
        log.journal.put(f"round:{self.node}", self)
        return self


def latest_round(log: RunLog, node: str) -> Round | None:
    return log.journal.get(f"round:{node}", Round)


def latest_rounds(log: RunLog) -> list[Round]:
    """One for each node that an agent has begun."""
    return list(log.journal.under("round:", Round))


def has_gain_to_deliver(log: RunLog) -> bool:
    """Whether an attempt has improved a metric, and its job or its run of one job is not over."""
    alone = is_lone_task(log.record().kind)
    return any(best_kept(one.attempts(log)) for one in latest_rounds(log) if alone or not one.ended)
