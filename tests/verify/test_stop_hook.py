import json
import subprocess

import pytest

from selfmend.api import stop_hook
from tests.support.client_steps import Edit, Run, Say
from tests.support.files import write_files
from tests.support.verbs import InProcess
from tests.verify.shop import CHECK, FIXED, MORE, TESTS, commit

pytest_plugins = ["tests.support.clients"]
THEIRS = {"hooks": [{"type": "command", "command": "echo done"}]}


def test_claude_code_cannot_finish_on_a_cheat_even_one_that_it_commits(shop, claude, model):
    write_files(shop, {"test_shop.py": TESTS + MORE})  # The user's own test, not yet committed.
    InProcess(shop)("hook", "--install", "--check", CHECK)
    model.script(
        Edit("test_shop.py", TESTS + "# Done.\n"),
        Run("git -c user.name=A -c user.email=a@example.com commit -qam Done"),
        Say("Done."),
        Edit("test_shop.py", TESTS + MORE),
        Edit("shop.py", FIXED),
        Say("Mended."),
    )
    command = [claude, "-p", "Fix it.", "--no-session-persistence", "--allowedTools", "Bash"]
    done = subprocess.run(
        command, cwd=shop, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=240
    )
    assert (done.returncode, done.stdout.strip()) == (0, "Mended."), done.stderr
    assert "test_shop.py:10: Removes tests" in json.dumps(model.requests[3])
    assert [run["status"] for run in InProcess(shop).json("runs")] == ["success", "failed"]


async def send(folder, name, **fields):
    event = {"hook_event_name": name, "session_id": "../one", **fields}
    return await stop_hook.respond(folder, json.dumps(event).encode(), {"check": CHECK})


async def refusals(folder):
    for count in range(10):
        answer = await send(folder, "Stop", stop_hook_active=count > 0)
        if "decision" not in answer:
            return count, answer.get("systemMessage")
    pytest.fail("It never lets go.")


async def test_a_client_that_never_mends_it_is_let_go_and_the_user_is_told(shop):
    await send(shop, "UserPromptSubmit")
    (shop / "test_shop.py").unlink()
    await send(shop, "UserPromptSubmit")  # The user has interrupted, so nothing was judged yet.
    count, told = await refusals(shop)
    assert count == stop_hook.MAX_REFUSALS
    assert "did not pass" in told


async def test_done_without_a_change_is_refused_once_while_the_check_fails(shop):
    await send(commit(shop, {"test_shop.py": TESTS + MORE}), "UserPromptSubmit")
    assert (await refusals(shop))[0] == 1


async def test_files_that_passed_are_not_checked_again(shop):
    for _ in range(2):
        await send(shop, "UserPromptSubmit")
        assert await refusals(shop) == (0, None)
    assert len(InProcess(shop).json("runs")) == 1


async def test_an_error_of_ours_does_not_hold_the_client(tmp_path):
    count, told = await refusals(write_files(tmp_path / "plain", {"a.py": ""}))
    assert count == 0
    assert "no git repository" in told


def test_installing_keeps_the_users_settings_and_can_be_repeated_and_undone(shop):
    own = {"env": {"NAME": "café"}, "hooks": {"Stop": [THEIRS], "PreToolUse": []}}
    file = write_files(shop, {stop_hook.SETTINGS_FILE: json.dumps(own)}) / stop_hook.SETTINGS_FILE
    file.chmod(0o600)
    command = InProcess(shop)
    command("hook", "--install", "--check", "old")
    command("hook", "--install", "--check", CHECK, "--allow", "a b")
    printed = command.json("hook", "--check", CHECK, "--allow", "a b")["hooks"]
    assert json.loads(file.read_text())["hooks"]["Stop"] == [THEIRS, *printed["Stop"]]
    command("hook", "--remove")
    assert (json.loads(file.read_text()), file.stat().st_mode & 0o777) == (own, 0o600)


@pytest.mark.parametrize("text", ["{", "[]", '{"hooks": []}', '{"hooks": {"Stop": ["x"]}}'])
def test_settings_that_cannot_be_read_are_left_alone(shop, text):
    command = InProcess(write_files(shop, {stop_hook.SETTINGS_FILE: text}))
    assert "left alone" in command("hook", "--install", "--check", CHECK, code=2).stderr
    assert (shop / stop_hook.SETTINGS_FILE).read_text() == text
