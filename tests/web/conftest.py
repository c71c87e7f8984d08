import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from selfmend.api import listings, runs
from selfmend.api.launch import blocking
from selfmend.web.guard import ServerAccess
from selfmend.web.server import Server, create_app
from selfmend.web.site import ServedProject
from tests.support.dashboard import ORIGIN, RECORD_TOKEN, TOKEN, bearing


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The project, and the current folder. No run that a test started outlives it."""
    (project := tmp_path / "shop").mkdir()
    monkeypatch.chdir(project)
    yield project
    for run in listings.page(project, listings.Wanted(["running"]), 10).runs:
        blocking(runs.stop(project, run.run_id))


@pytest.fixture(scope="session")
def shared_app():
    """Its routes are slow to build, and hold no state."""
    return create_app(ServedProject(Path()), ServerAccess(TOKEN, RECORD_TOKEN))


@pytest.fixture
def app(shared_app, folder):
    shared_app.state.site = ServedProject(folder)
    return shared_app


@pytest.fixture
def stranger(app):
    return TestClient(app, base_url=ORIGIN)


@pytest.fixture
def client(app):
    return TestClient(app, base_url=ORIGIN, headers=bearing(TOKEN))


@pytest.fixture
def serving():
    @contextmanager
    def serve(directory):
        server = Server(directory, "127.0.0.1", 0)
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            yield server
        finally:
            server.stop()
            thread.join()

    return serve


@pytest.fixture
def server(serving, folder):
    with serving(folder) as server:
        yield server
