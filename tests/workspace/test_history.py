"""Git in a copy: as at home for a check, and with no way to undo the user's work for an agent."""

import pytest

from selfmend.workspace.project import Project
from selfmend.workspace.store import FileChange
from selfmend.workspace.withheld import Hidden
from tests.support.copies import as_agent, as_check, candidate_in, copy_of
from tests.support.files import write_files
from tests.support.repositories import commit_all, contents, git

QUESTIONS = """
    git describe --tags --long --dirty; git log --format=%H; git for-each-ref; git status -sb
    git diff HEAD; git diff --cached; git diff-index --name-only HEAD; git rev-parse --show-prefix
"""


@pytest.fixture
def history(root):
    """A tag, a second branch and a later commit."""
    commit_all(write_files(root, {"a": "old\n", "b": "1\n", "hidden/test": "SECRET\n"}))
    git(root, "tag", "-a", "v1.0", "-m", "First")
    git(root, "branch", "other")
    return commit_all(write_files(root, {"a": "committed\n"}))


def leave_work_uncommitted(root):
    git(write_files(root, {"staged": "new\n"}), "add", "staged")
    write_files(root, {"a": "not committed\n", "untracked": "1\n"})


def at_home(folder, script):
    return git(folder, "-c", f"alias.ask=!cd ./$GIT_PREFIX; {script}", "ask").strip()


@pytest.mark.parametrize("shape", ["plain", "detached", "worktree", "borrowing clone", "subfolder"])
async def test_a_checks_git_answers_as_the_users_does(history, tmp_path, sandbox, shape):
    root = history
    if shape == "detached":
        git(root, "checkout", "-q", "--detach")
    if shape == "worktree":
        git(history, "worktree", "add", "-q", "-b", "linked", root := tmp_path / "linked")
    if shape == "borrowing clone":
        git(history, "clone", "-q", "--shared", ".", root := tmp_path / "clone")
    leave_work_uncommitted(root)
    root = root / "hidden" if shape == "subfolder" else root
    async with copy_of(Project(root, tmp_path / "state"), sandbox) as copy:
        assert await as_check(copy, QUESTIONS) == at_home(root, QUESTIONS)


async def test_a_submodule_has_its_own_git(project, root, history, tmp_path, sandbox):
    library = commit_all(write_files(tmp_path / "library", {"lib.py": ""}))
    git(library, "tag", "v7")
    git(root, "submodule", "add", "-q", library, "sub")
    script = "git -C sub describe --tags; git submodule status"
    async with copy_of(project, sandbox) as copy:
        assert await as_check(copy, script) == at_home(root, script)


async def test_a_folder_without_a_repository_has_none_for_a_check(project, root, sandbox):
    async with copy_of(project, sandbox) as copy:
        await as_check(copy, "! git status")


async def test_nothing_done_with_git_in_a_copy_reaches_the_user(
    project, root, history, tmp_path, sandbox
):
    git(tmp_path, "init", "-q", "--bare", "remote")
    git(root, "remote", "add", "origin", tmp_path / "remote")
    git(root, "remote", "add", "hosted", "https://me:SECRET@example.com/r.git")
    git(root, "config", "http.extraHeader", "Authorization: SECRET")
    expected = contents(root, without=None), contents(tmp_path / "remote", without=None)
    script = """
        ! grep SECRET .git/config && git branch -D other && git reset --hard HEAD~ &&
        git tag -d v1.0 && git commit -qm x --allow-empty &&
        git gc -q --prune=now && ! git push origin HEAD
    """
    for agent, run in [(False, as_check), (True, as_agent)]:
        async with copy_of(project, sandbox, agent=agent) as copy:
            await run(copy, script)
    assert (contents(root, without=None), contents(tmp_path / "remote", without=None)) == expected


async def test_an_agent_has_the_history_when_all_is_committed(project, root, history, unconfined):
    async with copy_of(project, unconfined, agent=True) as copy:
        assert await as_agent(copy, "git show v1.0:a") == "old"


@pytest.mark.parametrize(
    "deed",
    [
        *("stash", "stash --include-untracked", "checkout .", "checkout --force other"),
        *("checkout v1.0 -- .", "reset --hard", "reset --hard HEAD~", "clean -fdx"),
    ],
)
async def test_an_agents_git_cannot_take_back_uncommitted_work(
    project, root, history, unconfined, deed
):
    leave_work_uncommitted(root)
    async with copy_of(project, unconfined, base := project.snapshot(), agent=True) as copy:
        await as_agent(copy, f"git {deed}; echo 2 > b")
        assert project.store.changes(base, await candidate_in(copy)) == [
            FileChange("b", "modified")
        ]
        assert await as_agent(copy, "git describe") == "v1.0"


@pytest.mark.parametrize("agent", [False, True])
async def test_no_object_reveals_a_hidden_file(project, root, history, sandbox, agent):
    git(root, "worktree", "add", "-q", "worktrees/other", "other")
    leave_work_uncommitted(root)
    visible = project.store.write(project.snapshot(), {"hidden/test": None})
    hidden, run = Hidden(("hidden",)), as_agent if agent else as_check
    async with copy_of(project, sandbox, visible, agent=agent, hidden=hidden) as copy:
        everything = "git cat-file --batch-all-objects --batch | tr -cd '[:print:]'; grep -rh . *"
        assert "SECRET" not in await run(copy, everything)
        assert await run(copy, "git describe") == "v1.0"
        assert await run(copy, "git diff HEAD --name-only") == ("" if agent else "a\nstaged")
