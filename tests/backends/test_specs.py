import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.backends.specs import KINDS, open_backend
from selfmend.core.errors import UsageError

SPECS = ["claude", "codex:gpt-5", "local", "local:a/b", "cmd:echo a:b", "ollama:qwen3:8b"]
SPECS += ["opencode:a/b", "gemini", "acp:my-agent --acp", "cmd+tools:claude -p"]


@pytest.mark.parametrize("spec", SPECS)
def test_a_backend_is_named_by_its_spec(spec):
    assert open_backend(f" {spec}\n").name == spec


@pytest.mark.parametrize(
    ("spec", "meant"),
    [
        ("cluade", "claude"),
        ("Codex", "codex"),
        ("claude-code", "claude"),
        ("antropic:claude-opus-4-5", "anthropic:claude-opus-4-5"),
        ("claude-sonnet-4-5", "anthropic:claude-sonnet-4-5"),
        ("gpt-5", "openai:gpt-5"),
        ("ollama/qwen3:8b", "ollama:qwen3:8b"),
        ("models/tiny.gguf", "local:models/tiny.gguf"),
        ("python agent.py", "cmd:python agent.py"),
    ],
)
def test_a_misspelt_spec_gets_a_suggestion(spec, meant):
    with pytest.raises(UsageError, match=re.escape(f"Did you mean {meant!r}?")):
        open_backend(spec)


@pytest.mark.parametrize(
    ("spec", "advice"),
    [("", "Use claude"), ("cmd:", "needs a command"), ("openai", "openai:MODEL"), (7, "not int")],
)
def test_an_incomplete_spec_says_what_it_lacks(spec, advice):
    with pytest.raises(UsageError, match=advice):
        open_backend(spec)


@given(st.sampled_from([*KINDS, ""]), st.sampled_from([":", ""]), st.text())
def test_any_text_is_a_backend_or_a_usage_error(kind, colon, rest):
    try:
        backend = open_backend(kind + colon + rest)
    except UsageError:
        return
    assert backend.name.partition(":")[0] in KINDS


def test_opening_a_backend_imports_nothing_heavy():
    script = f"""
import sys
from selfmend.backends.specs import open_backend
list(map(open_backend, {SPECS}))
print({{"pydantic_ai", "xllamacpp", "huggingface_hub", "numpy", "acp"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
