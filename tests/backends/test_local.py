import asyncio
import http.client
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest

from selfmend.backends.local.models import FALLBACK
from selfmend.backends.specs import open_backend
from selfmend.core.backend import AgentError, Request

pytestmark = pytest.mark.model

SPEC = f"local:{FALLBACK}"
ADD = Request("Write add(a, b) in Python.", prefill="```python\n", stop=("```",), temperature=0)
STORY = Request("Tell a long story.", prefill="Once upon a", seed=1, max_output_tokens=12)


def ignore(progress):
    pass


@pytest.fixture
async def model():
    backend = open_backend(SPEC)
    await backend.prepare(ignore)
    yield backend
    await backend.close()


async def test_several_lines_are_finished_in_one_call_that_reads_its_prompt_once(model):
    starts = tuple(f"```python\ndef {name}" for name in ("add", "subtract", "add"))
    one, three = [
        await model.ask(replace(ADD, prefill="", line_starts=starts[:count]), ignore)
        for count in (1, 3)
    ]
    assert three.text.split("\n") == ["def add(a, b):", "def subtract(a, b):", "def add(a, b):"]
    assert three.usage.calls == 1
    assert one.usage.input_tokens < three.usage.input_tokens < 2 * one.usage.input_tokens


async def test_a_reply_starts_with_its_prefill_and_ends_before_its_stop(model):
    events = []
    reply = await model.ask(ADD, events.append)
    assert reply.text == "```python\ndef add(a, b):\n    return a + b\n"
    assert "".join(event.text for event in events) == reply.text
    assert (reply.cut_off, reply.usage.cost_usd) == (False, 0.0)
    assert reply.usage.input_tokens > reply.usage.output_tokens > 0
    assert (model.name, model.traits.small, model.traits.context_tokens) == (SPEC, True, 8192)


async def test_a_seed_decides_the_sample_even_for_calls_made_at_once(model):
    await model.ask(STORY, ignore)  # Reading from the prompt cache rounds differently.
    requests = [replace(STORY, seed=seed, temperature=1.5) for seed in (1, 2, 1)]
    first, other, again = await asyncio.gather(*(model.ask(each, ignore) for each in requests))
    assert first.text == again.text != other.text
    assert (first.cut_off, first.usage.output_tokens) == (True, 12)


async def test_a_schema_shapes_the_reply_unless_it_has_no_grammar(model):
    schema = {
        "type": "object",
        "properties": {"size": {"enum": ["S", "L"]}},
        "required": ["size"],
        "additionalProperties": False,
    }
    request = Request("Pick a size.", schema=schema, temperature=0, max_output_tokens=20)
    assert json.loads((await model.ask(request, ignore)).text)["size"] in ("S", "L")
    assert (await model.ask(replace(request, schema={"type": "odd"}), ignore)).text


async def test_a_prompt_too_long_for_the_context_is_an_overflow(model):
    with pytest.raises(AgentError, match="8192 tokens") as raised:
        await model.ask(Request("word " * 9000), ignore)
    assert raised.value.failure.kind == "context_overflow"


async def test_backends_share_one_server_that_needs_a_key_and_leak_no_setting(model):
    await open_backend(SPEC).prepare(ignore)
    (port,) = [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"]
    connection = http.client.HTTPConnection(port.ip, port.port)
    connection.request("POST", "/completion", json.dumps({"prompt": "Hi", "n_predict": 1}))
    assert (port.ip, connection.getresponse().status) == ("127.0.0.1", 401)
    connection.close()
    assert "GOMP_SPINCOUNT" not in os.environ


async def test_cancelling_stops_generation(model, monkeypatch):
    engine, chunks, started = model._engine, [], asyncio.Event()
    generate = engine.generate

    def watched(body, on_chunk, abandoned):
        generate(body, lambda chunk: (chunks.append(chunk), on_chunk(chunk)), abandoned)

    monkeypatch.setattr(engine, "generate", watched)
    request = Request("Tell a long story.", temperature=0)
    asking = asyncio.create_task(model.ask(request, lambda progress: started.set()))
    await started.wait()
    asking.cancel()
    assert "a + b" in (await model.ask(ADD, ignore)).text
    assert sum("usage" in chunk for chunk in chunks) == 1


def test_exit_in_the_middle_of_a_long_prompt_is_clean_and_silent(model):
    script = f"""
import asyncio, contextlib
from selfmend.backends.specs import open_backend
from selfmend.core.backend import Request
async def main():
    model = open_backend({SPEC!r})
    await model.prepare(print)
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(model.ask(Request("word " * 8000), print), 0.3)
asyncio.run(main())
"""
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, b"", b"")


def test_processes_that_convert_at_once_all_get_the_one_whole_file(tmp_path):
    script = f"""
from selfmend.backends.local.models import locate
file = locate({FALLBACK!r}, lambda progress: None).path.stat()
print(file.st_ino, file.st_size)
"""
    command, env = [sys.executable, "-c", script], os.environ | {"SELFMEND_CACHE": str(tmp_path)}
    racers = [subprocess.Popen(command, env=env, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (racer.communicate()[0].split() for racer in racers)
    assert first == second
    assert int(first[1]) > 250_000_000
    shutil.rmtree(tmp_path / "models")  # pytest would keep it.
