"""`--notify`, and the bell."""

import json

import pytest

from tests.support.files import write_files

PASSING = ("fix", "--check", "true", "--agent", "cmd:true")
PLAN = """
from selfmend import Human, Parallel, Shell

def plan(ctx):
    return Parallel("both", Human("colour", "Which colour?"), Shell("work", {command!r}))
"""


class Inbox:
    def __init__(self, file):
        self.file, self.command = file, f"cat >> {file}"

    def __iter__(self):
        return map(json.loads, self.file.read_text().splitlines() if self.file.exists() else ())

    @property
    def statuses(self):
        return [one["status"] for one in self]


@pytest.fixture
def inbox(tmp_path):
    return Inbox(tmp_path / "inbox")


@pytest.fixture
def rings(monkeypatch):
    heard = []
    for module in ("verbs", "work"):
        monkeypatch.setattr(
            f"selfmend.cli.{module}.ring", lambda module=module: heard.append(module)
        )
    return heard


def test_the_facts_arrive_as_text_without_secrets_and_outside_the_project(
    project, selfmend, inbox, tmp_path, monkeypatch
):
    monkeypatch.setenv("APP_TOKEN", secret := "q8Zr4Lw2Xk9Vb7Tn")
    task, seen = f"$(touch {tmp_path}/x) '{secret}", tmp_path / "seen"
    notify = f'{inbox.command}; printf "%s\\n" "$SELFMEND_RUN_TITLE" "$PWD" > {seen}'
    failing = ("--check", "false", "--agent", "cmd:true", "--max-attempts", 1)

    result = selfmend.json("fix", task, *failing, "--notify", notify, code=1)

    (told,) = inbox
    assert (told["id"], told["status"]) == (result["run_id"], result["status"])
    assert (told["message"], told["dir"]) == (result["recommendation"], str(project))
    title, folder = seen.read_text().splitlines()
    assert title == told["title"]
    assert title.startswith("$(touch")
    assert secret not in title
    assert folder != str(project)
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize(
    ("notify", "said"), [("echo no >&2; exit 9", "exited with 9. no"), ("sleep 60", "was stopped")]
)
def test_a_command_that_fails_or_hangs_is_only_a_warning(selfmend, monkeypatch, notify, said):
    monkeypatch.setattr("selfmend.api.notifications.TIMEOUT", 0.2 if "sleep" in notify else 60)

    assert said in selfmend(*PASSING, "--notify", notify).stdout
    assert selfmend.json("show")["status"] == "success"


def test_an_error_that_ends_a_run_is_told(selfmend, inbox):
    selfmend(*PASSING, "Do more", "--notify", inbox.command, code=2)

    assert inbox.statuses == ["failed"]


def test_a_projects_file_sets_it_only_once_trusted(project, selfmend, inbox):
    write_files(project, {"selfmend.toml": f'notify = "{inbox.command}"'})

    assert "notify" in selfmend(*PASSING, code=2).stderr
    assert inbox.statuses == []

    selfmend("trust")
    selfmend(*PASSING)
    assert inbox.statuses == ["success"]


def test_a_question_is_told_while_other_work_goes_on_and_resuming_keeps_the_command(
    project, selfmend, inbox, rings, monkeypatch
):
    monkeypatch.setattr("selfmend.api.notifications.GRACE", 0.1)
    until_told = f"until test -s {inbox.file}; do sleep 0.05; done"
    write_files(project, {"plan.py": PLAN.format(command=until_told)})

    selfmend("run", "plan.py", "--sandbox", "off", "--notify", inbox.command, code=3)
    selfmend("answer", "last", "colour", "green")

    assert inbox.statuses == ["running", "human_needed", "success"]
    assert "Which colour?" in next(iter(inbox))["message"]
    assert rings[0] == "work"


def test_only_a_long_command_ends_with_the_bell(selfmend, rings, monkeypatch):
    for seconds in (10**6, 0):
        monkeypatch.setattr("selfmend.cli.verbs.LONG_SECONDS", seconds)
        selfmend(*PASSING)
        selfmend("runs")

    assert rings == ["verbs"]
