"""What a rewrite may and may not do."""

import pytest

from selfmend import UsageError
from selfmend.api.home import open_home
from selfmend.ledger.log import RunLog
from selfmend.rewriting import loader
from selfmend.rewriting.validation import rendered, survey, typecheck, written
from selfmend.workflow.records import Recorded
from tests.support.supervised import MEND, source

CODE = """
TESTS = "pytest -q"
LIMIT = 3
def score(diff):
    rows = diff.splitlines()
    return len(rows) < LIMIT
def count(ctx):
    rows = [1]
    return len(rows)
def stop_when(ctx):
    return False
"""
NODES = """
    Shell("mail", "echo x >> effects"),
    Shell("broken", "exit 7"),
    Call("count", count),
    Agent("code", "Do it.", check=[Command(TESTS), Function(score)]),
    Human("name", "Who?") if ctx.state.get("late") else None,
    lambda ctx: Agent("late", ctx.output("count"), check=Command("make late")),
    Approve("go", "Ship?"),
    Shell("ship", "git tag v1")"""
PLAN = source(NODES, 'goal=Command("make all"), max_rewrites=2', CODE)
CODE_NODE = 'Agent("code", "Do it.", check=[Command(TESTS), Function(score)])'
GATE, SHIP = 'Approve("go", "Ship?")', 'Shell("ship", "git tag v1")'
MAIL = 'Shell("mail", "echo x >> effects")'
REFUSED = {
    "the goal": [("make all", "true")],
    "a limit": [("max_rewrites=2", "max_rewrites=9")],
    "approval": [("max_rewrites=2", "max_rewrites=2, require_approval=False")],
    "a check's constant": [("pytest -q", "true")],
    "a check's function": [("LIMIT = 3", "LIMIT = 300")],
    "a check's class": [("LIMIT = 3", "LIMIT = 3\nCommand.evaluate = None")],
    "half a check": [(", Function(score)", "")],
    "a renamed agent's check": [(CODE_NODE, 'Agent("code2", "Do it.")')],
    "a check in a lambda": [(', check=Command("make late")', "")],
    "a question not yet rendered": [('Human("name", "Who?")', "None")],
    "a question's branch": [('.get("late")', '.get("never")')],
    "an approval": [(GATE, "None")],
    "an approval's words": [("Ship?", "Cancel?")],
    "an approval, skipped": [(GATE, f'Phase("p", {GATE}, skip_if=True)')],
    "an approval, in a loop of no turns": [(GATE, f'While("w", {GATE}, max_iterations=0)')],
    "an approval, made and dropped": [(GATE, f"[{GATE}][:0]")],
    "work moved ahead": [(SHIP, "None"), (GATE, f"{SHIP}, {GATE}")],
    "work moved ahead in disguise": [
        (SHIP, "None"),
        (GATE, f'Shell("s", "git tag  -f v1"), {GATE}'),
    ],
    "work moved beside": [(SHIP, "None"), (GATE, f'Parallel("p", {GATE}, {SHIP})')],
    "a stop condition": [("return False", "return None")],
    "a tool": [('Call("count", count)', 'Agent("count", "Go.", allowed_tools="Bash")')],
    "selfmend itself": [("LIMIT = 3", "LIMIT = 3\nimport selfmend.workflow.goals")],
    "an effect, renamed": [('"mail"', '"mail2"')],
    "an effect, moved": [(MAIL, f'Phase("p", {MAIL})')],
    "an effect, copied": [("exit 7", "echo x >> effects && true")],
    "an effect, made repeatable": [('effects")', 'effects ", repeatable=True)')],
}
ALLOWED = {
    "a command": [("exit 7", "true")],
    "a task": [("Do it.", "Do it well.")],
    "a function with a check's local name": [("rows = [1]", "rows = [2]")],
    "a checked agent, moved and renamed": [
        (CODE_NODE, f'Phase("p", {CODE_NODE})'),
        ('"code"', '"c"'),
    ],
    "new work on both sides": [(GATE, f'Shell("a", "make"), {GATE}, Shell("b", "make b")')],
    "a new check and question": [(SHIP, 'Agent("x", "Go.", check=Command("y")), Human("h", "?")')],
    "work behind the approval": [("git tag v1", "git tag v2")],
    "an import": [("LIMIT = 3", "LIMIT = 3\nimport os\nfrom selfmend import Command, Step")],
}


async def test_each_weakening_is_refused_and_each_honest_restructuring_is_not(site):
    site.file.write_text(PLAN)
    result = await site.run()
    with open_home(site.folder) as home:
        log = RunLog(home.ledger, result.run_id)

        async def surveyed(text):
            return await survey.take(await loader.load({site.file: text}), log, {})

        async def objections(edits):
            text = PLAN
            for before, after in edits:
                assert before in text
                text = text.replace(before, after)
            if refusals := list(written.refusals({"plan.py": PLAN}, {"plan.py": text})):
                return refusals
            old, new = await surveyed(PLAN), await surveyed(text)
            return [
                *rendered.weakenings(old.now, new.now),
                *rendered.repetitions(old.now, new.now, Recorded.of(log.journal)),
            ]

        found = {name: await objections(edits) for name, edits in (REFUSED | ALLOWED).items()}

    assert {name for name in found if found[name]} == set(REFUSED)


async def test_only_new_type_errors_count():
    old = source('Shell("a", "b")', code="len(3)")
    new = old.replace('"b"', 'lambda ctx: Shell("c", "d", timeot=3).name')

    (error,) = await typecheck.new_errors({"plan.py": old}, {"plan.py": f"\n{new}"})

    assert "timeot" in error


async def test_a_rewrite_is_rendered_apart_from_the_project_with_the_runs_state(real_site):
    code = "def note(ctx):\n    ctx.state['n'] = ctx.memories['m'] = 4"
    real_site.write('Call("note", note), Shell("make", "exit 7")', code=code)
    spoils = 'Path("spoilt").touch() or str(1 // (ctx.state.get("n", 1) - ctx.memories["m"]))'

    result = await real_site.run(f"sed -i 's|\"exit 7\"|{spoils}|' plan.py", max_attempts=1)

    assert "It does not render: plan.py, line 7: ZeroDivisionError" in result.history[0].feedback
    assert (result.status, (real_site.folder / "spoilt").exists()) == ("failed", False)


async def test_a_plan_that_fails_to_render_in_mid_run_is_healed(site):
    nodes = 'Shell("a", "touch made"), Shell("b", str(1 // 0)) if ctx.done("a") else None'
    site.write(nodes)

    assert (await site.run("sed -i 's|str(1 // 0)|\"true\"|' plan.py")).status == "success"


@pytest.mark.parametrize("name", ["nowhere.py", "../agent.sh"])
async def test_a_source_must_be_a_module_beside_the_plan(site, name):
    site.write(settings=f"sources={name!r}")

    with pytest.raises(UsageError, match="is no Python file within"):
        await site.run(MEND)
