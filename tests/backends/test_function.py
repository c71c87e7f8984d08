import functools
import subprocess
import sys

import pytest

from selfmend.backends.specs import open_backend
from selfmend.core.backend import AgentError, Request


def shout(prompt):
    return prompt.upper()


async def shout_later(prompt):
    return prompt.upper()


class Shouter:
    async def __call__(self, prompt):
        return prompt.upper()


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        (shout, "shout"),
        (shout_later, "shout_later"),
        (functools.partial(shout_later), "shout_later"),
        (lambda prompt: shout_later(prompt), "<lambda>"),
        (Shouter(), "Shouter"),
    ],
)
async def test_any_callable_answers_the_system_text_and_prompt(agent, name):
    backend = open_backend(agent)
    reply = await backend.ask(Request("hi", system="be loud"), print)
    assert (backend.name, reply.text) == (name, "BE LOUD\n\nHI")


@pytest.mark.parametrize(
    ("error", "outage"),
    [(ConnectionResetError("reset"), True), (StopIteration(), False), (SystemExit(3), False)],
)
async def test_an_exception_becomes_a_classified_error(error, outage):
    def broken(prompt):
        raise error

    with pytest.raises(AgentError, match=type(error).__name__) as raised:
        await open_backend(broken).ask(Request("hi"), print)
    assert raised.value.failure.outage == outage


async def test_a_reply_that_is_not_text_is_refused():
    with pytest.raises(AgentError, match="returned NoneType; an agent must return a str"):
        await open_backend(lambda prompt: None).ask(Request("hi"), print)


def test_a_callable_that_hangs_blocks_neither_cancelling_nor_exit():
    script = """
import asyncio, threading
from selfmend.backends.specs import open_backend
from selfmend.core.backend import Request
backend = open_backend(lambda prompt: threading.Event().wait())
try:
    asyncio.run(asyncio.wait_for(backend.ask(Request("hi"), print), 0.2))
except TimeoutError:
    print("cancelled")
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60) == b"cancelled\n"
