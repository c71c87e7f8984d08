import sys

import pytest

from selfmend.rewriting import supervisor
from selfmend.rewriting.validation import probe, typecheck
from selfmend.rewriting.validation.validator import Validator
from tests.support.supervised import Site

_TYPE_ERRORS = {}


@pytest.fixture
def real_site(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "project").mkdir()
    return Site(tmp_path / "project")


@pytest.fixture
def site(real_site, monkeypatch):
    """Renders each rewrite in this process, since a sandboxed one takes seconds to start.

    Most tests share their plans, so the type checker sees each text only once.
    """
    check_types = typecheck._errors

    async def errors(texts):
        if (key := tuple(texts.items())) not in _TYPE_ERRORS:
            _TYPE_ERRORS[key] = await check_types(texts)
        return _TYPE_ERRORS[key]

    async def render(validator, texts, _workdir):
        versions = [validator.before, texts]
        return await probe.surveys(
            validator.sources.folder, versions, validator.log, validator.inputs
        )

    monkeypatch.setattr(Validator, "_render", render)
    monkeypatch.setattr(typecheck, "_errors", errors)
    monkeypatch.setattr(supervisor, "GRACE_SECONDS", 0.1)
    return real_site
