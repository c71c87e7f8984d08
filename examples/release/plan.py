"""Implements a change, has it reviewed until nothing blocks it, and asks before it publishes.

In a copy of this folder:

selfmend run plan.py --agent claude --input version=1.0
selfmend answer last go yes
selfmend resume last --from implement   # does it all again, and asks before it publishes twice

Take `mkdir -p dist` out of the plan to see the supervisor propose a rewrite.
"""

import shlex

from selfmend import Agent, Approve, Command, Shell, Supervisor, While

TESTS = Command("python3 -m unittest")
TASK = "In slug.py, make slug() join the words of a title with single hyphens."
REVIEW = f"This was done: {TASK} List what should block its release. The list may be empty."


def blockers(ctx):
    return ctx.output(f"polish[{ctx.iteration}]/review")


def mend(ctx):
    if found := blockers(ctx):
        return Agent("mend", f"Mend slug.py: {' '.join(found)}", check=TESTS, unchecked=True)
    return None


def plan(ctx):
    archive = shlex.quote(f"dist/slug-{ctx.inputs['version']}.tar")
    return Supervisor(
        Agent("implement", TASK, check=TESTS),
        While(
            "polish",
            Agent("review", REVIEW, read_only=True, output=list[str]),
            mend,
            condition=lambda ctx: not ctx.iteration or bool(blockers(ctx)),
            max_iterations=3,
            fail_at_limit=True,
        ),
        Shell("pack", f"mkdir -p dist && tar -cf {archive} slug.py", repeatable=True),
        Approve("go", f"Publish {archive}?"),
        Shell("publish", f"cksum {archive} >> published.txt"),  # An upload would go here.
        goal=[TESTS, Command("test -s published.txt")],
        cooldown=0,  # Each rewrite waits for a person anyway.
    )
