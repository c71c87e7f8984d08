from contextlib import AsyncExitStack

import pytest

from selfmend.backends.specs import open_backend
from tests.support.model_server import ModelServer


@pytest.fixture
async def serve(monkeypatch):
    """Gives a prepared hosted agent, and the mock server that plays the script to it."""
    async with AsyncExitStack() as stack:

        async def start(spec, *script, **described):
            server = stack.enter_context(ModelServer(*script))
            vars(server).update(described)
            for name, value in server.env.items():
                monkeypatch.setenv(name, value)
            backend = open_backend(spec)
            stack.push_async_callback(backend.close)
            await backend.prepare(lambda progress: None)
            return backend, server

        yield start
