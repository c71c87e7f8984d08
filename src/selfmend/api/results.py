"""A run as its user sees it, read from the ledger alone: a crashed run has a result too."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from selfmend.api.advice import as_it_stands
from selfmend.api.documents import FORMAT, timestamp
from selfmend.api.edits import attempt_of, diff_of, edits_of, failure_of, failures_of, install_notes
from selfmend.api.fixed import Fixed, fixed_in
from selfmend.api.home import Home
from selfmend.core.attempt import Attempt, AttemptKind, best_kept
from selfmend.core.change import ChangeStatus
from selfmend.core.ending import FINISHED, Ending, ErrorDetails, PlateauDetails, Status
from selfmend.core.events import PlanEdited
from selfmend.core.findings import Finding
from selfmend.core.text import plural
from selfmend.core.tree import UNDER_WAY, NodeReport, in_order, is_lone_task
from selfmend.core.usage import Usage
from selfmend.core.verification import NEW_TESTS, VERIFY, NewTests
from selfmend.delivery import records, writes
from selfmend.ledger.artifacts import Artifact, artifacts_of
from selfmend.ledger.changes import Changes
from selfmend.ledger.ledger import RunRecord
from selfmend.ledger.log import RunLog
from selfmend.ledger.nested import total_usage
from selfmend.refinement import decisions, unapplied
from selfmend.rewriting.records import PlanAnalysis, analyses
from selfmend.runtime.baseline_notes import with_baseline_notes
from selfmend.runtime.protection import protection_of
from selfmend.runtime.rounds import Round, latest_rounds
from selfmend.workflow import frames, undone
from selfmend.workflow.questions import Question, open_questions
from selfmend.workflow.records import Recorded

WRITTEN_PLAN = "written plan"


@dataclass(frozen=True)
class AttemptReport:
    node: str
    iteration: int
    kind: AttemptKind
    score: float
    passed: bool
    technique: str | None
    agent: str
    expert: int
    round: int
    approach: str
    feedback: str
    breakdown: Mapping[str, float]
    fixed: tuple[str, ...]
    broke: tuple[str, ...]
    solution: str = field(repr=False)
    metric: float | None = None
    kept: bool = False
    """Its value on a metric, if that was measured, and whether it beat the best before it."""


@dataclass(frozen=True)
class MetricReport:
    """The final test of a metric. If there was none, only `before` is known."""

    before: float
    after: float | None = None
    low: float | None = None
    high: float | None = None
    """The 95% interval of `after / before`; unset if `before` is 0."""


@dataclass(frozen=True)
class RewriteReport:
    id: str
    status: ChangeStatus
    reason: str
    diff: str


@dataclass(frozen=True)
class CommitReport:
    id: str
    parent: str
    branch: str
    """Empty on a detached HEAD."""
    uncommitted: tuple[str, ...]
    """Your files that it lacks, if the check needs any of them."""


@dataclass(frozen=True)
class WrittenPlan:
    file: str
    command: str
    """The one that runs it."""
    text: str = field(repr=False)


@dataclass(frozen=True)
class Result:
    """How a run ended. Secrets are redacted everywhere but in `solution`."""

    run_id: str
    kind: str
    title: str
    status: Status
    score: float | None
    best_iteration: int | None
    recommendation: str
    notes: tuple[str, ...]
    applied: bool
    usage: Usage
    started_at: str
    seconds: float
    plateau_details: PlateauDetails | None
    error: ErrorDetails | None
    questions: tuple[Question, ...]
    edit: PlanEdited | None
    """What the latest change to the plan's source meant for the work that had begun."""
    analyses: tuple[PlanAnalysis, ...]
    rewrites: tuple[RewriteReport, ...]
    artifacts: tuple[Artifact, ...]
    frames: int
    nodes: tuple[NodeReport, ...] = field(repr=False)
    history: tuple[AttemptReport, ...] = field(repr=False)
    solution: str = field(repr=False)
    """The best attempt: a reply, or a diff where the task has files."""
    metric: MetricReport | None = None
    failures: tuple[str, ...] = field(default=(), repr=False)
    """What fails in the changes that only a forced apply would write."""
    findings: tuple[Finding, ...] = ()
    """What the review found in each task's result, or else in the last attempt that it refused."""
    review_seconds: float = 0.0
    new_tests: NewTests | None = None
    """Set by `verify`, if the check passed."""
    sandbox: str | None = None
    """The weakest that a check or an agent had: `bubblewrap`, `landlock`, `seatbelt` or `none`."""
    task: str = field(default="", repr=False)
    checks: tuple[str, ...] = ()
    fixed: tuple[Fixed, ...] = field(default=(), repr=False)
    base_commit: str | None = None
    """What HEAD was when the run began."""
    commit: CommitReport | None = None
    """What `branch` or `commit` made, unless that was undone."""
    plan: WrittenPlan | None = None
    """What `selfmend plan` wrote."""

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        fields = asdict(self)
        del fields["solution"]
        return {"format": FORMAT, **fields}


def result_of(home: Home, log: RunLog) -> Result:
    record, spend = log.record(), log.calls.spend()
    recorded = Recorded.of(log.journal)
    questions = questions_of(log, recorded)
    ending = as_it_stands(home, log, ending_of(record), asks=bool(questions))
    rounds = latest_rounds(log)
    focus = next((one for one in rounds if one.node == ending.node), rounds[-1] if rounds else None)
    best = decisions.best(focus.attempts(log)) if focus else None
    solution = best.solution if best and not best.snapshot else None
    patch = diff_of(home, log) if solution is None or writes.recorded(log) else ""
    notes = (*ending.notes, *(() if ending.status in FINISHED else _best_notes(log, rounds)))
    notes = (*install_notes(home, log, patch), *with_baseline_notes(log, notes))
    sandbox, protection = protection_of(log.journal)
    notes = tuple(dict.fromkeys([*notes, *protection]))
    commit = next(reversed(records.commits_of(log)), None)
    notes = (*(commit.notes if commit else ()), *_other_attempts(log, rounds), *notes)
    if spend.unpriced_calls and spend.usage.cost_usd is not None:
        notes += (f"The cost leaves out {plural(spend.unpriced_calls, 'call')} of unknown price.",)
    codec = home.ledger.codec
    return Result(
        run_id=record.id,
        kind=record.kind,
        title=record.title,
        status=record.status,
        score=_score(ending, focus, best),
        best_iteration=best.iteration if best else None,
        recommendation=ending.recommendation,
        notes=notes,
        applied=bool(writes.in_effect(log)),
        usage=total_usage(log),
        started_at=timestamp(record.started_at),
        seconds=round(record.seconds, 2),
        plateau_details=ending.plateau_details,
        error=ending.error,
        questions=questions,
        edit=log.journal.get("edit", PlanEdited),
        analyses=tuple(map(codec.redacted, analyses(log.journal))),
        rewrites=tuple(
            RewriteReport(one.id, one.status, one.reason, one.diff)
            for one in Changes(home.ledger).all("rewrite", run_id=log.id)
        ),
        artifacts=tuple(artifacts_of(log)),
        sandbox=sandbox,
        frames=frames.count(log.journal),
        nodes=tuple(map(codec.redacted, _nodes(log, recorded, record))),
        history=tuple(codec.redacted(_report(one)) for one in log.attempts),
        solution=patch if solution is None else solution,
        metric=_metric(log, [*filter(None, [focus]), *reversed(rounds)]),
        new_tests=codec.redacted(log.journal.get(NEW_TESTS, NewTests)),
        plan=codec.redacted(log.journal.get(WRITTEN_PLAN, WrittenPlan)),
        failures=tuple(failures_of(log).values()),
        task=codec.encode(record.spec.get("task", "")),
        checks=tuple(dict.fromkeys(codec.encode(one) for each in rounds for one in each.commands)),
        fixed=fixed_in(log, rounds),
        base_commit=record.spec.get("base") or records.base_of(log),
        commit=_commit_report(commit) if commit else None,
        findings=tuple(map(codec.redacted, _findings(log, rounds))),
        review_seconds=round(sum(one.review_seconds for one in log.attempts), 2),
    )


def questions_of(log: RunLog, recorded: Recorded | None = None) -> tuple[Question, ...]:
    """Without those of the tasks whose held edits the user has applied, which settles them."""
    asked = open_questions(recorded or Recorded.of(log.journal))
    if asked and log.record().status == "human_needed":
        settled = writes.applied_since_wait(log)
        asked = [one for one in asked if one.node not in settled]
    return tuple(map(log.ledger.codec.redacted, asked))


def _commit_report(commit: records.Commit) -> CommitReport:
    return CommitReport(commit.id, commit.parent, commit.branch, commit.uncommitted)


def _other_attempts(log: RunLog, rounds: Iterable[Round]) -> Iterator[str]:
    """Says where the user has applied another attempt than the one that the ending speaks of."""
    applied = {(w.edit.node, w.edit.round): w.edit for w in writes.in_effect(log) if w.edit}
    for round_ in rounds:
        if edit := applied.get((round_.node, round_.number)):
            attempt, best = attempt_of(log, edit), decisions.best(round_.attempts(log))
            if best and attempt.snapshot != best.snapshot:
                failure = "" if attempt.accepted else log.ledger.codec.text(failure_of(attempt))
                yield f"You applied attempt {attempt.iteration}, not the best. {failure}".strip()


def _best_notes(log: RunLog, rounds: Iterable[Round]) -> list[str]:
    """A run that is halted, or dies, has no ending that speaks of its attempts."""
    bests = filter(None, (decisions.best(one.attempts(log)) for one in rounds))
    return [log.ledger.codec.text(note) for best in bests for note in best.verdict.notes]


def _findings(log: RunLog, rounds: Iterable[Round]) -> list[Finding]:
    shown = [attempt_of(log, write.edit) for write in writes.recorded(log) if write.edit]
    for attempts in (one.attempts(log) for one in rounds):
        best = decisions.best(attempts)
        shown += [best] if best and best.accepted else [a for a in attempts if a.findings][-1:]
    return list(dict.fromkeys(finding for attempt in shown for finding in attempt.findings))


def _score(ending: Ending, focus: Round | None, best: Attempt | None) -> float | None:
    if best and focus and ending.status != "unchecked":
        return best.score if best.kind == "checked" else None
    return 1.0 if ending.status == "success" else None


def _metric(log: RunLog, rounds: Iterable[Round]) -> MetricReport | None:
    """Of the first of these rounds that has one."""
    for round_ in rounds:
        if start := round_.baseline.measurement:
            best = best_kept(round_.attempts(log))
            if best and (got := best.verdict.measurement) and got.final:
                return MetricReport(got.before, got.after, got.low, got.high)
            return MetricReport(start.before)
    return None


def _nodes(log: RunLog, recorded: Recorded, record: RunRecord) -> Iterator[NodeReport]:
    nodes = (node for _, node in in_order(recorded.reports()))
    standing = unapplied.applied_rounds(log)
    edits = sorted(edits_of(log), key=lambda edit: edit.round)
    applied = {edit.node: (edit.node, edit.round) in standing for edit in edits}
    for node in nodes if is_lone_task(record.kind) else undone.shown(log, nodes):
        changes: dict[str, Any] = {}
        if node.status in UNDER_WAY and record.status != "running":
            changes["status"] = "interrupted"
        if node.path in applied and record.kind != VERIFY:
            changes["applied"] = applied[node.path]
        yield replace(node, **changes) if changes else node


def ending_of(record: RunRecord) -> Ending:
    if record.ending:
        return record.ending
    if record.status == "running":
        return Ending("running", f"It is still running. `selfmend stop {record.id}` ends it.")
    return Ending("crashed", f"Its process died. `selfmend resume {record.id}` goes on.")


def _report(attempt: Attempt) -> AttemptReport:
    return AttemptReport(
        attempt.node,
        attempt.iteration,
        attempt.kind,
        attempt.score,
        attempt.verdict.passed,
        attempt.technique,
        attempt.agent,
        attempt.expert,
        attempt.round,
        attempt.approach,
        attempt.feedback,
        attempt.verdict.breakdown,
        attempt.fixed,
        attempt.broke,
        attempt.solution,
        attempt.verdict.measurement.after if attempt.verdict.measurement else None,
        attempt.kept,
    )
