"""Says how a plan ended."""

from collections.abc import Sequence
from dataclasses import replace

from selfmend.core.ending import Ending, ErrorDetails, Halt
from selfmend.core.text import plural, some_of
from selfmend.core.tree import OVER, NodeReport, parent_of
from selfmend.workflow.stage import Stage
from selfmend.workflow.usercode import PlanError

MAX_NAMED = 10


def of(stage: Stage, problem: Ending | None) -> Ending:
    if isinstance(stage.halt, Halt):
        return stage.halt.ending
    if isinstance(stage.halt, PlanError):
        advice = f"Put that right, then `selfmend resume {stage.run.id}`."
        details = ErrorDetails("plan_error", str(stage.halt), advice)
        return Ending("failed", f"{stage.halt}\n{advice}", error=details)
    if stage.halt:
        raise stage.halt
    nodes = [node for node in stage.view.recorded.reports() if node.status != "orphaned"]
    endings = [ending for node in nodes if (ending := stage.board[node.path].ending)]
    if stage.board.quiet:
        return problem or endings[0]
    if problem:
        # A Parallel that failed its last checks holds the same ending as its agent.
        stuck = {one.node: one for one in (problem, *stage.stuck.values())}
        each = list(stuck.values())[:MAX_NAMED]
        said = "\n".join(f"{ending.node}: {ending.recommendation}" for ending in each)
        return replace(problem, recommendation=said)
    if left := [node.path for node in nodes if node.status not in OVER]:
        said = (
            f"{some_of(left, MAX_NAMED)} did not finish. `selfmend resume {stage.run.id}` goes on."
        )
        return Ending("failed", said)
    notes = tuple(dict.fromkeys(note for ending in endings for note in ending.notes))
    said = f"{plural(len(nodes), 'node')} finished."
    if unchecked := _unchecked(nodes):
        said += f" No check proves the work of {some_of(unchecked, MAX_NAMED)}."
    return Ending("unchecked" if unchecked else "success", said, notes=notes)


def _unchecked(nodes: Sequence[NodeReport]) -> list[str]:
    """A subplan's last step carries its check, and vouches for the steps before it."""
    subplans = {node.path for node in nodes if node.kind == "Subplan"}
    vouched = subplans.intersection(
        parent_of(node.path) for node in nodes if (node.kind, node.status) == ("Agent", "done")
    )
    unchecked = (node.path for node in nodes if node.status == "unchecked")
    return [path for path in unchecked if parent_of(path) not in vouched]
