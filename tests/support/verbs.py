"""The command, run in this process, for tests that call too many verbs to start one for each."""

import io
import json
from contextlib import redirect_stdout
from functools import cache

import typer.main

from selfmend.cli.app import app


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
