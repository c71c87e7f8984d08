from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.compatibility import kept


@dataclass
class Earlier:
    """The current folder, as an earlier version left it."""

    project: Path
    at: float
    runs: dict
    answers: dict

    def read(self, name):
        return (self.project / name).read_text()


@pytest.fixture(params=sorted(kept.FORMATS.iterdir()), ids=lambda folder: f"format {folder.name}")
def earlier(request, tmp_path, monkeypatch):
    project = tmp_path.resolve() / "shop"
    made = kept.unpack(request.param, project)
    monkeypatch.delenv("SELFMEND_DB", raising=False)
    monkeypatch.chdir(project)
    return Earlier(project, **made)
