import asyncio
import os
import socket
import tempfile
from pathlib import Path

import psutil
import pytest

from selfmend.core.errors import UsageError
from selfmend.workspace.copies import blank
from selfmend.workspace.sandbox import Isolation, choose_sandbox
from tests.support.copies import as_check, candidate_in, copy_of
from tests.support.files import write_files
from tests.support.sandboxes import require_landlock
from tests.support.tools import descendants, require


def widened(**fields):
    require("bwrap")
    return choose_sandbox(Isolation("require", **fields))


async def succeeds(workdir, command):
    return (await workdir.run(command, timeout=60)).exit_code == 0


@pytest.fixture
def connect():
    """A command that connects to a server of ours on the host's loopback."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f'python -c "import socket; socket.create_connection({server.getsockname()})"'


async def test_the_hosts_network_is_closed_but_loopback_works(bubblewrap, connect):
    own = "from socket import *; s = create_server(('localhost', 0))\n"
    own += "create_connection(s.getsockname())"
    async with blank(bubblewrap, {"own.py": own}) as folder:
        assert "refused" in (await folder.run(connect, timeout=60)).stdout
        await as_check(folder, "python own.py")
    async with blank(widened(network=True), {}) as folder:
        await as_check(folder, connect)


async def test_setup_has_the_network_and_no_secrets(project, bubblewrap, connect, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "secret")
    async with copy_of(project, bubblewrap, setup=f"{connect} && env > seen") as copy:
        assert "secret" not in await as_check(copy, "cat seen")
        assert not await succeeds(copy, connect)


async def test_a_unix_socket_of_the_host_is_out_of_reach(bubblewrap):
    with tempfile.TemporaryDirectory() as place, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{place}/s")
        server.listen()
        async with blank(bubblewrap, {}) as folder:
            assert not await succeeds(folder, f"test -S {place}/s")


async def test_secrets_stay_out_of_the_environment_unless_named(sandbox, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "secret")
    async with blank(sandbox, {}) as folder:
        assert "secret" not in await as_check(folder, "env")
    for isolation in (Isolation(env=("MY_*",)), Isolation("off")):
        async with blank(choose_sandbox(isolation), {}) as folder:
            assert await as_check(folder, "echo $MY_TOKEN") == "secret"


async def test_writes_reach_only_the_copy_and_scratch(project, root, tmp_path, bubblewrap):
    outside = write_files(tmp_path / "outside", {"f": "1"})
    async with copy_of(project, bubblewrap) as copy:
        await as_check(copy, f"touch own '{copy.scratch}/own' ~/private ../private")
        assert not await succeeds(copy, f"echo 2 > {outside}/f")
        assert not await succeeds(copy, "test -w /usr || test -w /")
        assert await as_check(copy, "pwd") == str(root)
        assert "0000000000000000" in await as_check(copy, "grep CapEff /proc/self/status")
        assert (copy.path / "own").exists()
        assert (copy.scratch / "own").exists()
    assert not any(path.exists() for path in (root / "own", Path.home() / "private"))
    assert not (tmp_path / "private").exists()
    async with copy_of(project, widened(writable=("../outside",))) as copy:
        await as_check(copy, f"printf 2 > {outside}/f")
    assert (outside / "f").read_text() == "2"


@pytest.mark.parametrize("readable", [(), ("~", "..")])
async def test_the_homes_secrets_and_our_state_are_unreadable(project, readable):
    home = write_files(Path.home(), dict.fromkeys([".ssh/id", ".netrc", "notes"], "x"))
    async with copy_of(project, widened(readable=readable)) as copy:
        for path in (home / ".ssh/id", home / ".netrc", project.store.path / "HEAD"):
            assert not await succeeds(copy, f"grep . '{path}'")
        assert await succeeds(copy, "cat ~/notes") == bool(readable)
    async with copy_of(project, widened(readable=(*readable, "~/.ssh"))) as copy:
        assert await as_check(copy, "cat ~/.ssh/id") == "x"


async def test_only_the_users_own_links_open_a_folder(project, root, tmp_path, bubblewrap):
    write_files(tmp_path, {"data/f": "data", "private/f": "private"})
    (root / "data").symlink_to("../data")
    async with copy_of(project, bubblewrap) as copy:
        (copy.path / "planted").symlink_to(tmp_path / "private")
        await copy.reset(await candidate_in(copy))
        await as_check(copy, 'ln -s "$(readlink planted)/f" "$VIRTUAL_ENV/bin/planted"')
        assert await as_check(copy, "cat data/f planted/f 2>/dev/null; true") == "data"


async def test_a_file_that_the_command_names_is_readable(bubblewrap, tmp_path):
    write_files(tmp_path, {"check.sh": "ls $(dirname $0)", "beside": ""})
    async with blank(bubblewrap, {}) as folder:
        assert await as_check(folder, f"sh {tmp_path}/check.sh") == "check.sh"


async def test_a_tool_in_the_home_works_and_shows_nothing_else(bubblewrap, monkeypatch):
    files = {"tool/bin/hello": "#!/bin/sh\ncat ~/tool/lib/text", "tool/lib/text": "hi"}
    home = write_files(Path.home(), files | {".local/share/keys": "", ".local/lib/x": ""})
    (home / "tool/bin/hello").chmod(0o755)
    (home / ".local/bin").mkdir()
    (home / ".local/bin/hello").symlink_to("../../tool/bin/hello")
    monkeypatch.setenv("PATH", f"{home}/.local/bin", prepend=os.pathsep)
    async with blank(bubblewrap, {}) as folder:
        assert await as_check(folder, "test ! -e ~/.local/share && hello") == "hi"


@pytest.mark.parametrize("program", ["python3", "node", "cargo", "git"])
async def test_the_machines_toolchains_work(bubblewrap, program):
    require(program)
    async with blank(bubblewrap, {}) as folder:
        assert "." in await as_check(folder, f"{program} --version")


async def test_a_cancelled_check_leaves_no_process(bubblewrap):
    ready, servers = asyncio.Event(), psutil.Process().children()
    async with blank(bubblewrap, {}) as folder:
        script = "setsid sleep 120 & echo; wait"
        task = asyncio.create_task(folder.run(script, timeout=60, on_line=lambda _: ready.set()))
        await ready.wait()
        family = descendants(but=servers)
        task.cancel()
        await asyncio.wait([task])
    assert len(family) > 3
    assert not any(process.is_running() for process in family)


@pytest.mark.parametrize("script", [None, "#!/bin/sh\necho 'No permissions' >&2; exit 1"])
def test_auto_falls_back_and_require_refuses_without_bubblewrap(tmp_path, monkeypatch, script):
    require_landlock()
    if script:
        write_files(tmp_path, {"bwrap": script}).joinpath("bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert choose_sandbox(Isolation()).mechanism == "Landlock"
    assert choose_sandbox(Isolation("off")).mechanism is None
    with pytest.raises(UsageError, match="No permissions" if script else "not installed"):
        choose_sandbox(Isolation("require"))


def test_the_summary_names_each_widening():
    summary = widened(network=True, env=("KEY",), readable=("/r",), writable=("/w",)).summary
    assert all(word in summary for word in ("bubblewrap", "network allowed", "KEY", "/r", "/w"))
