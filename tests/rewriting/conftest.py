import sys

import pytest

from selfmend.core.errors import SelfmendError
from selfmend.rewriting import loading
from selfmend.rewriting.validating import survey
from selfmend.rewriting.validating.validator import RefusalError, Validator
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
        files = {validator.sources.folder / name: text for name, text in texts.items()}
        try:
            return await survey.take(await loading.load(files), validator.log, validator.inputs)
        except SelfmendError as error:
            raise RefusalError(str(error)) from None

    monkeypatch.setattr(Validator, "_render", render)
    return real_site
