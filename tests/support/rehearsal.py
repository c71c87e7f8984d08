"""Importing this runs one `fix`, so that processes forked afterwards find its groundwork done.

That is the imports, and the compiled patterns, templates, validators, SQL and command line.
"""

import gc
import io
import os
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from functools import cache
from pathlib import Path
from unittest import mock

import typer.main

from selfmend.cli.app import app

FIX = ["fix", "--check", "test -e made", "--agent", "cmd:touch made; echo Done."]

typer.main.get_command = cache(typer.main.get_command)
with (
    suppress(Exception),  # If the product is broken, its tests will say how.
    tempfile.TemporaryDirectory() as home,
    mock.patch.dict(os.environ, {"HOME": home, "PATH": os.environ["PATH"]}, clear=True),
    redirect_stdout(io.StringIO()),
    redirect_stderr(io.StringIO()),
):
    (project := Path(home, "project")).mkdir()
    (project / "calc.py").write_text("def double(n):\n    return n\n")
    with chdir(project):
        for arguments in (FIX, ["show", "last", "--json"], ["undo", "last"]):
            app(arguments, standalone_mode=False)
tempfile.tempdir = None  # Each fork reads its own TMPDIR.
gc.freeze()
