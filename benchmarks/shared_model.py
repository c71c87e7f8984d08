"""Lets worker processes share one local model, for work that cannot run in threads."""

import threading
from multiprocessing.managers import BaseManager
from pathlib import Path
from types import SimpleNamespace

from selfmend.backends.local import backend
from selfmend.backends.local.engine import load_engine


class _Manager(BaseManager):
    pass


def serve_model(file: Path, slots: int) -> str:
    """Load the model in this process, and return the address to give to `use_model`."""
    engine = load_engine(file, slots)

    class Model:
        def traits(self):
            return {"small": engine.small, "context_tokens": engine.context_tokens}

        def complete(self, body):
            chunks = []
            engine.generate(body, chunks.append, lambda: False)
            return chunks

    _Manager.register("Model", Model)
    server = _Manager().get_server()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.address


def use_model(address: str) -> None:
    """Make the agent `local` of this process ask the model that is served there."""
    _Manager.register("Model")
    manager = _Manager(address)
    manager.connect()
    model = manager.Model()

    def generate(body, on_chunk, _abandoned):
        for chunk in model.complete(body):
            on_chunk(chunk)

    engine = SimpleNamespace(generate=generate, **model.traits())
    backend.load_engine = lambda _: engine
