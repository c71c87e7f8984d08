"""Working copies, as a check and as an agent use them."""

import os
from contextlib import asynccontextmanager

from selfmend.workspace import process
from selfmend.workspace.copies import lease


@asynccontextmanager
async def copy_of(project, sandbox, snapshot=None, *, agent=False, **options):
    async with lease(project, sandbox, **options) as copy:
        snapshot = snapshot or project.snapshot()
        await (copy.reset_for_agent(snapshot, snapshot) if agent else copy.reset(snapshot))
        yield copy


async def candidate_in(copy):
    return (await copy.capture()).snapshot


async def as_check(workdir, command):
    done = await workdir.run(command, timeout=120)
    assert done.exit_code == 0, done.stdout
    return done.stdout.strip()


async def as_agent(copy, command):
    env = {**os.environ, **copy.agent_env}
    argv = [*copy.launcher, *process.SHELL, command]
    done = await process.run(argv, cwd=copy.path, env=env, merge_stderr=True, timeout=120)
    assert done.exit_code == 0, done.stdout
    return done.stdout.strip()
