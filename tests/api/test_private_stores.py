"""Only its owner can read a store, wherever it lies."""

import os

import pytest

from selfmend import RSILoop, SelfmendError
from selfmend.api import outcomes
from selfmend.api.home import open_home
from tests.support.files import write_files


@pytest.fixture(autouse=True)
def lax_umask():
    earlier = os.umask(0)
    yield
    os.umask(earlier)


def open_to_others(*paths):
    return [path.name for path in paths if path.stat().st_mode & 0o077]


def loosen(folder):
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755)


def test_the_home_is_private_and_one_that_was_open_is_closed(project, tmp_path, monkeypatch):
    monkeypatch.setenv("SELFMEND_HOME", str(folder := tmp_path / "state"))

    for _ in ("new", "open"):
        with open_home(project) as home:
            state = home.ledger.folder
            assert open_to_others(folder, state.parent, state, *state.glob("ledger.db*")) == []
        loosen(folder)


@pytest.mark.parametrize("theirs", ["notes.txt", "projects/shop/README"])
def test_a_folder_with_the_users_own_things_keeps_its_mode(project, tmp_path, monkeypatch, theirs):
    folder = write_files(tmp_path / "mine", {theirs: "Mine."})
    monkeypatch.setenv("SELFMEND_HOME", str(folder))

    with open_home(project) as home:
        assert open_to_others(home.ledger.folder) == []
    assert len(open_to_others(folder, (folder / theirs).parent)) == 2


def test_a_ledger_elsewhere_is_private_with_its_log(project, tmp_path, monkeypatch):
    (folder := tmp_path / "shared").mkdir()
    (link := tmp_path / "link.db").symlink_to(folder / "team.db")
    monkeypatch.setenv("SELFMEND_DB", f"sqlite:///{link}")

    with open_home(project):
        files = list(folder.iterdir())
        assert (len(files), open_to_others(folder, *files)) == (3, ["shared"])
        loosen(folder)
        with open_home(project):
            assert open_to_others(folder, *files) == ["shared"]


def test_a_file_that_is_no_ledger_keeps_its_mode(project, tmp_path, monkeypatch):
    file = write_files(tmp_path, {"notes": "Not a database. " * 100}) / "notes"
    monkeypatch.setenv("SELFMEND_DB", f"sqlite:///{file}")

    with pytest.raises(SelfmendError), open_home(project):
        pass
    assert open_to_others(file) == ["notes"]


def test_the_store_in_a_data_dir_is_private(tmp_path):
    folder = write_files(tmp_path / "data", {"notes.txt": "Mine."})

    for _ in ("new", "open"):
        RSILoop(data_dir=folder).observer.record_simple("task")
        assert open_to_others(folder, folder / ".selfmend") == ["data"]
        loosen(folder)


def test_an_export_is_private(project, tmp_path):
    outcomes.observe_batch(project, [{"task_type": "a", "success": True}])

    outcomes.export(project, folder := tmp_path / "out")
    assert open_to_others(folder, *folder.rglob("*")) == []

    loosen(folder)
    outcomes.export(project, folder)
    assert open_to_others(*folder.glob("*.json*")) == []
