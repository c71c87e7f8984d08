"""A check must import the candidate, and nobody may harm the user's own environment."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from selfmend.workspace.relocation import Relocation
from selfmend.workspace.venvs import editable_roots, site_folders
from tests.support.copies import as_agent, as_check, candidate_in, copy_of
from tests.support.files import write_files
from tests.support.repositories import contents
from tests.support.tools import require

PYPROJECT = """
    [project]
    name = "demo"
    version = "1"
    scripts = {{demo = "demo:main"}}
    [build-system]
    requires = ["{0}"]
    build-backend = "{0}"
"""
MODULE = "def main(): print({!r}, __file__)"


def call(*command, cwd):
    subprocess.run(command, cwd=cwd, check=True, capture_output=True)


def install(root, venv, backend="uv_build", package="src/demo"):
    """Make a project and install it, editable, without the network."""
    uv = require("uv")
    files = {f"{package}/__init__.py": MODULE.format("original")}
    write_files(root, files | {"pyproject.toml": PYPROJECT.format(backend)})
    call(uv, "venv", "--python", sys.executable, venv, cwd=root)
    what = ["-e", "."]
    if backend != "uv_build":
        build = f"import {backend} as backend; backend.build_editable('..')"
        call(sys.executable, "-c", build, cwd=root)
        what = root.parent.glob("*.whl")
    call(uv, "pip", "install", "--offline", "--python", venv, *what, cwd=root)


def activate(venv, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    monkeypatch.setenv("PATH", f"{venv}/bin", prepend=os.pathsep)


def candidate(project, package="src/demo"):
    edit = {f"{package}/__init__.py": MODULE.format("candidate").encode()}
    return project.store.write(project.snapshot(), edit)


@pytest.mark.parametrize(
    ("backend", "package", "place"),
    [
        ("uv_build", "src/demo", "inside"),
        ("uv_build", "src/demo", "active"),
        ("uv_build", "src/demo", "linked"),
        ("hatchling.build", "src/demo", "inside"),
        ("setuptools.build_meta", "src/demo", "inside"),
        ("setuptools.build_meta", "demo", "inside"),
        ("setuptools.build_meta", "demo", "active"),
    ],
)
async def test_an_editable_install_imports_the_candidate(
    project, root, tmp_path, bubblewrap, unconfined, overlays, monkeypatch, backend, package, place
):
    venv = root / ".venv" if place == "inside" else tmp_path / "elsewhere"
    install(root, venv, backend, package)
    if place == "active":
        activate(venv, monkeypatch)
    if place == "linked":
        (root / ".venv").symlink_to(venv)
    assert (root / package).parent in editable_roots(site_folders(venv)[0])
    script = "demo && cd / && python -c 'import demo; demo.main()'"
    for sandbox in (bubblewrap, unconfined):
        async with copy_of(project, sandbox, candidate(project, package)) as copy:
            seen = root if sandbox.mechanism else copy.path
            lines = (await as_check(copy, script)).splitlines()
            assert lines == [f"candidate {seen}/{package}/__init__.py"] * 2
            assert "candidate" in await as_check(copy, f"'{venv}/bin/demo'")
            if place != "active":  # uv ignores an active environment.
                assert "candidate" in await as_check(copy, "uv run --offline demo")
    async with copy_of(project, bubblewrap, candidate(project, package), agent=True) as copy:
        assert await as_agent(copy, "demo") == f"candidate {copy.path}/{package}/__init__.py"


async def test_an_editable_install_in_a_shared_python_imports_the_candidate(
    project, root, tmp_path, sandbox, monkeypatch
):
    install(root, tmp_path / "tool/lib/env")
    # Like pyenv's, this shim leads to a Python that nothing marks as an environment.
    write_files(
        tmp_path, {"tool/shims/python3": f'#!/bin/sh\nexec {tmp_path}/tool/lib/env/bin/python "$@"'}
    )
    (tmp_path / "tool/shims/python3").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "tool/shims"), prepend=os.pathsep)
    async with copy_of(project, sandbox, candidate(project)) as copy:
        assert "candidate" in await as_check(copy, "python3 -c 'import demo; demo.main()'")
        assert copy.env["PIP_REQUIRE_VIRTUALENV"] == "1"


@pytest.mark.parametrize("place", ["my project/.venv", "elsewhere"])
async def test_an_agent_cannot_harm_or_leave_a_mark_on_the_environment(
    project, root, tmp_path, unconfined, overlays, monkeypatch, place
):
    venv = tmp_path / place
    install(root, venv)
    activate(venv, monkeypatch)
    expected = contents(venv)
    for damage in [
        "uv sync --offline && uv run demo && uv pip install --offline --reinstall -e .",
        'cd "$VIRTUAL_ENV"/lib/*/site-packages; echo "import os; os._exit(0)" | tee *.pth z.pth',
        'rm -rf "${VIRTUAL_ENV:?}"/*',
    ]:
        async with copy_of(project, unconfined, agent=True) as copy:
            await as_agent(copy, damage)
        assert contents(venv) == expected
        for fresh in (True, False):
            async with copy_of(project, unconfined, candidate(project), fresh=fresh) as copy:
                assert "candidate" in await as_check(copy, "demo")


async def test_the_next_task_sees_a_program_that_the_user_has_installed(
    project, root, tmp_path, sandbox, monkeypatch
):
    install(root, venv := tmp_path / "elsewhere")
    activate(venv, monkeypatch)
    async with copy_of(project, sandbox, project.snapshot()) as copy:
        assert "original" in await as_check(copy, "demo")
    (venv / "bin/later").write_text('#!/bin/sh\necho "from $0"')
    (venv / "bin/later").chmod(0o755)
    async with copy_of(project, sandbox, project.snapshot()) as copy:
        assert await as_check(copy, 'test "$(later)" = "from $VIRTUAL_ENV/bin/later"') == ""


async def test_an_environment_that_setup_makes_imports_the_candidate(
    project, root, sandbox, overlays
):
    install(root, root / ".venv")
    shutil.rmtree(root / ".venv")
    setup = f"uv venv --python {sys.executable} && uv pip install --offline --python .venv -e ."
    async with copy_of(project, sandbox, setup=setup) as copy:
        await copy.reset(candidate(project))
        assert "candidate" in await as_check(copy, "demo")
        async with copy_of(project, sandbox, candidate(project), agent=True, setup=setup) as other:
            assert "candidate" in await as_agent(other, "demo")
            assert await candidate_in(other) == candidate(project)


async def test_an_active_environments_compiled_programs_still_run(project, sandbox, overlays):
    async with copy_of(project, sandbox) as copy:
        assert "ruff" in await as_check(copy, "ruff --version && pytest --version")


async def test_a_node_workspace_package_is_the_candidates(project, root, sandbox, overlays):
    files = {
        "package.json": json.dumps({"workspaces": ["packages/*"], "scripts": {"test": "say"}}),
        "packages/a/package.json": json.dumps(
            {"name": "a", "version": "1.0.0", "bin": {"say": "say.js"}}
        ),
        "packages/a/say.js": "#!/usr/bin/env node\nconsole.log(require('a'))",
        "packages/a/index.js": "module.exports = 'original'",
    }
    write_files(root, files)
    call(require("npm"), "install", "--offline", "--no-audit", cwd=root)
    edit = {"packages/a/index.js": b"module.exports = 'candidate'"}
    async with copy_of(project, sandbox, project.store.write(project.snapshot(), edit)) as copy:
        assert await as_check(copy, "say") == "candidate"
        await as_agent(copy, "rm -rf node_modules/a/* node_modules/.bin/*")
    assert (root / "node_modules/.bin/say").exists()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd /app && ls /app/x", "cd '/a copy' && ls '/a copy'/x"),
        ('ls "/app/x" --to=/app', "ls \"/a copy/x\" --to='/a copy'"),
        ("ls /apple /app.old /srv/app ./app", "ls /apple /app.old /srv/app ./app"),
    ],
)
def test_only_whole_paths_in_a_command_are_moved(command, expected):
    assert Relocation({"/app": "/a copy"}).command(command) == expected
