"""Plans through the real command, in real processes."""

import json
from xml.etree import ElementTree

import psutil
import pytest

from tests.support.projects import eventually
from tests.support.verbs import answer, printed

KILLED = """
from selfmend import Call, Phase, Shell

def plan(ctx):
    return Phase(
        "p",
        Shell("first", "echo first >> log; echo 20"),
        Shell("gone", "echo gone >> log"),
        Shell("hang", "echo $$ > pid; exec sleep 600"),
        Call("sum", lambda ctx: print("!") or int(ctx.output("p/first")) + int(ctx.inputs["n"])),
    )
"""
LIVE = """
from selfmend import Human, Parallel, Shell

def plan(ctx):
    asking = [Human("ask", "<b>&\\x1b[31m\\x00?"), Shell("use", "touch used")]
    return Parallel("p", asking, Shell("long", "touch begun; sleep 600"))
"""


@pytest.fixture(autouse=True)
def _in_the_project(project, monkeypatch):
    monkeypatch.chdir(project)


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_plan_that_is_killed_edited_and_resumed_gives_the_right_result(selfmend, project, capsys):
    plan, pid = project / "plan.py", project / "pid"
    plan.write_text(KILLED)
    with selfmend.start("run", "plan.py", "--input", "n=22") as process:
        child = int(eventually(lambda: pid.exists() and pid.read_text()))
        process.kill()
    eventually(lambda: not is_alive(child))

    edited = KILLED.replace('"gone", "echo gone', '"new", "echo new')
    plan.write_text(edited.replace("echo $$ > pid; exec sleep 600", "echo hang >> log"))
    said = printed("resume", "last", code=3)
    assert "kept: p/first\n  run again if you say so: p/hang\n  orphaned: p/gone\n" in said
    printed("answer", "last", "hang", "maybe", code=2)
    assert "takes retry or skip" in capsys.readouterr().err
    result = selfmend.json("answer", "last", "hang", "retry")

    assert (result["status"], result["nodes"][-1]["output"]) == ("success", 42)
    assert (project / "log").read_text().split() == ["first", "gone", "new", "hang"]


def test_another_terminal_can_answer_stop_and_look_back(selfmend, project):
    (project / "plan.py").write_text(LIVE)
    preview = answer("run", "plan.py", "--dry-run")
    assert not (project / "begun").exists()

    with selfmend.start("run", "plan.py", "--json") as process:
        try:
            eventually((project / "begun").exists)
            assert answer("answer", "last", "p/ask", "so")["status"] == "running"
            eventually((project / "used").exists)
            printed("stop", "last")
            result = json.loads(process.communicate()[0])
        finally:
            process.kill()

    assert (result["status"], process.returncode) == ("interrupted", 130)
    assert answer("show", "last", "--frame", 1)["xml"] == preview["xml"]
    last = ElementTree.fromstring(printed("show", "last", "--frame", result["frames"]))
    assert [node.get("status") for node in last.iter()][1:] == [
        node["status"] for node in result["nodes"]
    ]
    assert last.find("parallel/human").text == "<b>&\ufffd[31m\ufffd?"


def test_a_fix_is_a_plan_whose_one_node_can_be_answered(scripted):
    agent = scripted("echo 'CANNOT: the tests contradict the task.'", "touch made")
    flags = ("--check", "test -f made", "--agent", agent.spec, "--no-interventions")
    (question,) = answer("fix", *flags, code=3)["questions"]

    result = answer("answer", "last", question["node"], "The tests are right.")

    assert [(node["path"], node["status"]) for node in result["nodes"]] == [("fix", "done")]
    assert "The tests are right." in agent.prompts[-1]
