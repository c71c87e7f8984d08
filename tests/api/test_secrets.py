"""A redacted value is never used as the real one, and the real one is never stored."""

import os
from pathlib import Path

import pytest

from selfmend import Command, Function, Task, refine
from tests.support.files import write_files
from tests.support.projects import Replies, writes
from tests.support.verbs import InProcess

PASSWORD = "Zq7FAKE" + "0123456789"
URL = f"postgresql://app:{PASSWORD}@db.invalid/shop"
PLAN = """
from selfmend import Call, Human, Shell

def keep(ctx):
    value = ctx.output("read")
    ctx.state["url"] = ctx.memories["url"] = ctx.artifacts["url"] = value
    assert (ctx.memories["url"], ctx.artifacts["url"]) == (value, value.encode())

def plan(ctx):
    return [
        Shell("read", "cat address.txt"),
        Call("keep", keep),
        Human("go", "Go on?"),
        Shell("write", lambda ctx: f"printf %s '{SOURCE}' > settings.txt"),
    ]
"""
SOURCES = {
    "input": 'ctx.inputs["url"]',
    "output": 'ctx.output("read")',
    "state": 'ctx.state["url"]',
    "history": 'ctx.state.history("url")[0].value',
    "memory": 'ctx.memories["url"]',
    "artifact": 'ctx.artifacts["url"].decode()',
}


def stored():
    files = Path(os.environ["SELFMEND_HOME"]).rglob("ledger.db*")
    return b"".join(map(Path.read_bytes, files)).decode("latin-1")


@pytest.fixture
def paused(project):
    def start(source, value=URL, *arguments, more="", read="address.txt"):
        plan = PLAN.replace("{SOURCE}", "{value(ctx)}") + f"value = lambda ctx: {source}\n{more}"
        write_files(project, {"plan.py": plan.replace("address.txt", read), "address.txt": value})
        selfmend = InProcess(project)
        selfmend("run", "plan.py", *arguments, code=3)
        return selfmend

    return start


@pytest.mark.parametrize("source", SOURCES)
def test_a_run_stops_for_a_secret_until_it_is_supplied(paused, project, monkeypatch, source):
    is_input = source == "input"
    selfmend = paused(SOURCES[source], URL, *(["--input", f"url={URL}"] if is_input else []))

    stopped = selfmend("answer", "last", "go", "yes", code=2 if is_input else 3)

    assert "SELFMEND_SECRETS" in stopped.stdout + stopped.stderr
    assert not (project / "settings.txt").exists()
    monkeypatch.setenv("SELFMEND_SECRETS", URL)
    selfmend(*(["answer", "last", "go", "yes"] if is_input else ["resume", "last"]))
    assert (project / "settings.txt").read_text() == URL
    assert PASSWORD not in stored()


def test_a_secret_that_nothing_reads_again_stops_nothing(paused):
    selfmend = paused('["url" in one for one in (ctx.state, ctx.memories, ctx.artifacts)]')
    selfmend("answer", "last", "go", "yes")


def test_a_secret_in_the_plans_file_is_had_again(paused, project):
    paused(SOURCES["state"], more=f"DEFAULT = {URL!r}\n")("answer", "last", "go", "yes")
    assert (project / "settings.txt").read_text() == URL
    assert PASSWORD not in stored()


def test_a_secret_in_an_answer_reaches_the_next_node(paused, project):
    paused('ctx.output("go")', "nothing")("answer", "last", "go", URL)
    assert (project / "settings.txt").read_text() == URL
    assert PASSWORD not in stored()


def test_text_that_only_spells_a_marker_is_left_as_it_is(paused, project, monkeypatch):
    monkeypatch.setenv("API_TOKEN", PASSWORD)
    text = "[redacted] and [redacted:API_TOKEN]"
    selfmend = paused(SOURCES["output"], text)

    result = selfmend.json("answer", "last", "go", "yes")

    assert (project / "settings.txt").read_text() == result["nodes"][0]["output"] == text


def test_a_variable_that_has_changed_does_not_stand_in(paused, project, monkeypatch):
    monkeypatch.setenv("API_TOKEN", PASSWORD)
    selfmend = paused(SOURCES["output"], PASSWORD)
    monkeypatch.setenv("API_TOKEN", "another-token-1")

    result = selfmend.json("answer", "last", "go", "yes", code=3)

    assert "Set API_TOKEN to the value that it had" in result["recommendation"]
    assert not (project / "settings.txt").exists()


@pytest.mark.parametrize("file", [".env", "services/api/.env.local"])
def test_a_plan_of_commands_hides_every_value_of_a_dotenv_file(paused, project, file):
    write_files(project, {file: f"SALT={PASSWORD}\nPUBLIC=test_double\n"})
    selfmend = paused(SOURCES["output"], "", read=file)

    result = selfmend.json("answer", "last", "go", "yes")

    assert result["nodes"][0]["output"] == "SALT=[redacted:SALT]\nPUBLIC=test_double"
    assert PASSWORD in (project / "settings.txt").read_text()
    assert PASSWORD not in stored()


def test_a_check_is_resumed_with_its_secret_or_not_at_all(project, scripted, monkeypatch):
    selfmend, check = InProcess(project), f"grep -qF '{URL}' url.txt"
    write_files(project, {"url.txt": ""})
    agent = scripted(writes("no", "url.txt"), writes(URL, "url.txt"))
    options = ("--agent", agent.spec, "--allow", "url.txt", "--max-attempts", 1)
    selfmend("fix", "--check", check, *options, code=1)

    refused = selfmend("resume", "last", "--max-attempts", 2, code=2)

    assert ("The setting check held a secret" in refused.stderr, len(agent.prompts)) == (True, 1)
    monkeypatch.setenv("SELFMEND_CHECK", check)
    selfmend("resume", "last", "--max-attempts", 2)
    assert PASSWORD not in stored()


def test_a_task_list_is_resumed_with_the_secret_in_its_check(project, scripted):
    selfmend, agent = InProcess(project), scripted(writes("no", "a.py"), writes(URL, "a.py"))
    tasks = f"tasks:\n- id: a\n  description: Write it.\n  check: cat *.py | grep -qF {URL}\n"
    write_files(project, {"tasks.yaml": tasks})
    selfmend("build", "tasks.yaml", "--agent", agent.spec, "--max-attempts", 1, code=1)

    selfmend("resume", "last", "--max-attempts", 2)

    assert PASSWORD not in stored()


def test_a_marker_that_an_agent_copies_into_a_file_is_not_delivered(project, scripted):
    agent = scripted(writes("URL = 'postgresql://app:[redacted]@db.invalid/shop'", "settings.py"))
    task = Task(f"Set URL to {URL}", check=Command("cat *.py | grep -q URL"), dir=project)

    result = refine(task, agent.spec, max_attempts=1)

    assert [one.kind for one in result.history] == ["unusable"]
    assert not (project / "settings.py").exists()


@pytest.mark.parametrize(
    ("wish", "kind"), [("Repeat", "unusable"), ("Put [redacted] in", "checked")]
)
def test_a_marker_is_an_answer_only_if_the_user_asked_for_one(project, monkeypatch, wish, kind):
    monkeypatch.chdir(project)
    agent = Replies(lambda prompt: prompt.split()[-1])

    result = refine(Task(f"{wish} {URL}", check=Function(bool)), agent, max_attempts=1)

    assert [one.kind for one in result.history] == [kind]
