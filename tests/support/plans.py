"""Plays plan functions in this process, with a scripted executor where a test gives one."""

import inspect

from selfmend.api.launch import Launch, Watcher, executor_for, restart, start
from selfmend.core.ending import Ending
from selfmend.core.job import JobResult
from selfmend.core.settings import Settings
from selfmend.ledger import answers
from selfmend.workflow import engine
from selfmend.workflow.plans import Plan


def outcome(status="success", output=None, waits_for=None):
    return JobResult(Ending(status, f"It ended as {status}."), output, waits_for)


class Executor:
    """Gives each job to a function, sync or async. `None` from that is a success."""

    def __init__(self, script=lambda job: None):
        self.script, self.jobs = script, []

    @property
    def order(self):
        return [job.node for job in self.jobs]

    async def execute(self, job):
        self.jobs.append(job)
        result = self.script(job)
        return (await result if inspect.isawaitable(result) else result) or outcome()


class Player:
    """The first `play` starts a run, and each later one resumes it."""

    def __init__(self, home):
        self.home, self.events, self.run = home, [], None

    async def play(self, plan, executor=None, *, version="1", settings=None, **hooks):
        function = plan if callable(plan) else lambda ctx: plan

        async def work(run):
            self.run = run
            whole = Plan(function, version, **hooks)
            return await engine.play(run, executor or executor_for(run), whole, {})

        launch = Launch("run", "plan", {}, Settings(**settings or {}), work)
        watcher = Watcher(self.events.append)
        if self.run is None:
            return await start(self.home, launch, watcher)
        with self.home.ledger.own(self.run.id):
            return await restart(self.home, self.home.log(self.run.id), launch, watcher)

    def answer(self, path, text):
        answers.add(self.home.log(self.run.id), path, text)


def statuses(result):
    return {node.path: node.status for node in result.nodes}


def outputs(result):
    return {node.path: node.output for node in result.nodes}


class Effects(list):
    """Makes functions for `Call` that note their node's path here."""

    def __call__(self, output=None):
        note = self.append

        def effect(ctx):
            note(ctx._path)
            return output

        return effect
