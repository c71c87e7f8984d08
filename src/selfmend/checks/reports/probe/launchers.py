"""Keeps the probe on the PYTHONPATH of what tox and nox start, which they drop or replace."""

from __future__ import annotations

import functools
import os
import subprocess
from typing import Any

from .channel import FOLDER, Channel


def pass_on_probe() -> None:
    """Unlike an override of `pass_env`, this holds for any configuration, and under `set_env`."""
    popen: Any = subprocess.Popen
    start = popen.__init__

    @functools.wraps(start)
    def start_with_probe(self: Any, *args: Any, **options: Any) -> None:
        env = options.get("env")
        if env is not None and not Channel.busy:  # What a test starts is not counted.
            entries = [entry for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry]
            if str(FOLDER) not in entries:
                options["env"] = {**env, "PYTHONPATH": os.pathsep.join([str(FOLDER), *entries])}
        start(self, *args, **options)

    popen.__init__ = start_with_probe
