"""A simulated outside agent, for tests of the tuning loop."""

import random

import pytest

from selfmend import RSILoop

LIMITED = "429 Too Many Requests"


@pytest.fixture
def loop(tmp_path, monkeypatch):
    monkeypatch.setattr(random, "SystemRandom", lambda: random.Random(0))
    return RSILoop(data_dir=tmp_path)


def work(loop, tasks, world, task_type="summarise"):
    """`world` says what comes of a policy, as arguments for `record_simple`."""
    for _ in range(tasks):
        policy = loop.policy(task_type)
        loop.observer.record_simple(task_type, policy=policy, **world(policy))


def fails(error, **fields):
    return lambda _policy: {"success": False, "error": error, **fields}


def needs_retries(count):
    return lambda policy: {} if policy.retries >= count else fails(LIMITED)(policy)


def statuses(loop):
    return [fix.status for fix in loop.fixes()]
