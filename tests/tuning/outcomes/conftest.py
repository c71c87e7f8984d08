import pytest

from selfmend import Analyzer, Config, Observer
from tests.support.verbs import InProcess


@pytest.fixture
def observer(tmp_path):
    return Observer(Config(tmp_path / "data"))


@pytest.fixture
def analyzer(observer):
    return Analyzer(observer=observer)


@pytest.fixture
def selfmend(project):
    return InProcess(project)
