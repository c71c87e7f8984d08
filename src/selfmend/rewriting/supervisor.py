"""The supervisor's loop: play, attend to trouble, and play what comes of that.

It keeps no position. The version to play is read from the record of changes each time.
"""

from collections.abc import Mapping
from dataclasses import replace

from selfmend.core.ending import Ending
from selfmend.core.events import Notice
from selfmend.core.job import Executor
from selfmend.ledger.log import RunLog
from selfmend.rewriting import cases
from selfmend.rewriting.playing import Next, Playing
from selfmend.rewriting.records import Trouble
from selfmend.rewriting.rewrites import Rewrite
from selfmend.rewriting.workflow import Workflow
from selfmend.runtime.context import RunContext
from selfmend.workflow import engine, usercode
from selfmend.workflow.context import Context, View
from selfmend.workflow.groups import Supervisor
from selfmend.workflow.nodes import several
from selfmend.workflow.plans import Plan


async def play(
    run: RunContext,
    executor: Executor,
    plan: Plan,
    text: str,
    inputs: Mapping[str, str],
    *,
    forced: bool,
) -> Ending:
    """As `engine.play`, under the plan's Supervisor if it has one or one is `forced` on it."""
    # As a new run would find it, so that no node can change the settings through state.
    ctx = Context(View.of(RunLog(run.log.ledger, ""), inputs))
    root = await usercode.call(plan.function, ctx, timeout=usercode.QUICK_SECONDS)
    settings = root if isinstance(root, Supervisor) else Supervisor() if forced else None
    if settings is None or not settings.max_rewrites:
        return await engine.play(run, executor, plan, inputs)
    for spec in several(settings.rewriter):
        run.agents.open(spec)  # A misspelt one is reported now, and not when it is needed.
    return await _supervise(Workflow(run, plan, text, settings, inputs, forced), executor)


async def _supervise(workflow: Workflow, executor: Executor) -> Ending:
    workflow.open()
    step: Next = cases.unfinished(workflow)
    while not isinstance(step, Ending):
        if step is None:
            step = _awaited(workflow) or await Playing(workflow, executor).play()
        else:
            step = _following(workflow, step, await cases.attend(workflow, step))
    return step


def _awaited(workflow: Workflow) -> Ending | None:
    for one in workflow.own:
        if one.change.status == "proposed" and not one.details.deferred:
            said = (
                f"The run stopped for your decision on a rewrite of {workflow.subject}: "
                f"`selfmend approve {one.id}` or `selfmend reject {one.id}`, "
                f"then `selfmend resume {workflow.run.id}`."
            )
            return Ending("human_needed", said)
    return None


def _following(workflow: Workflow, trouble: Trouble, found: Rewrite | str) -> Next:
    if isinstance(found, Rewrite):
        if not found.details.deferred:
            return None
        asks = found.change.status == "proposed"
        condition = f", after `selfmend approve {found.id}`" if asks else ""
        found = f"Rewrite {found.id} is saved for the next run{condition}."
    if trouble.ending:
        return replace(trouble.ending, notes=(*trouble.ending.notes, found))
    workflow.run.events.emit(Notice(found))
    return None
