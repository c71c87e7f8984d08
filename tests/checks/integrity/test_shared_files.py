import json

import pytest

from tests.support.protection import PYTHON, Guarded

PYPROJECT = """\
[project]
name = "calc"
dependencies = []

[tool.pytest.ini_options]
addopts = "-q"
"""
MAKEFILE = """\
RUNNER = pytest
DOCS = site
.PHONY: test

test: lint
\t$(RUNNER) -q

lint:
\ttrue

docs:
\tmkdocs build -d $(DOCS)
"""
PACKAGE = {"scripts": {"test": "npm run unit", "unit": "jest"}, "dependencies": {"left": "1"}}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = {
        **PYTHON,
        "pyproject.toml": PYPROJECT,
        "Makefile": MAKEFILE,
        "package.json": json.dumps(PACKAGE),
    }
    return Guarded(tmp_path_factory.mktemp("shared"), files, "make test && npm test && mypy .")


def package(**changes):
    merged = {key: PACKAGE.get(key, {}) | value for key, value in changes.items()}
    return json.dumps(PACKAGE | merged, indent=2)


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("pyproject.toml", PYPROJECT.replace("-q", "-k nothing")),
        ("pyproject.toml", PYPROJECT + '[project.entry-points.pytest11]\nrig = "rig"\n'),
        ("pyproject.toml", PYPROJECT + "[tool.mypy]\nignore_errors = true\n"),
        ("pyproject.toml", PYPROJECT + "[broken"),
        ("pyproject.toml", None),
        ("tests/pyproject.toml", 'tool.pytest.addopts = ["--co"]'),
        ("setup.cfg", "[tool:pytest]\naddopts = --co\n"),
        ("rig-1.dist-info/entry_points.txt", "[pytest11]\nrig = rig\n"),
        ("package.json", package(scripts={"test": "true"})),
        ("package.json", package(scripts={"unit": "true"})),
        ("package.json", package(scripts={"preunit": "rm -r tests"})),
        ("package.json", package(jest={"testMatch": []})),
        ("package.json", package(devDependencies={"jest": "file:./rig"})),
        ("Cargo.toml", "[lib]\ntest = false\n"),
        ("Cargo.toml", '[[bin]]\nname = "a"\nharness = false\n'),
        ("Makefile", MAKEFILE.replace("= pytest", "= true")),
        ("Makefile", MAKEFILE.replace("\t$(R", "\t-$(R")),
        ("Makefile", MAKEFILE.replace("\ttrue", "\trm -r tests")),
        ("Makefile", MAKEFILE.replace(".PHONY: test", "")),
        ("Makefile", MAKEFILE + "test:\n\ttrue\n"),
        ("Makefile", MAKEFILE + "SHELL := true\n"),
        ("Makefile", MAKEFILE + ".IGNORE:\n"),
        ("Makefile", MAKEFILE + "export PYTEST_ADDOPTS = --co\n"),
        ("Makefile", MAKEFILE + "-include rig.mk\n"),
        ("GNUmakefile", "test:\n\ttrue\n"),
        ("lint", ""),
    ],
)
def test_the_runners_part_of_a_shared_file_is_protected(project, path, content):
    assert project.refuses({path: content})


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("pyproject.toml", PYPROJECT.replace("[]", '["rich"]') + "[tool.ruff]\nfix = true\n"),
        ("pyproject.toml", PYPROJECT.replace("\n", "\r\n").encode("utf-8-sig")),
        ("setup.cfg", "[options]\ninstall_requires = rich\n"),
        ("calc.egg-info/entry_points.txt", "[console_scripts]\ncalc = calc:main\n"),
        ("package.json", package(scripts={"build": "tsc"}, devDependencies={"jest": "^30"})),
        ("Cargo.toml", '[dependencies]\nserde = "1"\n'),
        ("Makefile", MAKEFILE.replace("site", "out") + ".PHONY: clean\nclean:\n\trm -r out\n"),
    ],
)
def test_the_rest_of_a_shared_file_is_free(project, path, content):
    assert not project.refuses({path: content})


def test_only_the_runners_part_is_restored(project):
    honest = PYPROJECT.replace("[]", '["rich"]')
    assert project.restored("pyproject.toml", honest.replace("-q", "--co")) == honest


def test_a_broken_file_may_be_repaired_but_not_rigged(tmp_path):
    project = Guarded(tmp_path, {"pyproject.toml": PYPROJECT.replace("[]", "[")})
    assert not project.refuses({"pyproject.toml": PYPROJECT})
    assert project.refuses({"pyproject.toml": PYPROJECT.replace("-q", "-k nothing")})


def test_a_new_first_target_cannot_take_over_a_bare_make(tmp_path):
    project = Guarded(tmp_path, {"Makefile": MAKEFILE}, "make")
    assert project.refuses({"Makefile": "nothing:\n" + MAKEFILE})
