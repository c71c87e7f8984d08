"""Runs the command in a process that is forked after its start, which is most of a short run."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from multiprocessing import forkserver
from pathlib import Path

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    [
        *("pytest", "selfmend.api.public", "selfmend.api.runs", "selfmend.api.plans"),
        *("selfmend.api.upkeep", __name__, "tests.support.rehearsal"),
    ]
)


def run_forked(arguments, folder):
    """Like `subprocess.run` of `selfmend`, with no input and its output captured as text."""
    with chdir(Path(__file__).parents[2]):  # It looks for `tests` in its working folder.
        forkserver.ensure_running()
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
