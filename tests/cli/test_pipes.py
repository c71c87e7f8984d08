"""A reader that goes away changes nothing but the output."""

import os
import subprocess
import sys

import pytest


def unread(folder, *arguments, closed):
    """The exit code, and the other stream's text, of a command with one pipe that nobody reads."""
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, closed: writer}
    done = subprocess.run([sys.executable, "-m", "selfmend", *arguments], cwd=folder, **streams)
    os.close(writer)
    return done.returncode, done.stdout or done.stderr or b""


@pytest.mark.parametrize(
    ("closed", "flags"), [("stdout", []), ("stdout", ["--json"]), ("stderr", ["--json"])]
)
def test_a_closed_pipe_keeps_the_exit_code(project, scripted, closed, flags):
    fix = ["fix", "--check", "test -e done", "--agent", scripted("touch done").spec]
    for arguments, expected in [(fix, 0), (["diff"], 0), (["show", "none"], 2), (["gc", "-h"], 0)]:
        code, other = unread(project, *arguments, *flags, closed=closed)
        assert (code, b"Broken" in other) == (expected, False), other
    assert (project / "done").exists()
