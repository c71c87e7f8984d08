"""Every test runs with no credentials, an empty home and no route to a live service."""

import gc
import ipaddress
import os
import shutil
import signal
import socket
import sys
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = [
    "tests.support.tuning",
    "tests.support.projects",
    "tests.support.clients",
    "tests.support.ledgers",
    "tests.support.sandboxes",
]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, which our child processes would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

# With Python's default of 700, a seventh of the tests' time goes to looking for garbage.
gc.set_threshold(50_000)

REAL_HOME = Path.home()
# An allow-list, because no list of secrets' names is ever complete.
KEPT_VARIABLES = {"CI", "LANG", "LC_ALL", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR"}
KEPT_PREFIXES = ("PYTEST_", "HF_HUB_D", "HF_HUB_ETAG")
CODING_CLIENTS = {"claude", "codex"}
TOOL_HOMES = {
    "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(REAL_HOME / ".rustup")),
    "HF_HUB_CACHE": os.environ.get("HF_HUB_CACHE", str(REAL_HOME / ".cache/huggingface/hub")),
    "SELFMEND_CACHE": os.environ.get("SELFMEND_CACHE", str(REAL_HOME / ".cache/selfmend")),
}


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def path_without_coding_clients(tmp_path_factory):
    """PATH, with each folder that holds a coding client replaced by links to its other files."""
    folders = []
    for folder in map(Path, [Path(sys.executable).parent, *os.get_exec_path()]):
        if any(shutil.which(client, path=folder) for client in CODING_CLIENTS):
            programs, folder = folder.iterdir(), tmp_path_factory.mktemp("bin")
            for program in programs:
                if program.name not in CODING_CLIENTS:
                    (folder / program.name).symlink_to(program)
        folders.append(str(folder))
    return os.pathsep.join(dict.fromkeys(folders))


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path_factory, path_without_coding_clients):
    for name in list(os.environ):
        if name not in KEPT_VARIABLES and not name.startswith(KEPT_PREFIXES):
            monkeypatch.delenv(name)
    for name, folder in TOOL_HOMES.items():
        monkeypatch.setenv(name, folder)
    # The plugins of this environment would make a scratch project's pytest nine times as slow.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PATH", path_without_coding_clients)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("SELFMEND_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(autouse=True)
def folders_for_scripted_agents(isolated_environment, request, monkeypatch, tmp_path_factory):
    """They are confined, but keep logs among the tests' files, and some play the project's user."""
    folders = [tmp_path_factory.getbasetemp()]
    if "tmp_path" in request.fixturenames:
        project = request.getfixturevalue("tmp_path") / "project"
        folders += [project, project / ".git"]
    monkeypatch.setenv("SELFMEND_AGENT_STATE", os.pathsep.join(map(str, folders)))


@pytest.fixture(autouse=True)
def loopback_only(request, monkeypatch):
    if request.node.get_closest_marker("model"):
        return
    connect = socket.socket.connect

    def guarded(self, address):
        if isinstance(address, tuple) and not is_loopback(address[0]):
            raise AssertionError(f"A test tried to reach {address[0]}")
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", guarded)


def is_loopback(host):
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
