"""A step's commit holds its own work, and nothing of the user's."""

import subprocess

import pytest

from selfmend import Agent, Approve, Shell, Step
from selfmend.api import runs
from selfmend.api.home import open_home
from tests.support.files import write_files
from tests.support.plans import Player, outputs

QUICK = {"sandbox": "off"}


def git(folder, *words):
    settings = (
        "-c",
        "user.name=A",
        "-c",
        "user.email=a@localhost",
        "-c",
        "protocol.file.allow=always",
    )
    return subprocess.check_output(["git", *settings, *words], cwd=folder, text=True)


def repository(folder, files):
    write_files(folder, files)
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        git(folder, *words)
    return folder


@pytest.fixture
def project(tmp_path):
    return repository(tmp_path / "project", {"notes": "1\n2\n3\n", ".gitignore": "*.log\n"})


def committed(project):
    return git(project, "show", "--name-only", "--format=").split()


async def test_what_the_user_writes_while_it_waits_stays_out(player, project):
    work = [Agent("a", "Go.", agent="cmd:sed -i s/1/one/ notes"), Shell("b", "touch made x.log")]
    step = Step("s", work, Approve("go", "Commit?"), commit=True)
    await player.play(step, settings=QUICK)
    write_files(project, {"notes": "one\n2\nhalf a sent\n", "diary": "Mine.", ".gitignore": ""})
    player.answer("s/go", "yes")

    result = await player.play(step, settings=QUICK)

    assert committed(project) == outputs(result)["s"]["changed"] == ["made", "notes"]
    assert git(project, "show", "HEAD:notes") == "one\n2\n3\n"
    assert git(project, "diff", "--name-only").split() == [".gitignore", "notes"]
    assert git(project, "diff", "--cached") == ""


async def test_it_fails_where_its_lines_are_the_users_uncommitted_ones(player, project):
    (project / "notes").write_text("mine\n2\n3\n")
    step = Step("s", Shell("a", "sed -i s/mine/ours/ notes"), commit=True)

    assert "lines of notes that others wrote" in (await player.play(step)).recommendation
    git(project, "commit", "-qam", "Mine")
    assert (await player.play(step)).status == "success"


async def test_a_step_that_is_undone_and_done_again_commits_the_difference(player, project):
    def step(word):
        return Step("s", Agent("a", "Go.", agent=f"cmd:echo {word} > new"), commit=True)

    await player.play(step("one"), settings=QUICK)
    await runs.undo(project, "last")
    await player.play(step("two"), settings=QUICK, version="2")

    assert (git(project, "show", "HEAD:new"), git(project, "status", "--short")) == ("two\n", "")


async def test_a_change_in_a_submodule_is_named_and_left_out(player, project, tmp_path):
    inner = repository(tmp_path / "inner", {"code": "old\n"})
    git(project, "submodule", "add", "-q", str(inner), "lib")
    git(project, "commit", "-qm", "Add lib")

    result = await player.play(Step("s", Shell("a", "echo new | tee lib/code made"), commit=True))

    assert (result.status, committed(project)) == ("success", ["made"])
    assert any("lib/code, in a submodule" in note for note in result.notes)


async def test_a_step_can_make_a_repositorys_first_commit(player, project):
    git(project, "checkout", "-q", "--orphan", "fresh")
    git(project, "rm", "-qr", "--cached", ".")

    await player.play(Step("s", Shell("a", "touch made"), commit=True))

    assert committed(project) == ["made"]


async def test_a_secret_stays_out_of_a_steps_commit_message(project, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", secret := "k7Qp2xVm9LwZ4tRb8NcY")

    with open_home(project) as home:
        await Player(home).play(Step("s", Shell("a", "touch made"), commit=f"Deploy with {secret}"))

    message = git(project, "log", "-1", "--format=%B")
    assert message.startswith("Deploy with [redacted")
    assert secret not in message
