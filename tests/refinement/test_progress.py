"""A job that is done a little at a time keeps each gain."""

import pytest

from selfmend import Command, Task, refine
from selfmend.intervention.library import techniques
from selfmend.refinement import interventions
from tests.support.files import write_files
from tests.support.projects import Command as Selfmend

LINT = "! grep -n BAD *.txt /dev/null | sed 's/:BAD /: error: /' | grep ."
MEND_ONE = "sed -i '0,/BAD/s//fine/' a.txt"


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path / "project", {"a.txt": "".join(f"BAD {n}\n" for n in range(3))})


def fix(folder, agent, check=LINT, **settings):
    return refine(Task("", check=Command(check), dir=folder), agent.spec, **settings)


def test_a_fresh_start_keeps_the_gain(folder, scripted, monkeypatch):
    fresh_start = {"fresh_start": techniques()["fresh_start"]}
    monkeypatch.setattr(interventions, "techniques", lambda: fresh_start)

    result = fix(folder, scripted(MEND_ONE, "true", MEND_ONE))

    assert result.status == "success"
    assert [one.technique for one in result.history] == [None, None, "fresh_start", "fresh_start"]


def test_a_run_that_ends_short_says_how_to_keep_the_gain_and_go_on(folder, scripted):
    selfmend, agent = Selfmend(folder), scripted(MEND_ONE).spec
    short = selfmend.json("fix", "--check", LINT, "--agent", agent, "--max-attempts", 2, code=1)
    run = short["run_id"]

    assert "It leaves 1 error, from 3 errors." in short["recommendation"]
    assert (
        f"`selfmend apply {run} --force`, then `selfmend resume {run}`" in short["recommendation"]
    )
    selfmend("apply", run, "--force")
    assert selfmend.json("resume", run)["status"] == "success"
    assert "BAD" not in (folder / "a.txt").read_text()


def test_a_gain_that_broke_a_test_is_not_recommended(folder, scripted):
    rows = "1..3\n{}ok 1 - a\n{}ok 2 - b\n{}ok 3 - c\n".format
    write_files(folder, {"said": rows("", "not ", "not ")})
    agent = scripted(f"printf '{rows('not ', '', '')}' > said")

    result = fix(folder, agent, 'cat "$(echo s)aid"; false', max_attempts=1)

    assert result.score > 0.5
    assert "--force" not in result.recommendation


def test_a_pass_that_empties_a_flagged_file_is_held(folder, scripted):
    result = fix(folder, scripted(": > a.txt"))

    assert (result.status, result.applied) == ("human_needed", False)
    assert "a.txt went because the code was deleted" in result.recommendation


@pytest.mark.parametrize(
    ("task", "step", "status"),
    [
        ("Mend a.txt.", "mkdir dist; mv a.txt dist", "human_needed"),
        ("Move a.txt into dist/.", "mkdir dist; mv a.txt dist", "success"),
        ("", "sed s/BAD/fine/ a.txt > b.txt; rm a.txt", "success"),
    ],
)
def test_a_flagged_file_may_move_only_if_it_is_still_read_or_that_was_asked(
    folder, scripted, task, step, status
):
    write_files(folder, {"a.txt": "BAD 1\n" + "a line that is in order\n" * 9})

    result = refine(Task(task, Command(LINT), dir=folder), scripted(step).spec, sandbox="off")

    assert (result.status, result.applied) == (status, status == "success")
    assert ("moved: a.txt to dist/a.txt" in result.recommendation) == (status != "success")


def test_a_change_of_mode_alone_is_checked(folder, scripted):
    agent = scripted("echo more >> a.txt", "chmod +x a.txt")

    assert fix(folder, agent, "ls -l *.txt | grep -q ^-..x", max_attempts=2).status == "success"


def test_a_change_to_a_comment_alone_is_checked(folder, scripted):
    write_files(folder, {"a.py": "x = 1\n"})
    agent = scripted("echo '# Note' >> a.py", "echo '# Licence' >> a.py")

    assert fix(folder, agent, "grep -rq Licence .", max_attempts=2).status == "success"
