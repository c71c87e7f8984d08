"""A run's own outcomes: one for each task of an agent, derived from what the ledger holds."""

import re
from collections.abc import Sequence
from typing import Any

from selfmend.core.attempt import Attempt
from selfmend.core.ending import FINISHED, Status
from selfmend.core.failures import classify
from selfmend.delivery.writes import undone_rounds
from selfmend.ledger.log import RunLog
from selfmend.ledger.outcomes import Outcomes, oldest_kept
from selfmend.ledger.policies import pinned
from selfmend.refinement import decisions
from selfmend.runtime.context import RunContext
from selfmend.runtime.rounds import Round, latest_rounds
from selfmend.tuning.outcomes.intake import entry_of
from selfmend.tuning.outcomes.outcome import SOURCE
from selfmend.tuning.outcomes.records import Records

_ISSUES_OF_ATTEMPTS = {
    "unusable": "malformed_output",
    "unjudged": "tool_error",
    "repeat": "repeated_mistake",
    "refused": "incomplete_task",
}


def record_run(run: RunContext, status: Status) -> None:
    """Stores an outcome for each task of the run, replacing any from before a resume."""
    records, outcomes = Records(run.redactor), Outcomes(run.log.ledger)
    undone = undone_rounds(run.log)
    found = (
        _task(run.log, round_, status, undone=(round_.node, round_.number) in undone)
        for round_ in latest_rounds(run.log)
    )
    outcomes.add((entry_of(records.make(fields)) for fields in found if fields), replace=True)
    outcomes.forget(oldest_kept(run.settings.retention_days))


def task_type_of(node: str) -> str:
    """The node's path without loop indices, so that all iterations share a task type."""
    return re.sub(r"\[\d+\]", "", node)


def _task(log: RunLog, round_: Round, run_status: Status, *, undone: bool) -> dict[str, Any] | None:
    node, status = round_.node, round_.ended or run_status
    calls, attempts = log.calls.of(node), round_.attempts(log)
    cut_short = not round_.ended and status != "budget_exhausted"
    if not calls or (cut_short and not calls[-1].failure):
        return None  # It was not attempted, or was stopped through no fault of the agent.
    best = decisions.best(attempts)
    faults = [call for call in calls if call.failure]
    issues = [call.failure for call in faults]
    message = faults[-1].error if faults else ""
    success = round_.ended in FINISHED
    if not success and attempts and not calls[-1].failure:
        issue, message = _shortcoming(best or attempts[-1], status)
        issues.insert(0, issue)
    elif success and undone:
        success, message = False, "The user undid the change."
        issues.insert(0, "wrong_output")
    usage, policy = log.calls.spend(node).usage, pinned(log.journal, node)
    about = {"run_id": log.id, "node": node, "status": status, "attempts": len(attempts)}
    fields = {
        "id": f"{log.id}:{node}",
        "at": calls[-1].started_at + calls[-1].seconds,
        "source": SOURCE,
        "task_type": policy.task_type if policy else task_type_of(node),
        "success": success,
        "quality": 1 if undone else _quality(round_, attempts, troubled=bool(faults)),
        "issues": issues,
        "error_message": message,
        "model": (best if best and not best.searched else calls[-1]).agent,
        "duration_ms": round(1000 * sum(call.seconds for call in calls)),
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "cost_usd": usage.cost_usd,
        "metadata": {**about, "agents": log.calls.cost_by_agent(node)},
    }
    if policy:
        fields |= {"policy_version": policy.version, "trial": policy.trial, "arm": policy.arm}
    return {name: value for name, value in fields.items() if value is not None}


def _shortcoming(attempt: Attempt, status: Status) -> tuple[str, str]:
    if attempt.accepted:
        return "incomplete_task", f"An attempt passed, but the task ended as {status}."
    if attempt.kind in _ISSUES_OF_ATTEMPTS:
        return _ISSUES_OF_ATTEMPTS[attempt.kind], attempt.feedback
    # What a check prints is never an outage, even if it reads like one.
    kind = classify(attempt.feedback).kind
    if kind not in ("syntax_error", "missing_dependency"):
        kind = "test_failure" if attempt.verdict.tests else "wrong_output"
    return kind, attempt.feedback


def _quality(round_: Round, attempts: Sequence[Attempt], *, troubled: bool) -> int:
    if round_.ended == "success":
        return 5 - (len(attempts) > 1) - troubled
    if round_.ended == "unchecked":
        return 3
    best = decisions.best(attempts)
    return 2 if best and best.score > round_.baseline.score else 1
