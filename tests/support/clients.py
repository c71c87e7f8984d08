"""The real Claude Code, Codex and OpenCode, aimed at a scripted model on loopback.

    def test_repair(client, model):    # once for each client; `claude` or `codex` for one
        model.script(Fail(429), Edit("app.py", "x = 1\\n"), Say("Fixed."))
        ...                            # use the agent spec `client`, here or in a child process

The steps are in `client_steps`. A test module gets the fixtures with
`pytest_plugins = ["tests.support.clients"]`.
"""

import json
import os
import tempfile
from pathlib import Path

import pytest

from selfmend.backends.specs import open_backend
from selfmend.core.backend import Request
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
OPENCODE_DOWNLOADS = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")


def opencode_config(url):
    return {
        "model": "anthropic/claude-sonnet-4-6",
        "enabled_providers": ["anthropic"],
        "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}},
        "share": "disabled",
        "agent": {"title": {"disable": True}},
    }


@pytest.fixture
def model():
    with MockModel() as server:
        yield server


@pytest.fixture
def offline_clients(model, monkeypatch, tmp_path_factory):
    """The programs come on PATH together, so all are aimed at the mock together."""
    for program in ("node", PROGRAMS / "claude", PROGRAMS / "codex", PROGRAMS / "opencode"):
        require(program)
    # Codex wants its home outside the temporary folder, or it does not set up its helpers.
    with tempfile.TemporaryDirectory(
        prefix=".home-", dir=PROGRAMS.parent, ignore_cleanup_errors=True
    ) as codex_home:
        Path(codex_home, "config.toml").write_text(CODEX_CONFIG.format(url=model.url))
        variables = {
            "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
            "HTTPS_PROXY": model.url,
            "NO_PROXY": "127.0.0.1,localhost",
            "ANTHROPIC_API_KEY": "dummy-key",
            "ANTHROPIC_BASE_URL": model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "DISABLE_AUTOUPDATER": "1",
            "CODEX_HOME": codex_home,
            "TMPDIR": str(tmp_path_factory.mktemp("tmp")),  # This checkout may be in the usual one.
            "MOCK_MODEL_KEY": "dummy-key",
            "OPENCODE_CONFIG_CONTENT": json.dumps(opencode_config(model.url)),
            **{f"OPENCODE_DISABLE_{feature}": "1" for feature in OPENCODE_DOWNLOADS},
            "npm_config_offline": "true",  # OpenCode installs its plugin library when it starts.
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("SELFMEND_AGENT_STATE", raising=False)  # Confine them as for a user.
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


@pytest.fixture
def opencode(offline_clients):
    return "opencode"


@pytest.fixture(params=["claude", "codex"])
def client(request):
    return request.getfixturevalue(request.param)


class Asker:
    """Sends requests about one folder, and keeps the progress that they report."""

    def __init__(self, folder):
        self.folder = folder
        self.progress = []

    async def __call__(self, spec, prompt="Fix it.", **fields):
        request = Request(prompt, **{"folder": self.folder, **fields})
        return await open_backend(spec).ask(request, self.progress.append)

    def heard(self, kind):
        return [event.usage or event.text for event in self.progress if event.kind == kind]


@pytest.fixture
def ask(tmp_path):
    (folder := tmp_path / "my café").mkdir()
    return Asker(folder)
