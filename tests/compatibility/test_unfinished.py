"""Runs that commit 7ab41aa left paused or killed go on, with nothing done or paid for twice."""

import json
from pathlib import Path

import pytest

from selfmend.api import runs
from selfmend.api.home import open_home
from selfmend.api.launch import Watcher
from selfmend.core.events import Notice
from selfmend.ledger.journal import Journal
from tests.compatibility import kept
from tests.support.verbs import answer

FINISHED = ["greet", "build", "pack", "ask", "code", "loop[1]/turn", "loop[2]/turn", "late"]


@pytest.fixture
def ids(tmp_path, monkeypatch):
    """Of the kept runs, whose project is the current folder. None may repeat an effect."""
    project = tmp_path.resolve() / "shop"
    made = kept.unpack(kept.UNFINISHED, project)
    monkeypatch.delenv("SELFMEND_DB", raising=False)
    monkeypatch.chdir(project)
    effects = Path("effects").read_text()
    yield made["runs"]
    assert (project / "effects").read_text() == effects


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def add_a_comment(name):
    Path(name).write_text(f"# A comment.\n{Path(name).read_text()}")


def asked():
    """The roles in which the agent has been called since the runs were unpacked."""
    file = Path.home() / "asked"
    return file.read_text().split() if file.exists() else []


def fates(result):
    return {fate: paths for fate, paths in result["edit"].items() if paths and fate != "type"}


def test_a_plan_as_it_was_goes_on(ids):
    result = answer("answer", ids["paused"], "go", "yes")

    assert (result["status"], result["edit"], asked()) == ("success", None, [])


def test_of_a_plan_edited_during_the_pause_only_the_edited_node_has_changed(ids):
    add_a_comment("paused.py")
    edit("paused.py", 'note("pack")', 'note("wrap")')

    result = answer("resume", ids["paused"], code=3)

    others = [path for path in FINISHED if path != "pack"]
    assert fates(result) == {"kept": others, "again": ["go"], "in_doubt": ["pack"]}

    edit("paused.py", 'note("wrap")', 'note("pack")')
    assert fates(answer("resume", ids["paused"], code=3))["kept"] == FINISHED
    assert asked() == []


def test_an_answer_that_was_left_before_an_edit_holds(ids):
    add_a_comment("paused.py")

    assert answer("answer", ids["paused"], "go", "yes")["status"] == "success"
    assert asked() == []


@pytest.mark.parametrize(
    ("old", "new", "in_doubt"),
    [("def note", "def unused(): ...\ndef note", ()), ('"hello"', '"hi"', ("greet",))],
)
async def test_after_an_edit_of_a_helper_only_other_words_count_as_changed(ids, old, new, in_doubt):
    edit("helper.py", old, new)
    events = []

    result = await runs.resume(Path(), ids["paused"], None, {}, Watcher(events.append))

    assert (result.edit.in_doubt, result.edit.again, asked()) == (in_doubt, ("go",), [])
    assert any(isinstance(one, Notice) and "earlier selfmend" in one.text for one in events)


def test_it_goes_on_where_the_stored_text_no_longer_loads(ids):
    for name in ("helper.py", "paused.py"):
        edit(name, "GREETING", "WELCOME")

    assert fates(answer("resume", ids["paused"], code=3))["kept"] == FINISHED


@pytest.mark.parametrize("adopted", [False, True])
def test_a_rewrite_in_effect_is_taken_for_what_was_played(ids, adopted):
    if adopted:
        edit("healing.py", "1 / 0", 'note("mended")')
        add_a_comment("healing.py")

    result = answer("answer", ids["healing"], "go", "yes")

    assert (result["status"], asked()) == ("success", [])


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize(("run", "file"), [("outlined", "outlined.py"), ("tasks", "tasks.yaml")])
def test_a_killed_subplan_or_task_list_keeps_its_steps_and_replies(ids, run, file, edited):
    if edited:
        add_a_comment(file)

    assert (answer("resume", ids[run])["status"], asked()) == ("success", [])


def test_an_edited_task_starts_over(ids):
    edit("tasks.yaml", "Do <second>.", "Do <second> well.")

    result = answer("resume", ids["tasks"])

    assert (fates(result), asked()) == ({"kept": ["first"], "again": ["second"]}, ["solve"])


@pytest.mark.parametrize(
    ("flags", "calls"),
    [
        ((), []),
        (("--agent", "cmd:bash ~/agent.sh", "--max-attempts", "3"), []),
        (("--task", "Do <bug>, carefully."), ["solve"]),
    ],
)
def test_a_killed_fix_is_the_same_job_unless_its_task_is_another(ids, flags, calls):
    result = answer("resume", ids["fix"], *flags)

    assert (result["status"], Path("bug").read_text(), asked()) == ("success", "done\n", calls)


def test_a_run_that_is_cut_off_while_it_is_stamped_is_left_as_it_was(ids, monkeypatch):
    def entries():
        with open_home(Path()) as home:
            return json.dumps(home.log(ids["paused"]).journal.history([""]))

    def cut_off(journal):
        raise SystemError

    before = entries()
    edit("paused.py", 'note("pack")', 'note("wrap")')
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "commit", cut_off)
        with pytest.raises(SystemError):
            answer("resume", ids["paused"])

    assert entries() == before
    assert fates(answer("resume", ids["paused"], code=3))["in_doubt"] == ["pack"]


def test_looking_at_a_run_runs_none_of_its_code(ids):
    edit("helper.py", "GREETING =", 'print("loaded", file=open("effects", "a"))\nGREETING =')

    assert len(answer("runs")) == len(ids)
    assert answer("show", ids["paused"])["questions"][0]["node"] == "go"
