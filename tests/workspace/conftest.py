import pytest

from selfmend.workspace.project import Project


@pytest.fixture
def root(tmp_path):
    (tmp_path / "my project").mkdir()
    return tmp_path / "my project"


@pytest.fixture
def project(root, tmp_path):
    # As on macOS, the state's path has a space in it.
    return Project(root, tmp_path / "Application Support")
