import pytest

from selfmend.workspace.project import Project
from selfmend.workspace.sandbox import Isolation, Sandbox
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
    return Sandbox.choose(Isolation("require"))


@pytest.fixture
def unconfined():
    """What `auto` gives on a machine without bubblewrap."""
    return Sandbox(Isolation("auto"))


@pytest.fixture(params=["bubblewrap", "unconfined"])
def sandbox(request):
    return request.getfixturevalue(request.param)
