"""Runs the command in a process that is forked after its imports, which are most of a short run."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    [
        *("pytest", "sqlalchemy.dialects.sqlite", "selfmend.cli.app", "selfmend.api.public"),
        *("selfmend.api.runs", "selfmend.api.plans", "selfmend.api.upkeep"),
    ]
)


def run_forked(arguments, folder):
    """Like `subprocess.run` of `selfmend`, with no input and its output captured as text."""
    os.umask(umask := os.umask(0o077))
    with tempfile.TemporaryDirectory() as name:
        outputs = [Path(name, "stdout"), Path(name, "stderr")]
        setting = (Path(folder).absolute(), dict(os.environ), umask)
        process = _SERVER.Process(target=_main, args=(arguments, outputs, *setting))
        process.start()
        process.join()
        texts = (output.read_text() for output in outputs)
        return subprocess.CompletedProcess(arguments, process.exitcode, *texts)


def _main(arguments, outputs, folder, variables, umask):
    from selfmend.cli.app import main

    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, output in enumerate(outputs, 1):
        os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(folder)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(variables)
    sys.argv = ["selfmend", *arguments]
    main()
