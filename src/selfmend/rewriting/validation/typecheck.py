"""Finds the undefined names and type errors that a rewrite brings. None of its code runs."""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import ty

from selfmend.core.errors import CheckError
from selfmend.core.text import clip
from selfmend.rewriting.sources import Texts
from selfmend.workspace import process

SECONDS = 60
_ERROR = re.compile(r"(?m)^(.+?):(\d+):\d+: error\[[\w-]+\] (.*)")


async def new_errors(before: Texts, after: Texts) -> list[str]:
    known = Counter(message for _, _, message in await _errors(before))
    found = []
    for name, line, message in await _errors(after):
        known[message] -= 1
        if known[message] < 0:
            found.append(f"{name}, line {line}: {message}")
    return found


async def _errors(texts: Texts) -> list[tuple[str, str, str]]:
    with tempfile.TemporaryDirectory(prefix="selfmend-") as folder:
        for name, text in texts.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text, encoding="utf-8")
        Path(folder, "ty.toml").touch()  # So that no settings are sought in the folders above.
        # The project's other modules are not here. An import that fails is found by the render.
        options = ("--output-format=concise", "--ignore=unresolved-import", "--color=never")
        command = [ty.find_ty_bin(), "check", "--python", sys.prefix, *options, "--", *texts]
        ran = await process.run(command, cwd=Path(folder), env={}, timeout=SECONDS)
    if ran.exit_code not in (0, 1):
        problem = f"The type checker failed: {clip(ran.stderr.strip(), 500)}"
        raise CheckError(problem, "Reinstall selfmend, which brings `ty` with it.")
    return _ERROR.findall(ran.stdout)
