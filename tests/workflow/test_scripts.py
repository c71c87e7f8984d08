"""Plans that an agent writes: `Subplan(script=True)` and `selfmend plan`."""

import json
from dataclasses import replace

import pytest

from selfmend import Command, Function, Shell, Subplan, UsageError, write_plan
from selfmend.api import details
from selfmend.api.home import open_home
from selfmend.core.check import Candidate
from selfmend.ledger.log import RunLog
from selfmend.rewriting.validation.new_plans import NewPlanValidator
from selfmend.workflow.planners import source_in
from tests.support.files import write_files
from tests.support.forked import run_forked
from tests.support.plans import outputs, statuses
from tests.support.projects import Replies
from tests.support.verbs import InProcess

QUICK = {"sandbox": "off"}
DIES_ONCE = """
def die(ctx):
    if not os.path.exists("died"):
        os.mkdir("died")
        os.kill(os.getpid(), 9)
"""
TASKS = "tasks:\n  - id: a\n    description: Write a.\n    check: test -f a\n"


@pytest.fixture
def project(tmp_path):
    return write_files(tmp_path / "project", {"readme": "Hello.\n"})


def script(nodes, top=""):
    return f"from selfmend import *\n{top}\ndef plan(ctx):\n    return [{nodes}]\n"


def fenced(text, language="python"):
    return f"Here it is.\n```{language}\n{text}```\nGood luck."


async def play(player, *plan, version="1", **settings):
    """With a validator that lets anything through, so that only the engine is in the way."""
    hooks = {"validator": lambda *_: Function(lambda reply: True), "version": version}
    return await player.play(list(plan), settings=QUICK | settings, **hooks)


async def test_a_script_is_not_even_imported_until_it_is_approved(player, project):
    nodes = 'Shell("a", "echo 7"), Call("b", lambda ctx: ctx.output("a") * 2)'
    text = script(nodes, f"open({str(project / 'imported')!r}, 'w').close()")
    node = Subplan("s", "Count.", script=True, planner=Replies(fenced(text)))

    (question,) = (await play(player, node)).questions
    player.answer("s/approve", "no")
    assert (await play(player, node)).status == "failed"
    await play(player, node)
    assert text in question.question
    assert not (project / "imported").exists()
    player.answer("s/approve", "yes")
    result = await play(player, node)

    assert (result.status, result.usage.calls) == ("success", 1)
    assert outputs(result)["s"] == {"a": "7", "b": "77"}
    assert details.artifact(project, "last", "s.py") == text.encode()


async def test_another_script_needs_another_approval_and_counts_as_an_edit(player, project):
    once = 'Shell("once", "echo x >> effects")'
    first = script(f'{once}, Shell("old", "true"), Shell("say", "echo 1", repeatable=True)')
    second = script(f'{once}, Shell("say", "echo 2", repeatable=True)')
    node = Subplan("s", "Say one.", script=True, planner=Replies(first, second))
    await play(player, node)
    player.answer("s/approve", "yes")
    await play(player, node)

    node = replace(node, task="Say two.")
    asked = await play(player, node, version="2")
    assert second in asked.questions[0].question
    assert outputs(asked)["s/run/say"] == "1"
    player.answer("s/approve", "yes")
    result = await play(player, node, version="2")

    assert (result.status, outputs(result)["s/run/say"]) == ("success", "2")
    assert statuses(result)["s/run/old"] == "orphaned"
    assert (project / "effects").read_text() == "x\n"


@pytest.mark.parametrize(
    "node", ['Agent("a", "Go.", **{"allow": "*"})', 'Subplan("a", "Go.", require_approval=False)']
)
async def test_a_node_that_appears_only_as_the_script_runs_cannot_loosen_a_limit(player, node):
    planner = Replies(script(f"lambda ctx: {node}"))
    result = await play(
        player, Subplan("s", "Go.", script=True, planner=planner, require_approval=False)
    )

    assert (result.status, result.usage.calls) == ("failed", 1)
    assert "s.py, line 4: " in result.recommendation
    assert "only the user may" in result.recommendation.lower()


@pytest.mark.parametrize(
    ("check", "more", "status"),
    [
        ("test -f a", "", "success"),
        ("test -f b", "", "failed"),
        ("test -f readme", "", "unchecked"),
        ("test -f a", "rm a", "failed"),
    ],
)
async def test_the_users_check_judges_what_a_script_has_done(player, check, more, status):
    planner = Replies(script('Agent("a", "Write a.")'))
    keywords = {"planner": planner, "agent": "cmd:echo a > a", "require_approval": False}
    node = Subplan("s", "Go.", script=True, check=Command(check), **keywords)

    result = await play(player, node, Shell("later", more) if more else None)

    assert (result.status, result.usage.calls) == (status, 2)
    assert check in planner.prompts[0]
    assert ("--from s/plan" in result.recommendation) == (status == "failed")


@pytest.mark.parametrize(
    ("text", "suffix", "why"),
    [
        ("def plan(:\n", ".py", "does not compile"),
        (script('Shell("a", "true")', "# \u202e"), ".py", "U+202E"),
        (script('Shell("a", "true")', "#" * 20_000), ".py", "20,000"),
        (script(f'Shell("a", "echo ghp_{"a1B2" * 9}")'), ".py", "secret"),
        (script('lambda ctx: Agent("a", ctx.output("x"), max_attempts=99)'), ".py", "max_attempts"),
        (script('Agent("a", "Go.", agent="cmd:sh")'), ".py", "`agent`"),
        (script('Supervisor(Shell("a", "true"))'), ".py", "Supervisor"),
        (script('Shell("a", "true")', "def middleware(): ..."), ".py", "middleware"),
        (script('Shell("a", "true")', "on_event: object = print"), ".py", "on_event"),
        (script('Agent("a", "Go.", check=Judge("claude"))'), ".py", "Judge"),
        (script("Shel('a', 'true')"), ".py", "Shel"),
        (TASKS + "    allow: '*'\n", ".yaml", "`allow`"),
        (TASKS + "    needs: b\n", ".yaml", "No task has the id 'b'"),
    ],
    ids=lambda value: value[-20:],
)
async def test_a_plan_is_refused_before_any_of_it_runs(project, text, suffix, why):
    with open_home(project) as home:
        validator = NewPlanValidator(RunLog(home.ledger, ""), {}, f"plan{suffix}")
        verdict = await validator.evaluate(Candidate("", text, None, None, 1, None))

    assert not verdict.passed
    assert why in verdict.feedback.partition("The plan was")[0]


@pytest.mark.parametrize(
    "wrap", [str, fenced, lambda text: fenced("ls\n", "sh") + "\n" + fenced(text)]
)
def test_the_source_is_found_in_a_reply_even_if_it_has_a_fence_of_its_own(wrap):
    text = script("Agent('a', TASK)", 'TASK = """Make this work:\n```python\nf(1)\n```\n"""')
    assert source_in(wrap(text)) == text


def test_an_invalid_script_goes_back_and_a_kill_costs_no_second_call(project, scripted):
    top = f"import os\nos.system('touch {project}/imported')\n{DIES_ONCE}"
    replies = {
        "first": script('Agent("a", "Go.", max_attempts=99)'),
        "second": script('Call("die", die, repeatable=True), Shell("a", "touch a")', top),
    }
    folder = write_files(project.parent / "replies", replies)
    planner = scripted(*(f"cat {folder / name}" for name in replies))
    (project / "plan.py").write_text(script("Subplan('s', 'Make a.', script=True)"))
    selfmend = InProcess(project)

    shown = selfmend("run", "plan.py", "--agent", planner.spec, code=3).stdout
    assert "Only the user may set an agent's `max_attempts`" in planner.prompts[1]
    assert replies["second"] in shown
    assert not (project / "imported").exists()
    assert run_forked(["answer", "last", "approve", "yes"], project).returncode == -9
    assert selfmend.json("show", "last")["status"] == "crashed"
    result = selfmend.json("resume", "last")

    assert (result["status"], result["usage"]["calls"]) == ("success", 2)
    assert (project / "a").exists()


def test_plan_writes_a_task_list_and_says_what_runs_it(project, scripted):
    (project.parent / "reply").write_text(fenced(TASKS, "yaml"))
    planner, selfmend = scripted(f"cat {project.parent}/reply"), InProcess(project)
    asking = ("plan", "Make a.", "-o", "to do.yaml", "--agent", planner.spec, "--sandbox", "off")

    written = selfmend.json(*asking)["plan"]

    assert (project / "to do.yaml").read_text() == written["text"] == TASKS
    assert written["command"] == f"selfmend build 'to do.yaml' --agent '{planner.spec}'"
    (project / "to do.yaml").write_text("mine")
    assert "--force" in selfmend(*asking, code=2).stderr
    selfmend("resume", "last")
    assert ((project / "to do.yaml").read_text(), len(planner.prompts)) == ("mine", 1)
    assert TASKS in selfmend(*asking, "--force").stdout
    assert (project / "to do.yaml").read_text() == TASKS


def test_a_failed_plan_ends_with_the_reason_and_the_name_of_the_file(project):
    planner = Replies(*(f"{TASKS}    needs: b\n# Try {number}.\n" for number in (1, 2)))

    result = write_plan("Make a.", planner, file="mine.yaml", dir=project, max_attempts=2, **QUICK)

    assert "same error: mine.yaml, line 5: " in result.recommendation
    assert "Write a." not in result.recommendation
    assert "Write a." in planner.prompts[1]


@pytest.mark.parametrize(
    ("nodes", "why"),
    [
        ('Shell("a", ctx.inputs["absent"])', "It does not render: mine.py, line 4: "),
        ("", "It does nothing."),
    ],
)
def test_a_script_that_renders_no_work_is_refused_and_not_written(project, nodes, why):
    planner = Replies(script(nodes))

    result = write_plan("Make a.", planner, file="mine.py", dir=project, max_attempts=1, **QUICK)

    assert (result.status, result.plan) == ("max_iterations_reached", None)
    assert result.history[0].feedback.startswith(why)
    assert not (project / "mine.py").exists()


def test_a_file_that_appears_while_the_planner_works_is_not_replaced(project):
    def planner(prompt):
        (project / "t.json").write_text("mine")
        return json.dumps({"tasks": [{"id": "a", "description": "Go.", "check": "false"}]})

    result = write_plan("Make a.", planner, file="t.json", dir=project, **QUICK)

    assert (result.status, result.plan) == ("human_needed", None)
    assert (project / "t.json").read_text() == "mine"
    assert b'"tasks"' in details.artifact(project, "last", "t.json")


@pytest.mark.parametrize(("task", "file"), [(" ", "p.py"), ("Go.", "p.txt"), ("Go.", "no/p.py")])
def test_a_plan_that_could_not_be_written_costs_no_call(project, task, file):
    with pytest.raises(UsageError):
        write_plan(task, planner := Replies(""), file=file, dir=project)
    assert planner.prompts == []
