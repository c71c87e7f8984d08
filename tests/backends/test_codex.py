"""The real Codex."""

import pytest

from selfmend.backends.specs import open_backend
from selfmend.core.backend import AgentError, Permissions
from selfmend.core.errors import UsageError
from tests.support.client_steps import Edit, Hang, Run, Say
from tests.support.files import write_files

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


async def test_its_tokens_are_priced_as_it_goes_so_a_cost_limit_stops_it(codex, model, ask):
    one_call = (await ask(f"{codex}:gpt-6.2-sol")).usage.cost_usd
    model.script(Run("ls", "Looking."), Run("ls"), Run("ls"), Hang())
    reply = await ask(f"{codex}:gpt-6.2-sol", max_cost=one_call * 1.5, conversation=Unkept())
    assert one_call * 1.5 < reply.usage.cost_usd < one_call * 3.5
    assert ask.heard("notice")[-1] == "Codex stopped at its cost limit."


@pytest.mark.parametrize(("spec", "priced"), [("codex", True), ("codex:unheard-of", False)])
async def test_whether_it_has_a_price_is_known_before_any_call(codex, model, spec, priced):
    await (backend := open_backend(spec)).prepare(print)
    assert (backend.traits.priced, model.requests) == (priced, [])


async def test_where_its_sandbox_cannot_start_only_a_chosen_mode_is_refused(
    ask, tmp_path, monkeypatch
):
    script = """#!/bin/sh
    [ "$1" = sandbox ] && { echo "bwrap: No permissions to create a namespace" >&2; exit 1; }
    echo "$@" > arguments; echo '{"type": "turn.completed"}'"""
    (write_files(tmp_path, {"codex": script}) / "codex").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    await ask("codex")
    assert "--sandbox=danger-full-access" in (ask.folder / "arguments").read_text()
    with pytest.raises(UsageError, match=r"cannot start its own sandbox.*No permissions"):
        await ask("codex", permissions=Permissions(mode="read-only"))


class Unkept:
    continues = False

    def keep(self, session):
        pass
