"""The test command that a project's manifests lead to."""

import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfmend.checks.discovery import proposed_checks
from tests.support.files import write_files

PYTHON = {"pyproject.toml": "[project]\n", "tests/test_a.py": "def test_a(): pass\n"}
CASES = "import unittest\nclass A(unittest.TestCase): pass\n"
VENV = {".venv/pyvenv.cfg": ""}


def package(**scripts):
    named = {name.replace("_", ":"): script for name, script in scripts.items()}
    return {"package.json": json.dumps({"scripts": named})}


def within(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def commands(folder):
    return [one.command for one in proposed_checks(folder)]


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: name in ("python", "uv", "poetry"))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (PYTHON, ["python -m pytest -q"]),
        (PYTHON | VENV, [".venv/bin/python -m pytest -q"]),
        (PYTHON | VENV | {"uv.lock": ""}, ["uv run python -m pytest -q"]),
        (PYTHON | {"poetry.lock": ""}, ["poetry run python -m pytest -q"]),
        (PYTHON | VENV | {"pdm.lock": ""}, [".venv/bin/python -m pytest -q"]),
        (PYTHON | {"tests/test_a.py": CASES}, ["python -m unittest discover -s tests"]),
        (PYTHON | {"tests/test_a.py": CASES, "tests/__init__.py": ""}, ["python -m unittest"]),
        (PYTHON | {"tests/test_a.py": CASES, "tox.ini": "[pytest]"}, ["python -m pytest -q"]),
        ({"test_a.py": CASES}, ["python -m unittest"]),
        ({"pyproject.toml": "", "Cargo.toml": "[package]"}, ["cargo test"]),
        ({"Cargo.toml": "[package]\n[workspace]\n"}, ["cargo test --workspace"]),
        ({"go.mod": "", "Makefile": "all test: x\n\tgo test\n"}, ["go test ./...", "make test"]),
        ({"Makefile": "test = 1\n.PHONY: test\ncheck:\n"}, ["make check"]),
        (package(test="jest"), ["npm test"]),
        (package(test="jest") | {"pnpm-lock.yaml": ""}, ["pnpm test"]),
        (package(test="vitest") | {"yarn.lock": ""}, ["yarn test --run"]),
        (package(test="jest") | {".yarnrc.yml": ""}, ["yarn test"]),
        (package(test="jest") | {"bun.lock": ""}, ["bun run test"]),
        (package() | {"bun.lockb": ""}, ["bun test"]),
        ({"package.json": '{"packageManager": "pnpm@9", "scripts": {"test": "x"}}'}, ["pnpm test"]),
        (package(test='echo "Error: no test specified" && exit 1'), []),
        (package(test="echo none; exit 0"), []),
        (package(test="vitest run --coverage"), ["npm test"]),
        (package(test="tsc && vitest"), ["npm test -- --run"]),
        (package(test="vitest", test_ci="vitest run"), ["npm run test:ci"]),
        (package(test="jest --watchAll"), ["npm test -- --watch=false --watchAll=false"]),
        (package(test="jest --no-watchman -w 2"), ["npm test"]),
        (package(test="CI= react-scripts test"), ["npm test -- --watchAll=false"]),
        (package(test="mocha -w"), ["npm test -- --no-watch"]),
        (package(test="nodemon --exec mocha"), []),
        (package(test="vitest && eslint ."), []),
        ({"package.json": '{"scripts": ["test"]'}, []),
        (
            within("api", PYTHON) | within("web app", package(test="jest")),
            ["cd api && python -m pytest -q", "cd 'web app' && npm test"],
        ),
        (within("node_modules/a", PYTHON | package(test="jest")), []),
    ],
)
def test_a_project_is_offered_its_own_test_command(tmp_path, files, expected):
    assert commands(write_files(tmp_path / "project", files)) == expected


def test_a_subfolder_uses_what_its_repository_has_above_it_and_nothing_beyond(tmp_path):
    files = {"pnpm-lock.yaml": "", "Makefile": "test:\n", "docs/a.md": "", **VENV}
    files |= within("packages/a", package(test="jest")) | within("api", PYTHON)
    top = write_files(tmp_path / "top", files)
    assert commands(top / "docs") == []

    subprocess.run(["git", "init", "-q", top], check=True)

    assert commands(top / "docs") == ["cd .. && make test"]
    assert commands(top / "packages/a") == ["pnpm test"]
    assert commands(top / "api/tests") == ["cd .. && ../.venv/bin/python -m pytest -q"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_is_read_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "package.json").write_text(package(test="jest")["package.json"], encoding)
    (tmp_path / "Makefile").write_text("test:\r\n\ttrue\r\n", encoding)

    assert commands(tmp_path) == ["npm test", "make test"]


def test_no_text_of_a_script_becomes_part_of_the_command(tmp_path):
    words = st.sampled_from(["jest", "vitest", "--watch", "&&", ";", " ", "\n", "$(evil)", "A=1"])

    @settings(max_examples=40, derandomize=True, deadline=None)
    @given(st.lists(words).map(" ".join) | st.none() | st.integers())
    def holds(script):
        write_files(tmp_path, package(test=script))
        for command in commands(tmp_path):
            assert command.startswith("npm test")
            assert all(word.startswith("--") for word in command.split()[2:])

    holds()
