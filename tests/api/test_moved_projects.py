"""A project's state follows its folder, and `gc` clears what a removed one leaves."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from selfmend import RSILoop
from selfmend.api.home import open_home
from selfmend.api.upkeep import collect_garbage
from selfmend.core.errors import UsageError
from selfmend.ledger.outcomes import Outcomes
from selfmend.tuning.config import Config
from selfmend.tuning.store import OutcomeStore
from selfmend.workspace.state import NOTE
from tests.support.projects import Command
from tests.support.repositories import commit_all, git


def add_run(root, title="mine"):
    """Returns the state folder, which is given a working copy."""
    with open_home(root) as home, home.ledger.create("fix", title, {"file": f"{root}/plan.py"}):
        (home.ledger.folder / "copies/pooled-0").mkdir(parents=True, exist_ok=True)
        return home.ledger.folder


def titles(root):
    with open_home(root) as home:
        return [run.title for run in home.ledger.recent()]


@pytest.fixture
def far(tmp_path):
    (tmp_path / "far").mkdir()
    return tmp_path / "far/away"


def test_a_moved_project_can_be_undone_applied_and_resumed(selfmend, scripted, project, far):
    agent = scripted("echo 1 > n", "echo 2 > n")
    check = f"grep -x 2 {project}/n"
    selfmend("fix", "--check", check, "--agent", agent.spec, "--max-attempts", 1, code=1)
    moved = Command(project.rename(far))
    moved("resume", "last", "--max-attempts", 2)
    moved = Command(far.rename(project.with_name("renamed")))
    moved("undo", "last")
    assert not (moved.folder / "n").exists()
    (moved.folder / "mine").touch()
    moved("apply", "last")
    assert (moved.folder / "n").read_text() == "2\n"


def test_rows_and_paths_follow_in_any_database(project, far, url):
    add_run(project)
    project.rename(far)
    with open_home(far) as home:
        assert home.ledger.find("last").spec == {"file": f"{far}/plan.py"}
    project.mkdir()
    assert titles(project) == []


def test_tuning_finds_the_same_state(project, far, monkeypatch):
    monkeypatch.chdir(project)
    RSILoop().observer.record_simple("task", success=True)
    with OutcomeStore(Config(project=project)).open():
        project.rename(far)
    with OutcomeStore(Config(project=far)).open() as ledger, open_home(far) as home:
        assert len(list(Outcomes(ledger).entries())) == 1
        assert ledger.folder == home.ledger.folder


@pytest.mark.parametrize("births", [True, False])
@pytest.mark.parametrize("command", ["cp -r", "cp -a", "git clone -q"])
def test_a_copy_never_takes_the_state(project, far, monkeypatch, command, births):
    if not births:
        monkeypatch.setattr("selfmend.workspace.state._birth_time", lambda _: 0)
    add_run(commit_all(project))
    subprocess.run([*command.split(), project, copy := project.with_name("copy")], check=True)
    assert titles(copy) == []
    project.rename(far)
    shutil.copytree(copy, later := project.with_name("later"))
    assert (titles(later), titles(far)) == ([], ["mine"])


def test_a_folder_that_reuses_the_inode_is_another_project(project, far):
    file = add_run(project) / NOTE
    shutil.rmtree(project)
    far.mkdir()
    note = json.loads(file.read_text())
    note["identities"][0] = [far.stat().st_ino, 1]
    file.write_text(json.dumps(note))
    assert titles(far) == []


def test_a_new_folder_at_the_old_path_leaves_the_original_its_state(project, far):
    add_run(project)
    old = project.rename(project.with_name("old"))
    project.mkdir()
    assert (titles(project), titles(old)) == ([], ["mine"])
    old.rename(far)
    old.mkdir()
    titles(old)
    assert (titles(far), titles(old)) == (["mine"], [])


def test_a_redeployed_project_keeps_its_state(project):
    add_run(project)
    shutil.rmtree(project)
    project.mkdir()
    assert titles(project) == ["mine"]


def test_projects_that_swap_places_keep_their_own(project, far, tmp_path):
    far.mkdir()
    add_run(project, "a"), add_run(far, "b")
    project.rename(tmp_path / "aside"), far.rename(project), (tmp_path / "aside").rename(far)
    assert (titles(project), titles(far)) == (["b"], ["a"])


def test_a_move_to_another_file_system_is_followed_and_a_copy_there_is_not(project):
    memory = Path("/dev/shm")
    if not memory.is_dir() or memory.stat().st_dev == project.stat().st_dev:
        pytest.skip("needs a second file system")
    add_run(project)
    with tempfile.TemporaryDirectory(dir=memory) as other:
        subprocess.run(["cp", "-a", project, f"{other}/backup"], check=True)
        assert titles(f"{other}/backup") == []
        subprocess.run(["cp", "-r", project, f"{other}/copy"], check=True)
        subprocess.run(["mv", project, f"{other}/moved"], check=True)
        assert (titles(f"{other}/copy"), titles(f"{other}/moved")) == ([], ["mine"])


def test_state_is_not_taken_from_under_a_live_run(project, far):
    with open_home(project) as home, home.ledger.create("fix", "mine", {}):
        project.rename(far)
        with pytest.raises(UsageError, match="while a run"):
            titles(far)
    assert titles(far) == ["mine"]


@pytest.fixture
def worktree(project):
    git(commit_all(project), "worktree", "add", "-q", "../tree")
    return project.with_name("tree")


@pytest.mark.parametrize("named", [False, True])
def test_gc_clears_a_worktree_that_git_removed(project, worktree, named):
    state = add_run(worktree)
    git(project, "worktree", "remove", worktree)
    assert collect_garbage(worktree if named else project, None)[0] == 1
    assert not state.exists()


@pytest.mark.parametrize("mover", ["git worktree move", "mv"])
def test_gc_takes_only_the_copies_of_a_moved_worktree(project, worktree, far, mover):
    state = add_run(worktree)
    subprocess.run([*mover.split(), worktree, far], cwd=project, check=True)
    assert collect_garbage(project, 0)[0] == collect_garbage(worktree, None)[0] == 0
    assert not (state / "copies").exists()
    assert titles(far) == ["mine"]


def test_gc_deletes_a_removed_projects_runs_when_told_to(project):
    state = add_run(project)
    shutil.rmtree(project)
    assert [collect_garbage(project, days)[0] for days in (None, 1, 0)] == [0, 0, 1]
    assert not state.exists()
    with pytest.raises(UsageError, match="not a folder"):
        collect_garbage(project, None)


def test_gc_spares_the_runs_of_a_renamed_or_unmounted_project(project, far):
    file = add_run(project) / NOTE
    renamed = project.rename(project.with_name("renamed"))
    with pytest.raises(UsageError, match=r"is now .*renamed"):
        collect_garbage(project, 0)
    renamed.rename(far)
    file.write_text(json.dumps({**json.loads(file.read_text()), "device": -1}))
    with pytest.raises(UsageError, match="unmounted"):
        collect_garbage(project, 0)
    assert titles(far) == ["mine"]
