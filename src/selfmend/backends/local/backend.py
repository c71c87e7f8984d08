"""The `local` agent."""

import asyncio
import os
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from selfmend.backends.local.engine import Chunk, Engine, load_engine
from selfmend.backends.local.models import locate
from selfmend.core.backend import AgentError, Backend, OnProgress, Progress, Reply, Request, Traits
from selfmend.core.errors import MissingExtraError
from selfmend.core.failures import Failure
from selfmend.core.text import encodable
from selfmend.core.usage import Usage
from selfmend.workspace.concurrency import in_daemon_thread

EXTRA = ("xllamacpp", "huggingface_hub", "gguf")
# A small model can repeat itself until its context is full.
OUTPUT_TOKENS = 2048
SMALL_CONTEXT = 8192
FREE_CALL = Usage(calls=1, cost_usd=0.0)


class LocalModel(Backend):
    def __init__(self, source: str | None) -> None:
        self._source = source or os.environ.get("SELFMEND_LOCAL_MODEL", "").strip() or None
        self._engine: Engine | None = None
        self.traits = Traits(SMALL_CONTEXT, small=True, finishes_lines=True, priced=True)
        self.name = f"local:{self._source}" if self._source else "local"

    async def require_setup(self) -> None:
        if not all(map(find_spec, EXTRA)):
            raise MissingExtraError("The local agent", "local")

    async def prepare(self, on_progress: OnProgress) -> None:
        await self._loaded(on_progress)

    async def ask(self, request: Request, on_progress: OnProgress) -> Reply:
        engine = await self._loaded(on_progress)
        answer = _finish_lines if request.line_starts else _complete
        with ProgressRelay(on_progress) as relay:
            return await in_daemon_thread(lambda: answer(engine, request, relay))

    async def close(self) -> None:
        self._engine = None

    async def _loaded(self, on_progress: OnProgress) -> Engine:
        if self._engine is None:
            await self.require_setup()
            with ProgressRelay(on_progress) as relay:
                model = await in_daemon_thread(lambda: locate(self._source, relay))
            self._engine = engine = await in_daemon_thread(lambda: load_engine(model.path))
            self._source, self.name = model.source, f"local:{model.source}"
            self.traits = replace(
                self.traits, context_tokens=engine.context_tokens, small=engine.small
            )
        return self._engine


class ProgressRelay:
    """Carries progress from a thread to the event loop, for as long as its `with` block lasts."""

    def __init__(self, on_progress: OnProgress) -> None:
        self._on_progress = on_progress
        self._loop = asyncio.get_running_loop()
        self.abandoned = False

    def __enter__(self) -> "ProgressRelay":
        return self

    def __exit__(self, *_: object) -> None:
        self.abandoned = True

    def __call__(self, progress: Progress) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._deliver, progress)

    def _deliver(self, progress: Progress) -> None:
        if not self.abandoned:
            self._on_progress(progress)


def _finish_lines(engine: Engine, request: Request, relay: ProgressRelay) -> Reply:
    """The server keeps the prompt between completions, so it is read, and counted, once."""
    lines, usage = [], FREE_CALL
    for number, start in enumerate(request.line_starts):
        seed = None if request.seed is None else request.seed + number
        one = replace(request, prefill=start, stop=("\n",), seed=seed)
        reply = _complete(engine, one, relay, counts_cached=not number)
        relay(Progress("text", "\n"))
        lines.append("" if reply.cut_off else reply.text.rpartition("\n")[2])
        usage += replace(reply.usage, calls=0)
    return Reply("\n".join(lines), usage)


def _complete(
    engine: Engine, request: Request, relay: ProgressRelay, *, counts_cached: bool = True
) -> Reply:
    chunks: list[Chunk] = []

    def on_chunk(chunk: Chunk) -> None:
        chunks.append(chunk)
        if text := _text(chunk):
            relay(Progress("text", text))

    if request.prefill:
        relay(Progress("text", request.prefill))
    try:
        engine.generate(_body(request), on_chunk, lambda: relay.abandoned)
    except (ValueError, RuntimeError) as error:
        if request.schema and not chunks:  # A schema is a hint, and not every one has a grammar.
            return _complete(engine, replace(request, schema=None), relay)
        chunks.append({"error": {"message": str(error)}})
    return _reply(request, chunks, counts_cached)


def _body(request: Request) -> dict[str, Any]:
    turns = {"system": request.system, "user": request.prompt or " ", "assistant": request.prefill}
    body = {
        "messages": [
            {"role": role, "content": encodable(text)} for role, text in turns.items() if text
        ],
        "max_tokens": request.max_output_tokens or OUTPUT_TOKENS,
        "stop": list(request.stop),
        "temperature": request.temperature,
        "seed": None if request.seed is None else request.seed % 2**31,
        "stream_options": {"include_usage": True},
        "return_progress": True,  # Chunks while it reads the prompt are chances to stop it.
    }
    if request.schema and not request.prefill:  # A grammar would start over after the prefill.
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"schema": dict(request.schema)},
        }
    return {name: value for name, value in body.items() if value is not None}


def _reply(request: Request, chunks: list[Chunk], counts_cached: bool) -> Reply:
    usage, cut_off = FREE_CALL, False
    for chunk in chunks:
        if error := chunk.get("error"):
            overflow = error.get("type") == "exceed_context_size_error"
            failure = Failure("context_overflow" if overflow else "runtime_error")
            raise AgentError(f"The local model failed: {error['message']}", failure, usage)
        if counts := chunk.get("usage"):
            cached = 0 if counts_cached else counts["prompt_tokens_details"]["cached_tokens"]
            usage = Usage(1, counts["prompt_tokens"] - cached, counts["completion_tokens"], 0.0)
        cut_off |= any(choice["finish_reason"] == "length" for choice in chunk["choices"])
    return Reply(request.prefill + "".join(map(_text, chunks)), usage, cut_off)


def _text(chunk: Chunk) -> str:
    return "".join(choice["delta"].get("content") or "" for choice in chunk.get("choices", ()))
