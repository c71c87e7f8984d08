from selfmend import Command, Task, refine
from selfmend.cli.progress import progress
from selfmend.core.backend import Progress
from selfmend.core.events import AgentProgressed, InterventionTriggered
from selfmend.runtime import events


def test_the_cause_of_being_stuck_is_given_only_when_it_changes(capsys):
    with progress(stderr=False) as show:
        for cause in ("It crashes.", "It crashes.", "It hangs."):
            show(InterventionTriggered("fix", 1, "3 attempts failed", cause))

    assert [line.rpartition(". ")[2] for line in capsys.readouterr().out.splitlines()] == [
        "It crashes.",
        "It hangs.",
    ]


def test_an_agents_use_of_tools_is_set_off_from_the_runs_own_lines(capsys):
    with progress(stderr=False) as show:
        show(AgentProgressed("fix", Progress("tool", "read calc.py")))

    assert capsys.readouterr().out == "  read calc.py\n"


def test_a_step_that_takes_long_says_so(project, monkeypatch, capsys):
    monkeypatch.setattr(events, "SLOW_SECONDS", 0.01)
    task = Task("", Command("true"), dir=project)
    with progress(stderr=False) as on_event:
        refine(task, "cmd:true", on_event=on_event, setup="sleep 0.2")
    assert "Making a working copy, with `sleep 0.2` (" in capsys.readouterr().out
