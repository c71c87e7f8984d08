"""Which endings are trouble, and whether a rewrite that met trouble was still a step forward."""

from selfmend.core.ending import Ending
from selfmend.core.text import clip
from selfmend.ledger.log import RunLog
from selfmend.rewriting.records import Metrics, Trouble
from selfmend.rewriting.rewrites import Details
from selfmend.workflow import goals

_NOT_FAILURES = ("success", "unchecked", "interrupted", "paused", "budget_exhausted")
_USERS_OWN_DOING = ("refused", "stopped")


def trouble_in(log: RunLog, ending: Ending, metrics: Metrics) -> Trouble | None:
    error, attempts = ending.error, log.attempts.of(ending.node or "")
    if ending.status in _NOT_FAILURES or (error and error.type in _USERS_OWN_DOING):
        return None
    gave_up = bool(attempts) and not attempts[-1].accepted
    if ending.status == "human_needed" and not gave_up:
        return None
    message = error.message if error else ending.recommendation
    if gave_up and not error:
        message = f"No attempt passed. The last:\n{attempts[-1].feedback}"
    message = clip(message.replace(f"{log.ledger.root}/", ""), 2_000)
    at_goal = error and not ending.node and error.type in ("goal_failed", "evaluation_error")
    if at_goal:
        return Trouble("goal", message, metrics, None, ending, goals.last_score(log))
    return Trouble("failure", message, metrics, ending.node, ending)


def is_further(rewrite: Details, now: Trouble) -> bool:
    """It got past the fault that it was made for, to one that it did not bring, or nearer."""
    before = rewrite.trouble
    if before.trigger == now.trigger == "goal":
        return now.score > before.score
    if before.trigger not in ("failure", "stall"):
        return False
    if now.trigger == "goal":
        return True
    return now.node is not None and now.node not in (before.node, *rewrite.touched)
