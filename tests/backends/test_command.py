import shlex

import pytest

from selfmend.backends.specs import open_backend
from selfmend.core.backend import AgentError, Permissions, Request
from selfmend.core.errors import UsageError
from tests.support.files import write_files

GREETING = Request("hi")


async def ask(command, request=GREETING):
    backend = open_backend(f"cmd:{command}")
    await backend.prepare(print)
    return (await backend.ask(request, print)).text


async def test_a_command_gets_the_prompt_the_folder_and_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("MINE", "user")
    request = Request("café $(id)", "tests", "system", tmp_path, {"ADDED": "copy"})
    assert await ask("cat > seen; echo $MINE $ADDED $SELFMEND_ROLE", request) == "user copy tests\n"
    assert (tmp_path / "seen").read_text() == "system\n\ncafé $(id)"


async def test_without_a_folder_a_command_runs_in_an_empty_one():
    assert await ask("ls -A") == ""


@pytest.mark.parametrize(
    "command",
    [
        "./agent.sh",
        "sh agent.sh --flag",
        "sh -eu 'agent.sh'",
        'MODEL="a b" env N=1 timeout 1m "./agent.sh" --flag',
    ],
)
async def test_a_script_comes_from_the_copy_or_else_the_project(tmp_path, monkeypatch, command):
    project, copy = tmp_path / "my project", tmp_path / "copy"
    for folder in (project, copy):
        write_files(folder, {"agent.sh": f"#!/bin/sh\necho {folder.name}"})
        (folder / "agent.sh").chmod(0o755)
    monkeypatch.chdir(project)
    assert await ask(command, Request("hi", folder=copy)) == "copy\n"
    assert await ask(command, Request("hi", role="judge")) == "my project\n"


@pytest.mark.parametrize(
    ("options", "is_script"), [("run", True), ("run python -u", True), ("run python -m", False)]
)
async def test_a_script_is_found_behind_a_runner(tmp_path, monkeypatch, options, is_script):
    monkeypatch.chdir(write_files(tmp_path, {"uv": '#!/bin/sh\necho "$@"', "my.agent": ""}))
    (tmp_path / "uv").chmod(0o755)
    assert (f"{tmp_path}/my.agent" in await ask(f"./uv {options} my.agent")) == is_script


async def test_other_arguments_never_lead_back_to_the_project(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"notes.txt": "mine"}))
    await ask("tee notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("command", ["no-such-agent --fix", "/no/such/agent"])
async def test_a_missing_program_is_refused_before_it_is_asked(command):
    with pytest.raises(UsageError, match="was not found"):
        await open_backend(f"cmd:{command}").prepare(print)


@pytest.mark.parametrize(
    "command", ["A=1 echo ok", "cd . && echo ok", "if true; then echo ok; fi", "nope || echo ok"]
)
async def test_shell_syntax_is_not_taken_for_a_missing_program(command):
    assert await ask(command) == "ok\n"


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("./absent.sh", "missing_dependency"),
        ("echo 'Error: 429 Too Many Requests' >&2; seq 50; exit 1", "rate_limit"),
        ("echo 'Error: 429 Too Many Requests'; exit 1", "rate_limit"),
        ("echo 'Error: 429 Too Many Requests'; echo 'I give up' >&2; exit 1", "other"),
        ("echo 'Error: 429 Too Many Requests'; kill -9 $$", "other"),
        ("echo 'Error: 429 Too Many Requests'; seq 50; exit 1", "other"),
        ("exit 3", "other"),
    ],
)
async def test_only_the_last_output_of_a_failed_command_is_classified(command, kind):
    with pytest.raises(AgentError, match="exited with code") as raised:
        await ask(command)
    assert raised.value.failure.kind == kind


async def test_what_a_successful_command_prints_is_never_an_error():
    assert "429" in await ask("echo 'Error: 429 Too Many Requests'")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("./absent.sh", "program './absent.sh' was not found"),
        ("sh absent.sh --fix", "script 'absent.sh' was not found"),
        ("sh /no/such/agent.sh", "script '/no/such/agent.sh' was not found"),
        ("~/bin/absent", "program '/.*/bin/absent' was not found"),
        ("sh -e ~/absent.sh", "script '/.*/absent.sh' was not found"),
        ("./agent.sh", "not executable"),
    ],
)
async def test_a_command_that_cannot_start_is_the_user_s_to_correct(tmp_path, command, cause):
    write_files(tmp_path, {"agent.sh": "true"})
    with pytest.raises(UsageError, match=cause):
        await ask(command, Request("hi", folder=tmp_path))


async def test_a_script_that_starts_and_then_lacks_a_program_has_only_failed(tmp_path):
    write_files(tmp_path, {"agent.sh": "no-such-tool"})
    with pytest.raises(AgentError, match=r"^The command exited with code 127: .*no-such-tool"):
        await ask("sh agent.sh", Request("hi", folder=tmp_path))


LIMIT = "You've hit your limit. Try again in 3 days."


def unedited(answer):
    async def lacks_edit():
        return answer

    return lacks_edit


@pytest.mark.parametrize(
    "command",
    [f'echo "{LIMIT}"', f'echo "{LIMIT}" >&2', "echo banner; echo 'APIError: HTTP 429'"],
)
@pytest.mark.parametrize("fields", [{"lacks_edit": unedited(True)}, {"schema": {"type": "object"}}])
async def test_a_command_that_only_reports_a_limit_has_had_an_outage(command, fields):
    with pytest.raises(AgentError, match="only reported") as raised:
        await ask(command, Request("Fix it.", **fields))
    assert raised.value.failure.outage


@pytest.mark.parametrize(
    ("prompt", "output", "lacks_edit"),
    [
        ("Fix it.", "Retries on Too Many Requests now.", False),
        ("Fix it.", "a.py\n```\nprint('Too Many Requests')\n```", True),
        ("Fix it.", "CANNOT: the rate limit is exceeded by design.", True),
        ("Fix it.", "I think that the rate limit was exceeded.", True),
        ("It fails with: Too Many Requests", "The cause is Too Many Requests.", True),
    ],
)
async def test_an_answer_that_speaks_of_a_limit_is_an_answer(prompt, output, lacks_edit):
    request = Request(prompt, lacks_edit=unedited(lacks_edit))
    assert await ask(f"printf %s {shlex.quote(output)}", request) == output


async def test_tool_rules_are_refused_for_a_command_with_tools_rather_than_ignored():
    request = Request("hi", permissions=Permissions(denied_tools=("Bash",)))
    with pytest.raises(UsageError, match="own flags"):
        await open_backend("cmd+tools:true").ask(request, print)
