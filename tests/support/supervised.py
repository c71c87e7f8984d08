"""A plan file under a Supervisor, run in this process with scripted rewriters."""

import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from selfmend.api import changes, plans, runs
from selfmend.api.launch import Watcher

IMPORTS = (
    "from pathlib import Path\n"
    "from selfmend import Agent, Approve, Call, Command, Function, Human, Parallel, Phase, Shell\n"
    "from selfmend import Supervisor, While\n"
)
ONCE = 'Shell("once", "echo x >> effects")'
BROKEN = 'Shell("make", "exit 7", repeatable=True)'
MEND = "sed -i 's/exit 7/touch made/' plan.py"
UNATTENDED = 'goal=Command("test -f made"), require_approval=False, cooldown=0'


def source(nodes=f"{ONCE}, {BROKEN}", settings=UNATTENDED, code=""):
    plan = f"def plan(ctx):\n    return Supervisor({nodes}, {settings})\n"
    return f"{IMPORTS}{textwrap.dedent(code)}\n{plan}"


@dataclass
class Site:
    folder: Path
    events: list = field(default_factory=list)

    @property
    def file(self):
        return self.folder / "plan.py"

    @property
    def changes(self):
        return changes.listed(self.folder)[::-1]

    @property
    def statuses(self):
        return [change.status for change in self.changes]

    @property
    def effects(self):
        return (self.folder / "effects").read_text().count("x")

    def write(self, *arguments, **keywords):
        self.file.write_text(text := source(*arguments, **keywords))
        return text

    async def run(self, *steps, supervise=False, **settings):
        """Each step is a shell command that one attempt at a rewrite runs; the last repeats."""
        if steps:
            settings["agent"] = self._rewriter(steps)
        watcher = Watcher(self.events.append)
        return await plans.run(
            self.folder, "run", self.file, {}, settings, watcher, supervise=supervise
        )

    async def resume(self, **settings):
        return await runs.resume(self.folder, "last", None, settings, Watcher(self.events.append))

    def prompts(self, role="rewrite"):
        return [path.read_text() for path in sorted(self.folder.parent.glob(f"{role}.*"))]

    def analyses_with(self, reply):
        (self.folder.parent / "analysis").write_text(reply)

    def _rewriter(self, steps):
        top = self.folder.parent
        cases = [f"{number}) {step}\n;;" for number, step in enumerate(steps[:-1], 100)]
        (top / "agent.sh").write_text(
            f'turn=$((100 + $(ls {top} | grep -c "^$SELFMEND_ROLE\\.")))\n'
            f"cat > {top}/$SELFMEND_ROLE.$turn\n"
            f'[ "$SELFMEND_ROLE" = rewrite ] || {{ cat {top}/analysis 2>/dev/null; exit 0; }}\n'
            f"case $turn in\n{chr(10).join(cases)}\n*) {steps[-1]}\n;;\nesac\n"
        )
        return f"cmd:sh {top}/agent.sh"
