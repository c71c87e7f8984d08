"""The real Claude Code and Codex, aimed at a scripted model on loopback.

    def test_repair(client, model):    # once for each client; `claude` or `codex` for one
        model.script(Fail(429), Edit("app.py", "x = 1\\n"), Say("Fixed."))
        ...                            # use the agent spec `client`, here or in a child process

Load the fixtures with `pytest_plugins`, or import them into a test module.
"""

import os
import tempfile
from pathlib import Path

import pytest

from tests.support.client_mock import MockModel
from tests.support.tools import TOOLS, require

PROGRAMS = TOOLS / "clients/node_modules/.bin"
CODEX_CONFIG = """\
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.apps = false
features.plugins = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "MOCK_MODEL_KEY"
request_max_retries = 0
stream_max_retries = 0
"""


@pytest.fixture
def model():
    with MockModel() as server:
        yield server


@pytest.fixture
def offline_clients(model, monkeypatch):
    """Both programs come on PATH together, so both are aimed at the mock together."""
    for program in ("node", PROGRAMS / "claude", PROGRAMS / "codex"):
        require(program)
    # Codex wants its home outside the temporary folder, or it does not set up its helpers.
    with tempfile.TemporaryDirectory(
        prefix=".home-", dir=PROGRAMS.parent, ignore_cleanup_errors=True
    ) as codex_home:
        Path(codex_home, "config.toml").write_text(CODEX_CONFIG.format(url=model.url))
        variables = {
            "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
            "ANTHROPIC_API_KEY": "dummy-key",
            "ANTHROPIC_BASE_URL": model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "DISABLE_AUTOUPDATER": "1",
            "CODEX_HOME": codex_home,
            "MOCK_MODEL_KEY": "dummy-key",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield


@pytest.fixture
def claude(offline_clients, monkeypatch):
    """As a subscriber: with an API key, Claude Code takes a usage limit for a plain 429."""
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy-token")
    return "claude"


@pytest.fixture
def codex(offline_clients):
    return "codex"


@pytest.fixture(params=["claude", "codex"])
def client(request):
    return request.getfixturevalue(request.param)
