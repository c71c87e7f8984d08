"""The real Codex."""

import pytest

from selfmend.core.backend import AgentError, Permissions
from selfmend.core.errors import UsageError
from tests.support.client_steps import Edit, Run, Say

pytest_plugins = ["tests.support.clients"]

OPEN = {"type": "object", "properties": {"score": {"type": "number"}}, "required": ["score"]}
CLOSED = {**OPEN, "additionalProperties": False}
PATCH = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: app.py\n+x = 1\n*** End Patch\nEOF"


async def test_a_patch_is_named_by_its_files(codex, model, ask):
    model.script(Run(PATCH), Say("Done."))
    await ask(codex)
    assert (ask.folder / "app.py").read_text() == "x = 1\n"
    assert ask.heard("tool") == ["Edit app.py"]


async def test_an_error_item_is_only_a_warning(codex, ask):
    assert (await ask(f"{codex}:unheard-of")).text == "Done."
    assert "metadata for `unheard-of` not found" in ask.heard("notice")[0]


@pytest.mark.parametrize(
    ("schema", "sent"),
    [
        (CLOSED, True),
        (OPEN, False),
        ({**CLOSED, "required": []}, False),
        ({**CLOSED, "properties": {"score": {"anyOf": [OPEN]}}}, False),
    ],
)
async def test_a_schema_is_sent_only_if_openai_accepts_it(codex, model, ask, schema, sent):
    model.script(Say('{"score": 1}'))
    assert (await ask(codex, folder=None, schema=schema)).text == '{"score": 1}'
    received = model.requests[0].get("text", {}).get("format", {}).get("schema")
    assert received == (schema if sent else None)


async def test_the_read_only_mode_writes_nothing(codex, model, ask):
    model.script(Edit("app.py", "x = 1\n"), Say("Done."))
    assert (await ask(codex, permissions=Permissions(mode="read-only"))).text == "Done."
    assert list(ask.folder.iterdir()) == []


@pytest.mark.parametrize("field", ["allowed_tools", "denied_tools"])
async def test_tool_lists_are_refused_rather_than_ignored(ask, field):
    with pytest.raises(UsageError, match="cannot allow or deny"):
        await ask("codex", permissions=Permissions(**{field: ("Bash",)}))


async def test_a_prompt_past_its_limit_shows_its_reason(codex, ask):
    with pytest.raises(AgentError, match="exceeds the maximum length") as raised:
        await ask(codex, "word " * 250_000)
    assert not raised.value.failure.outage
