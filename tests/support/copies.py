"""Working copies, as a check and as an agent use them."""

import os
from contextlib import asynccontextmanager

from selfmend.workspace import process
from selfmend.workspace.copies import lease


@asynccontextmanager
async def copy_of(project, sandbox, snapshot=None, **options):
    async with lease(project, sandbox, **options) as copy:
        await copy.reset(snapshot or project.snapshot())
        yield copy


async def as_check(workdir, command):
    done = await workdir.run(command, timeout=120)
    assert done.exit_code == 0, done.stdout
    return done.stdout.strip()


async def as_agent(copy, command):
    env = {**os.environ, **copy.agent_env}
    done = await process.run(command, cwd=copy.path, env=env, merge_stderr=True, timeout=120)
    assert done.exit_code == 0, done.stdout
    return done.stdout.strip()
