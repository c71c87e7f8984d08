"""Runs a test under each sandbox that Linux has."""

import os
from pathlib import Path

import pytest

from selfmend.workspace import mechanisms
from tests.support.files import write_files
from tests.support.tools import require

FORBIDDEN = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n"


def require_landlock():
    if mechanisms.obstacle("Landlock"):
        require(Path("a kernel with Landlock"))


@pytest.fixture
def without_bubblewrap(monkeypatch, tmp_path_factory):
    """As on Ubuntu 24.04, where it is installed and may not start."""
    require_landlock()
    folder = write_files(tmp_path_factory.mktemp("bin"), {"bwrap": FORBIDDEN})
    (folder / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


@pytest.fixture(params=["bubblewrap", "landlock"])
def mechanism(request, monkeypatch):
    """Its name. Agents get none of the folders that other tests give them."""
    if request.param == "landlock":
        request.getfixturevalue("without_bubblewrap")
    else:
        require("bwrap")
    monkeypatch.delenv("SELFMEND_AGENT_STATE")
    return request.param
