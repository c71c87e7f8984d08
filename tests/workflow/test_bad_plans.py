"""A faulty plan gets its file and line, and its run can be resumed."""

import re
from pathlib import Path

import pytest

from selfmend import UsageError
from selfmend.api import plans, runs
from selfmend.api.launch import Watcher
from selfmend.workflow import usercode

HEAD = "from selfmend import *\ndef plan(ctx):\n"
GOOD = HEAD + "    return [Shell('a', 'echo x >> ran'), Shell('b', 'true')]\n"


async def run(project, source):
    (project / "plan.py").write_text(source)
    return await plans.run(project, "run", project / "plan.py", {}, {}, Watcher())


async def mend(project):
    (project / "plan.py").write_text(GOOD)
    return await runs.resume(project, "last", None, {}, Watcher())


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1 / 0", "line 3: ZeroDivisionError"),
        ("raise SystemExit", "line 3: SystemExit"),
        ("return [", "line 3: SyntaxError"),
        ("while True: pass", "line 3: it did not return within"),
        ("Shell('a', 'true')", "line 2: plan(ctx) returned None"),
        ("return 'text'", "line 2: 'text' is no node"),
        ("yield Shell('a', 'true')", "line 2: a generator is no node. Put its nodes in a list"),
        ("return Phase('p', 42)", "line 3: 42 is no node"),
        ("return [Shell('a', 'x'),\n Call('a', id)]", "line 4: 'a' is in the plan twice"),
        ("return Phase(Shell('a', 'x'))", "line 3: Phase takes a name first"),
        ("return Shell('ls')", "line 3: Shell takes a name, and then its command"),
        ("return Approve('Go?')", "line 3: Approve takes a name, and then its question"),
        ("return Supervisor('main', None)", "line 3: A Supervisor takes no name"),
        ("return Shell('a/b', 'x')", "line 3: Shell's name must be"),
        ("return Shell('a', 'x', timeout='soon')", "line 3: Shell's timeout must be"),
        ("return Call('a', print())", "line 3: Call's function must be"),
        ("return Agent('a', 'x', check='pytest')", "line 3: A check cannot be a string"),
        ("return Agent('a', 'x', agent='lokal')", "line 3: Unknown agent 'lokal'"),
        ("return [Supervisor()]", "line 3: a Supervisor can only be the root"),
        ("return ctx.output('a')", "line 3: 'a' has not finished"),
        ("return ctx.inputs['k']", "line 3: The plan needs an input"),
        ("ctx.state['k'] = 1", "line 3: This code only describes the plan"),
        ("x = []; x.append(x); return x", "line 2: the plan is nested more than 50"),
    ],
)
async def test_a_plan_that_cannot_be_rendered(project, monkeypatch, body, message):
    with monkeypatch.context() as patch:
        if "while True" in body:
            patch.setattr(usercode, "QUICK_SECONDS", 0.5)
        with pytest.raises(UsageError, match=re.escape(f"plan.py, {message}")):
            await run(project, f"{HEAD}    {body}\n")

    assert (await mend(project)).status == "success"


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("ctx.done('a') and 1 / 0 or None", "ZeroDivisionError"),
        ("lambda ctx: 7", "7 is no node"),
        ("lambda ctx: Shell('a', 'true')", "'a' is in the plan twice"),
        ("Shell('b', lambda ctx: ctx.output('aa'))", "The plan has no node 'aa'. Did you mean 'a'"),
        ("Shell('b', lambda ctx: 7)", "b needs text here, not int"),
        ("Call('b', lambda ctx: object())", "What a Call returns must be JSON"),
        ("Call('b', lambda ctx: 'x' * 2_000_000)", "What a Call returns is over the limit"),
        ("Agent('b', 'x', folder='..')", "the folder '..' is not inside the project"),
    ],
)
async def test_a_fault_midway_loses_no_work(project, second, message):
    result = await run(project, f"{HEAD}    return [Shell('a', 'echo x >> ran'), {second}]\n")

    assert result.status == "failed"
    assert f"plan.py, line 3: {message}" in result.recommendation
    assert (await mend(project)).status == "success"
    assert (project / "ran").read_text() == "x\n"


ASKING = "Parallel('p', *[Phase(name, Human('q', '?')) for name in 'ab'])"


@pytest.mark.parametrize(
    ("nodes", "node", "message"),
    [
        ("Call('q', lambda ctx: 1)", "q", r"has no open question; its status is success\.$"),
        ("Call('q', lambda ctx: 1 / 0)", "q", r"its status is failed\. `selfmend resume \w+` goes"),
        (ASKING, "q", r"'q' could be several nodes\. You can answer p/a/q.* p/b/q"),
        (ASKING, "x", r"'x' is not waiting for an answer\. You can answer p/a/q.* p/b/q"),
    ],
)
async def test_an_answer_that_nothing_can_take_is_told_why(project, nodes, node, message):
    await run(project, f"{HEAD}    return {nodes}\n")

    with pytest.raises(UsageError, match=message):
        await runs.answer(project, "last", node, "yes", {}, Watcher())


async def test_a_missing_input_does_not_advise_to_resume(project):
    with pytest.raises(UsageError, match="Start a new run with --input k=VALUE") as raised:
        await run(project, f"{HEAD}    return ctx.inputs['k']\n")

    assert "selfmend resume" not in str(raised.value)


@pytest.mark.parametrize(
    ("kind", "name", "verb"), [("run", "t.YML", "build"), ("build", "p.py", "run")]
)
async def test_a_file_for_the_other_verb_is_sent_there(project, kind, name, verb):
    (project / name).write_text("tasks:\n")

    with pytest.raises(UsageError, match=f"Use `selfmend {verb} {name}`"):
        await plans.run(project, kind, Path(name), {}, {}, Watcher())
