import pytest

from selfmend.intervention.library import techniques
from selfmend.refinement import interventions


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    monkeypatch.setenv("SELFMEND_SEED", "0")


@pytest.fixture
def only(monkeypatch):
    """Leaves just these techniques, given by name or as objects."""

    def keep(*wanted):
        kept = [techniques()[one] if isinstance(one, str) else one for one in wanted]
        monkeypatch.setattr(interventions, "techniques", lambda: {one.name: one for one in kept})

    return keep
