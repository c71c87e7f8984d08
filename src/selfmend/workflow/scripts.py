"""`Subplan(script=True)`: a planner writes Python, a person approves it, and its nodes run here.

The script is loaded only once its `Script` node has begun with that very text, and that node's turn
comes after the approval.
"""

import copy
import sys
from functools import partial
from types import ModuleType

from selfmend.checks.combined import as_check, commands_of, members
from selfmend.workflow import planners
from selfmend.workflow.context import Context, RunView
from selfmend.workflow.fingerprints import Fingerprints, digest
from selfmend.workflow.groups import Script
from selfmend.workflow.nodes import Agent, Approve, Node, Subplan
from selfmend.workflow.planners import Planner
from selfmend.workflow.usercode import PlanError


def parts_of(view: RunView, path: str, node: Subplan) -> list[Node]:
    """The planner, the approval and the script."""
    planner_path, file = f"{path}/plan", f"{path}.py"
    ctx = Context(view, watched=True)
    text = planners.source_in(ctx.output(planner_path)) if ctx.done(planner_path) else ""
    planner = Planner(
        "plan",
        node.task,
        agent=node.planner or node.agent,
        commands=commands_of(as_check(node.check)) if node.check else (),
        on_complete=partial(_keep, file),
    )
    approval = [Approve("approve", partial(_question, planner_path))] * node.require_approval
    parts: list[Node] = [planner, *approval, Script("run", text, file, node.agent)]
    for part in parts:
        part.site = node.site
    return parts


def nodes_of(view: RunView, path: str, script: Script, fingerprints: Fingerprints) -> object:
    """What the script's `plan(ctx)` returns. From here on, its paths start at `path`."""
    name = f"selfmend_script_{digest(script.file, script.text)}"
    if view.scripts.get(path) != name:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = script.file
        exec(compile(script.text, script.file, "exec", dont_inherit=True), vars(module))
        view.scripts[path] = name
    fingerprints.add_source(script.file, script.text)
    return sys.modules[name].plan(Context(view, path, watched=True))


def bounded(node: Node, script: Script) -> Node:
    """A node of the script as it is to run, or `PlanError` if it would decide for the user."""
    check = getattr(node, "check", None)
    for part in (node, *(() if callable(check) else members(check))):
        if (kind := type(part).__name__) in planners.USERS_CLASSES:
            raise PlanError(node.site, f"only the user may add a {kind}.")
    if not isinstance(node, Agent):
        return node
    for problem in planners.overreaches(planners.keywords_of(node)):
        raise PlanError(node.site, problem)
    node = copy.copy(node)
    node.agent = script.agent
    return node


def _keep(file: str, ctx: Context, reply: str) -> None:
    ctx.artifacts[file] = planners.source_in(reply)


def _question(planner: str, ctx: Context) -> str:
    text = planners.source_in(ctx.output(planner))
    return f"Run this script? It is Python that runs with your rights.\n```python\n{text}```"
