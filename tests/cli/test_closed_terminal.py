"""However a terminal closes, the run ends as interrupted and prints its result."""

import json
import os
import pty
import signal
import subprocess
import sys

import pytest

from tests.support.projects import eventually


@pytest.fixture
def start(project, scripted):
    def started(stderr):
        agent = scripted("sleep 600")
        fix = ["fix", "--check", "false", "--agent", agent.spec, "--json"]
        process = subprocess.Popen(
            [sys.executable, "-m", "selfmend", *fix],
            cwd=project,
            env={**os.environ, "TERM": "xterm"},
            stdout=subprocess.PIPE,
            stderr=stderr,
        )
        eventually(lambda: agent.prompts)
        return process

    return started


def ending(process):
    return json.loads(process.communicate()[0])["status"], process.returncode


def test_signals_that_keep_coming_do_not_cut_the_ending_short(start):
    process = start(subprocess.DEVNULL)
    for _ in range(2):
        process.send_signal(signal.SIGTERM)
    eventually(lambda: process.send_signal(signal.SIGHUP) or process.poll() is not None)

    assert ending(process) == ("interrupted", 130)


def test_a_terminal_that_cannot_be_written_to_is_a_hang_up(start):
    screen, terminal = pty.openpty()
    process = start(terminal)
    os.close(terminal)
    os.close(screen)

    assert ending(process) == ("interrupted", 130)
