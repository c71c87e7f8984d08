import asyncio
import json
import secrets
from contextlib import ExitStack, closing

import psutil
import pytest

from selfmend.api import plans
from selfmend.api.launch import Watcher
from selfmend.core.secrets import Redactor
from selfmend.ledger.ledger import Ledger
from selfmend.workers.queue import Queue
from selfmend.workers.temporal.listener import serve
from selfmend.workers.worker import Worker
from tests.support.files import write_files
from tests.support.servers import Temporal


@pytest.fixture(scope="session")
def temporal():
    with Temporal.running() as server:
        yield server


class Team:
    """A project's owner, and workers in this process that each have a home of their own."""

    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        self.project = write_files(folder / "shop", {"README": "A shop.\n"})
        self.events, self.told, self.workers = [], [], []
        self.ledgers = ExitStack()

    def hire(self, slots=2, limit=None):
        (home := self.folder / f"worker-{len(self.workers)}").mkdir()
        ledger = self.ledgers.enter_context(closing(Ledger(home, home, Redactor({}), self.url)))
        worker = Worker(ledger, home, Redactor({}), self.told.append, limit)
        serving = serve(Queue.from_environment(), slots, worker)
        self.workers.append(asyncio.create_task(serving))
        return home

    def tasks(self, *names, needs=None):
        """Each is done once the file of its name says so."""
        tasks = [
            {"id": name, "description": f"Finish <{name}>.", "check": f"grep -qs done {name}"}
            | {"needs": (needs or {}).get(name)}
            for name in names
        ]
        (file := self.folder / "tasks.json").write_text(json.dumps({"limit": 10, "tasks": tasks}))
        return file

    def agent(self, script="echo done > $task"):
        """A command that logs its task and its folder, then runs the script."""
        (self.folder / "agent.sh").write_text(
            "task=$(sed -n 's/.*Finish <\\(.*\\)>.*/\\1/p' | head -1)\n"
            f"team={self.folder}; echo $task $PWD >> $team/asked\n{script}\n"
        )
        return f"cmd:sh {self.folder}/agent.sh"

    def endless_agent(self):
        return self.agent("exec tail -f $team/agent.sh")

    def is_agent_alive(self):
        """By its arguments, since an agent in the sandbox knows another process id than ours."""
        wanted = ["tail", "-f", f"{self.folder}/agent.sh"]
        return any(one.info["cmdline"] == wanted for one in psutil.process_iter(["cmdline"]))

    @property
    def asked(self):
        log = self.folder / "asked"
        return (
            [tuple(line.split()) for line in log.read_text().splitlines()] if log.exists() else []
        )

    @property
    def watcher(self):
        return Watcher(self.events.append)

    @property
    def said(self):
        return "\n".join(map(str, self.events))

    async def build(self, file, agent, kind="build", **settings):
        given = {"agent": agent, **settings}
        return await plans.run(self.project, kind, file, {}, given, self.watcher)


@pytest.fixture
async def team(postgres, temporal, tmp_path, monkeypatch):
    team = Team(tmp_path, postgres.new_ledger())
    monkeypatch.setenv("SELFMEND_DB", team.url)
    monkeypatch.setenv("SELFMEND_TEMPORAL", temporal.address)
    monkeypatch.setenv("SELFMEND_TEMPORAL_TASK_QUEUE", secrets.token_hex(4))
    with team.ledgers:
        yield team
        for worker in team.workers:
            worker.cancel()
        await asyncio.gather(*team.workers, return_exceptions=True)
