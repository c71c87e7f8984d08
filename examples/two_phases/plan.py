"""Repairs a function, then asks before it packs a release. In a copy of this folder:

selfmend run plan.py --agent local --input version=1.0
selfmend answer last go yes
"""

import shlex
from pathlib import Path

from selfmend import Agent, Approve, Call, Command, Parallel, Phase, Shell, Supervisor

TESTS = Command("python3 -m unittest")


def count_lines(ctx):
    return len(Path("stats.py").read_text().splitlines())


def plan(ctx):
    archive = shlex.quote(f"stats-{ctx.inputs['version']}.tar")
    return Supervisor(
        Phase(
            "implement",
            Agent("median", "Make median() right for lists of even length.", check=TESTS),
            Parallel(
                "inspect",
                Shell("syntax", "python3 -m ast stats.py > /dev/null", repeatable=True),
                Call("lines", count_lines, repeatable=True),
            ),
        ),
        Phase(
            "ship",
            Approve("go", lambda ctx: f"Pack {ctx.output('implement/inspect/lines')} lines?"),
            Shell("pack", f"tar -cf {archive} stats.py"),
        ),
        goal=TESTS,
    )
