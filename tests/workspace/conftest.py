from pathlib import Path

import pytest

from selfmend.workspace import carried, surroundings
from selfmend.workspace.overlay import can_overlay
from selfmend.workspace.project import Project
from selfmend.workspace.sandbox import Isolation, Restricted, Unconfined, choose_sandbox
from tests.support.sandboxes import require_landlock
from tests.support.tools import require


@pytest.fixture
def root(tmp_path):
    (tmp_path / "my project").mkdir()
    return tmp_path / "my project"


@pytest.fixture
def project(root, tmp_path):
    # As on macOS, the state's path has a space in it.
    return Project(root, tmp_path / "Application Support")


@pytest.fixture
def bubblewrap():
    require("bwrap")
    return choose_sandbox(Isolation("require"))


@pytest.fixture
def landlock():
    """What `auto` gives on a machine without bubblewrap."""
    require_landlock()
    return Restricted(Isolation(), "Landlock")


@pytest.fixture
def unconfined():
    """For tests of the copy alone. Unlike `off`, it allows overlays."""
    return Unconfined(Isolation("auto"))


@pytest.fixture(params=["overlays", "no overlays"])
def overlays(request, monkeypatch, tmp_path):
    """Whether there are any. If so, every ignored item counts as large enough to be mounted."""
    if request.param == "no overlays":
        monkeypatch.setattr(surroundings, "can_overlay", lambda *_: False)
        return False
    (tmp_path / "lower").mkdir()
    if not can_overlay((tmp_path / "lower",), tmp_path):
        require(Path("an overlay file system"))
    (tmp_path / "lower").rmdir()
    monkeypatch.setattr(carried, "SMALL", carried.Size(0, 0))
    return True


@pytest.fixture(params=["bubblewrap", "landlock"])
def sandbox(request):
    return request.getfixturevalue(request.param)
