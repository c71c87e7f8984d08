import pytest

from selfmend import Analyzer, Config, Observer


@pytest.fixture
def observer(tmp_path):
    return Observer(Config(tmp_path / "data"))


@pytest.fixture
def analyzer(observer):
    return Analyzer(observer=observer)
