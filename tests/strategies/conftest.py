import pytest

from selfmend.code.paths import is_test
from selfmend.strategies.choice import strategy_for
from selfmend.strategies.strategy import Brief
from tests.support.briefs import CAPABLE
from tests.support.files import write_files


@pytest.fixture
def prompt_for(tmp_path):
    def run(files, verdict=None, traits=CAPABLE, task="", check="pytest -q", **more):
        folder = write_files(tmp_path, files)
        return strategy_for(traits).prompt(
            Brief(task, check, verdict, folder, protected=is_test, **more)
        )

    return run
