"""`selfmend mcp`, driven by the protocol's own client."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters

from selfmend.api import outcomes
from selfmend.mcp import create_server
from tests.support.files import write_files
from tests.support.repositories import commit_all


async def test_a_coding_agent_starts_a_fix_and_reads_how_it_went(folder, scripted):
    (folder / "answer.txt").write_text("41\n")
    arguments = ["-m", "selfmend", "mcp", "--agent", scripted("echo 42 > answer.txt").spec]
    command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async with Client(command) as client:
        started = await client.call_tool("start_fix", {"check": "grep -q 42 answer.txt"})
        run_id = started.structured_content["run_id"]
        run = (await client.call_tool("read_run", {"run": run_id, "wait": 120})).structured_content

    assert (run["status"], run["history"][0]["passed"]) == ("success", True)
    assert "+42" in run["solution"]
    assert (folder / "answer.txt").read_text() == "42\n"


async def test_no_tool_decides_a_change_or_chooses_the_agent(folder):
    async with Client(create_server(folder, {})) as client:
        tools = (await client.list_tools()).tools

    assert {tool.name: [*tool.input_schema["properties"]] for tool in tools} == {
        "start_fix": ["task", "check", "apply", "target", "refactor"],
        "read_run": ["run", "wait"],
        "verify": ["check", "base", "staged", "target"],
        "record_outcomes": ["outcomes"],
    }


async def test_outcomes_are_recorded_and_mistakes_are_explained(folder):
    batch = {"outcomes": [{"id": "1", "task_type": "review", "success": True}] * 2}

    async with Client(create_server(folder, {})) as client:
        recorded = (await client.call_tool("record_outcomes", batch)).structured_content
        unknown = await client.call_tool("read_run", {"run": "abc"})
        unchecked = await client.call_tool("start_fix", {"task": "Do it."})

    assert (recorded["added"], recorded["duplicates"], outcomes.analyze(folder).outcomes) == (
        1,
        1,
        1,
    )
    assert (unknown.is_error, unchecked.is_error) == (True, True)
    assert "There is no run 'abc'" in unknown.content[0].text
    assert "Name the command that must pass" in unchecked.content[0].text


async def test_any_tool_reports_progress_while_it_runs_and_ends_with_its_call(folder, monkeypatch):
    monkeypatch.setattr("selfmend.mcp.PROGRESS_SECONDS", 0.01)
    server, reports, ended = create_server(folder, {}), asyncio.Queue(), asyncio.Event()

    @server.tool()
    async def slow() -> None:
        try:
            await asyncio.Future()
        finally:
            ended.set()

    async def on_progress(progress, _total, message):
        reports.put_nowait((progress, message))

    async with Client(server) as client, asyncio.timeout(60):
        call = asyncio.create_task(client.call_tool("slow", {}, progress_callback=on_progress))
        (first, message), (second, _) = await reports.get(), await reports.get()
        call.cancel()
        await ended.wait()

    assert 0 < first < second
    assert message.startswith("slow has been running for")


async def test_a_coding_agent_has_its_own_change_verified(folder):
    commit_all(write_files(folder, {"test_a.py": "assert 1\nassert 0\n"}))
    write_files(folder, {"test_a.py": "assert 1\n"})

    async with Client(create_server(folder, {"agent": ["cmd:false"]})) as client:
        run = (await client.call_tool("verify", {"check": "python test_a.py"})).structured_content
        unknown = await client.call_tool("verify", {"check": "true", "base": "mian"})

    assert (run["status"], [one["path"] for one in run["findings"]]) == ("failed", ["test_a.py"])
    assert unknown.is_error
    assert "'mian' is no commit" in unknown.content[0].text
