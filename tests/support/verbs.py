"""The command, run in this process, for tests that call too many verbs to start one for each."""

import io
import json
import subprocess
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cache

import typer.main

from selfmend.cli.app import app
from tests.support.projects import Command

UNITTEST = "python -m unittest"


@cache
def command():
    return typer.main.get_command(app)


def printed(*arguments, code=0):
    with redirect_stdout(io.StringIO()) as stdout:
        ended = command().main([*map(str, arguments)], "selfmend", standalone_mode=False)
    assert ended == code, (arguments, stdout.getvalue())
    return stdout.getvalue()


def answer(*arguments, code=0):
    return json.loads(printed(*arguments, "--json", code=code))


class InProcess(Command):
    """Calls verbs in this process, which saves a second each. `start` still makes a real one."""

    def __call__(self, *arguments, code=0):
        streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
        with chdir(self.folder), redirect_stdout(streams[0]), redirect_stderr(streams[1]):
            ended = command().main([*map(str, arguments)], "selfmend", standalone_mode=False)
        stdout, stderr = (stream.buffer.getvalue().decode() for stream in streams)
        assert ended == code, stdout + stderr
        return subprocess.CompletedProcess(arguments, code, stdout, stderr)

    def fix(self, agent, *arguments, code=0):
        return self.json("fix", "--check", UNITTEST, "--agent", agent.spec, *arguments, code=code)
