"""Stands where your own model's client would be. It borrows selfmend's, which is not public."""

import asyncio

from selfmend.backends.specs import open_backend
from selfmend.core.backend import Request

_model = open_backend("local")


def complete(prompt: str) -> str:
    request = Request(prompt, temperature=0, max_output_tokens=6)
    return asyncio.run(_model.ask(request, lambda _: None)).text
