import importlib.util
import json
import os
from pathlib import Path

import genai_prices
import pytest

from selfmend.backends import discovery
from selfmend.backends.discovery import choose, survey
from selfmend.core.errors import UsageError
from tests.support.files import write_files
from tests.support.tools import TOOLS

MANIFESTS = ".ollama/models/manifests"


@pytest.fixture(autouse=True)
def install(monkeypatch, tmp_path):
    """Start with nothing installed. Programs leave a mark if anything runs them."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(discovery, "OLLAMA_SERVICE_MODELS", tmp_path / "none")
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name, *rest: name != "xllamacpp" and find_spec(name)
    )

    def install(*programs):
        for program in programs:
            (tmp_path / program).write_text(f"#!/bin/sh\n: > {tmp_path}/ran\n")
            (tmp_path / program).chmod(0o755)

    yield install
    assert not (tmp_path / "ran").exists()


def test_with_nothing_every_way_out_is_listed():
    with pytest.raises(UsageError) as raised:
        choose()
    ways = ["--agent", "claude-code", "@openai/codex", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"]
    assert all(way in str(raised.value) for way in [*ways, "ollama pull", "extra `local`"])


def test_a_client_without_a_login_is_passed_over(install, monkeypatch):
    install("claude", "codex")
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    monkeypatch.setenv("ANTHROPIC_API_KEY", " ")
    claude, codex, *_ = survey()
    assert "claude auth login" in claude.detail
    assert "codex login" in codex.detail
    assert choose().spec == discovery.OPENAI_DEFAULT


@pytest.mark.parametrize(
    ("program", "name", "content"),
    [
        ("claude", ".claude/.credentials.json", "{}"),
        ("claude", ".claude.json", json.dumps({"oauthAccount": {"emailAddress": "hidden"}})),
        ("claude", ".claude/settings.json", '\ufeff{"apiKeyHelper": "hidden"}\r\n'),
        ("claude", ".claude/settings.json", json.dumps({"env": {"ANTHROPIC_API_KEY": "hidden"}})),
        ("codex", ".codex/auth.json", "{}"),
        ("codex", ".codex/config.toml", 'model_provider = "azure"'),
        ("codex", ".codex/config.toml", 'cli_auth_credentials_store = "keyring"'),
    ],
)
def test_a_stored_login_is_found(install, program, name, content):
    install("claude", "codex")
    write_files(Path.home(), {name: content})
    assert choose().spec == program
    assert "hidden" not in repr(survey())


@pytest.mark.parametrize(
    ("program", "variable", "name"),
    [("claude", "CLAUDE_CONFIG_DIR", ".credentials.json"), ("codex", "CODEX_HOME", "auth.json")],
)
def test_a_clients_home_can_be_moved(install, monkeypatch, tmp_path, program, variable, name):
    install(program)
    monkeypatch.setenv(variable, str(write_files(tmp_path / "moved", {name: "{}"})))
    assert choose().spec == program


@pytest.mark.parametrize("content", [b"", b"[1]", b'{"env": 1}', b"\xff\xfe{\x00", b"{"])
def test_damaged_settings_are_no_login(install, content):
    install("claude", "codex")
    names = [".claude.json", ".claude/settings.json", ".codex/config.toml"]
    write_files(Path.home(), dict.fromkeys(names, content))
    assert not any(agent.usable for agent in survey())


def test_a_client_comes_before_its_api_and_no_key_is_shown(install, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CODEX_API_KEY"):
        monkeypatch.setenv(name, "hidden")
    assert choose().spec == discovery.ANTHROPIC_DEFAULT
    install("codex")
    assert choose().spec == "codex"
    install("claude")
    assert choose().detail == "Claude Code is installed and uses ANTHROPIC_API_KEY"
    assert "hidden" not in repr(survey())


def test_ollama_offers_a_model_for_code_or_else_the_newest(install):
    def pull(name, when):
        write_files(Path.home(), {f"{MANIFESTS}/{name}": "{}"})
        os.utime(Path.home() / MANIFESTS / name, (when, when))

    install("ollama")
    pull("registry.ollama.ai/library/nomic-embed-text/latest", 9)
    pull("registry.ollama.ai/library/qwen3-coder/480b-cloud", 9)
    assert not any(agent.usable for agent in survey())
    pull("registry.ollama.ai/library/llama3/8b", 2)
    pull("hf.co/someone/model/Q4", 3)
    assert choose().spec == "ollama:hf.co/someone/model:Q4"
    pull("registry.ollama.ai/library/qwen2.5-coder/7b", 1)
    assert choose().spec == "ollama:qwen2.5-coder:7b"


def test_an_acp_client_is_listed_with_how_it_was_tested_and_never_chosen(install):
    install("opencode", "gemini")
    found = {agent.spec: agent.detail for agent in survey() if agent.usable}
    assert list(found) == ["opencode", "gemini"]
    assert "not tested" in found["gemini"]
    with pytest.raises(UsageError):
        choose()


@pytest.mark.parametrize(
    ("spec", "package"),
    [
        ("claude", "@anthropic-ai/claude-code"),
        ("codex", "@openai/codex"),
        ("opencode", "opencode-ai"),
    ],
)
def test_the_version_called_tested_is_the_one_that_the_tests_install(spec, package):
    pinned = json.loads((TOOLS / "clients/package.json").read_text())["dependencies"][package]
    assert f"(tested with {pinned})" in next(one.detail for one in survey() if one.spec == spec)


def test_the_local_model_is_the_last_resort(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: object())
    assert choose().spec == "local"


@pytest.mark.parametrize("spec", [discovery.ANTHROPIC_DEFAULT, discovery.OPENAI_DEFAULT])
def test_default_models_have_a_price_so_that_cost_limits_hold(spec):
    provider, _, model = spec.partition(":")
    usage = genai_prices.Usage(input_tokens=1000)
    assert genai_prices.calc_price(usage, model, provider_id=provider).total_price > 0
