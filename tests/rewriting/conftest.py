import sys

import pytest

from selfmend.rewriting.validating import probe
from selfmend.rewriting.validating.validator import Validator
from tests.support.supervised import Site


@pytest.fixture
def real_site(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "project").mkdir()
    return Site(tmp_path / "project")


@pytest.fixture
def site(real_site, monkeypatch):
    """Renders each rewrite in this process, since a sandboxed one takes seconds to start."""

    async def render(validator, texts, _workdir):
        versions = [validator.before, texts]
        return await probe.surveys(
            validator.sources.folder, versions, validator.log, validator.inputs
        )

    monkeypatch.setattr(Validator, "_render", render)
    return real_site
