"""A workflow with a bug, which a local model mends while it runs.

`python self_healing.py` runs a copy in a temporary folder. `selfmend run self_healing.py` rewrites
this very file, and `selfmend rollback ID` breaks it again.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from selfmend import Call, Command, Shell, Supervisor


def add_up(ctx):
    orders = Path("orders.txt").read_text().split()
    return sum(orders)


def plan(ctx):
    return Supervisor(
        # This appends, so the total would be wrong if it ever ran twice.
        Shell("receive", "echo 120 35 45 >> orders.txt"),
        Call("total", add_up, repeatable=True),
        Shell("report", lambda ctx: f"echo {ctx.output('total'):g} > total.txt"),
        goal=Command("grep -x 200 total.txt"),
        rewriter=ctx.inputs.get("rewriter", "local"),
        require_approval=False,
        max_rewrites=5,
        cooldown=0,
    )


if __name__ == "__main__":
    folder = tempfile.mkdtemp(prefix="self-healing-")
    command = [sys.executable, "-m", "selfmend", "run", shutil.copy(__file__, folder)]
    sys.exit(subprocess.call([*command, "--dir", folder]))
