import pytest

from tests.support.files import write_files
from tests.support.repositories import commit_all
from tests.verify.shop import FILES


@pytest.fixture
def shop(tmp_path):
    """A repository whose tests pass, and miss a bug."""
    return commit_all(write_files(tmp_path / "shop", FILES))
