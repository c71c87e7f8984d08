"""A run writes and commits only on the branch that it began on."""

import subprocess

import pytest

from selfmend.workspace.head import Head
from selfmend.workspace.repository import Repository
from tests.support.dashboard import write_plan
from tests.support.files import write_files
from tests.support.repositories import commit_all, git
from tests.support.verbs import InProcess

COMMIT = "git commit -q --allow-empty -m More"
MERGE = (
    f"git checkout -q other; {COMMIT}; git checkout -q -; git merge -q --no-ff --no-commit other"
)


@pytest.fixture
def project(tmp_path):
    root = commit_all(write_files(tmp_path / "project", {"a": "1"}))
    sh(root, "git config user.name A; git config user.email a@example.com")
    sh(root, "git branch other; git checkout -qb work")
    return root


@pytest.fixture
def selfmend(project):
    return InProcess(project)


def sh(folder, script):
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)


@pytest.mark.parametrize(
    ("first", "then", "moved"),
    [
        ("", f"{COMMIT}; git reset -q HEAD~", False),
        ("", "git checkout -qb new", True),
        ("", "git checkout -q --detach", True),
        ("", MERGE, True),
        (MERGE, COMMIT, False),
        (COMMIT, "! git rebase -q --exec false HEAD~", True),
        ("git checkout -q --detach", COMMIT, False),
        (f"git checkout -q --detach; {COMMIT}", "git checkout -q HEAD~", True),
        ("git checkout -q --orphan unborn", COMMIT, False),
    ],
)
def test_what_counts_as_a_move(project, first, then, moved):
    repository = Repository.around(project)
    sh(project, first)
    earlier = Head.of(repository)
    sh(project, then)
    assert Head.of(repository).continues(earlier, repository) is not moved


@pytest.fixture
def held(selfmend, project, scripted):
    """A pass, during whose attempt the user went to another branch."""
    agent = scripted(f"touch done; git -C {project} checkout -q other")
    result = selfmend.json("fix", "--check", "test -e done", "--agent", agent.spec, code=3)
    assert "`git checkout work`" in result["recommendation"]
    assert not (project / "done").exists()
    return result


def test_a_held_pass_is_delivered_back_on_its_branch_with_no_call(held, selfmend, project):
    assert selfmend.json("resume", "last", code=3)["status"] == "human_needed"
    assert not (project / "done").exists()
    git(project, "checkout", "-q", "work")

    result = selfmend.json("resume", "last")

    assert (result["applied"], result["usage"]["calls"]) == (True, 1)


@pytest.mark.parametrize("command", ["apply last", "resume last --here"])
def test_the_user_may_take_it_here_and_undo_it_only_where_it_is(held, selfmend, project, command):
    selfmend(*command.split())
    sh(project, "git add done; git commit -qm Done; git checkout -q work")
    assert "go back" in selfmend("undo", "last", code=1).stderr

    git(project, "checkout", "-qb", "onward", "other")
    assert selfmend.json("undo", "last")["paths"] == ["done"]


def test_a_plan_follows_its_own_checkout_and_waits_after_the_users(selfmend, project):
    step = (
        "Step('s', Shell('w', 'touch b'), Approve('go', 'Go?'), Shell('x', 'touch c'), commit='B')"
    )
    write_plan(project, f"[Shell('branch', 'git checkout -qb own'), {step}]")
    selfmend("run", "plan.py", code=3)
    git(project, "checkout", "-q", "other")

    selfmend("answer", "last", "go", "yes", code=3)
    assert not (project / "c").exists()

    git(project, "checkout", "-q", "own")
    selfmend("resume", "last")
    assert git(project, "log", "--format=%s", "own", "--not", "other", "work") == "B\n"


def test_a_step_does_not_commit_after_a_move_during_its_command(selfmend, project):
    write_files(project, {"user.sh": "git checkout -q other"})
    write_plan(project, "Step('s', Shell('w', 'touch b; sh user.sh'), commit=True)")

    selfmend("run", "plan.py", code=3)

    assert git(project, "log", "--format=%s", "--all") == "Start\n"


def test_what_is_said_of_a_held_pass_follows_its_apply_and_undo(held, selfmend, project):
    selfmend("apply", "last")
    assert "Nothing was written" not in selfmend("show", "last").stdout

    sh(project, "git stash -qu; git checkout -q work")
    assert "was applied on the branch other" in selfmend("undo", "last", code=1).stderr

    sh(project, "git checkout -q other; git stash pop -q")
    selfmend("undo", "last")
    assert selfmend.json("show", "last")["recommendation"] == held["recommendation"]


def test_a_halted_run_keeps_the_notes_of_its_best_attempt(selfmend, project, scripted):
    unasked = "mkdir -p .github/workflows; echo x > .github/workflows/ci.yml"
    agent = scripted(f"touch done; {unasked}; git -C {project} checkout -q other")

    result = selfmend.json("fix", "--check", "test -e done", "--agent", agent.spec, code=3)

    assert any("ci.yml" in note for note in result["notes"])
