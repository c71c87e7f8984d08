import pytest

from selfmend.api.home import open_home
from tests.support.plans import Player


@pytest.fixture
def player(project):
    with open_home(project) as home:
        yield Player(home)
