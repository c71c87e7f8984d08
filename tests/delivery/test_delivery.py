"""Edits that wait to be applied at the same time."""

import asyncio

import pytest

from selfmend.api.home import open_home
from selfmend.core.errors import MergeFailsCheckError
from selfmend.core.events import CheckStarted
from selfmend.core.job import Edit
from selfmend.core.settings import Settings
from selfmend.delivery.applier import Applier
from selfmend.ledger.log import RunLog
from selfmend.runtime.context import RunContext


@pytest.fixture
def deliver(project):
    """Each keyword is a file to add and its check. All start from the same files."""

    async def together(**checks):
        start, applier = home.project.snapshot(), Applier(run)
        made = {name: home.project.store.write(start, {name: b""}) for name in checks}
        edits = [Edit(name, 1, start, start, made[name], (checks[name],)) for name in checks]
        delivering = (applier.deliver(edit, siblings_from=0) for edit in edits)
        ends = await asyncio.gather(*delivering, return_exceptions=True)
        return ends, sum(isinstance(event, CheckStarted) for event in events)

    with open_home(project) as home, home.ledger.create("build", "Tasks", {}) as run_id:
        log, events = RunLog(home.ledger, run_id), []
        settings = Settings(sandbox="off")
        run = RunContext(log, settings, home.redactor, lambda: home.project, on_event=events.append)
        yield together


async def test_each_check_runs_once_before_and_once_after_them_all(deliver, project):
    _, checks = await deliver(**{name: f"test -f {name}" for name in "abcd"})

    assert all((project / name).exists() for name in "abcd")
    assert checks == 2 * 4


async def test_one_that_breaks_anothers_check_is_held_back_alone(deliver, project):
    ends, _ = await deliver(a="test -f a -a ! -f c", b="test -f b", c="test -f c")

    assert [(project / name).exists() for name in "abc"] == [True, True, False]
    assert isinstance(ends[2], MergeFailsCheckError)
    assert ends[2].command == "test -f a -a ! -f c"
