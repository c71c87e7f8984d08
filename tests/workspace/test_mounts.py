"""What the user has built is there, costs no copy, and cannot be harmed."""

import os
import sys
from pathlib import Path

import pytest

from selfmend.workspace.project import Project
from selfmend.workspace.withheld import Hidden
from tests.support.copies import as_agent, as_check, candidate_in, copy_of
from tests.support.files import write_files
from tests.support.repositories import commit_all, contents, git

with_overlays = pytest.mark.parametrize("overlays", ["overlays"], indirect=True)
BUILT = [".tox/py/lib/x", ".nox/tests/x", "node_modules/m/x", "target/x", "web/dist/x"]


@with_overlays
@pytest.mark.parametrize("agent", [False, True])
async def test_built_folders_are_seen_and_can_be_deleted_but_are_not_copied(
    project, root, sandbox, overlays, agent
):
    files = {".gitignore": "dist", "web/a": "", "target/CACHEDIR.TAG": ""}
    expected = contents(write_files(root, files | dict.fromkeys(BUILT, "BUILT")))
    for _ in range(2):
        async with copy_of(project, sandbox, agent=agent) as copy:
            assert b"BUILT" not in contents(project.state).values()
            run = as_agent if agent else as_check
            assert await run(copy, f"cat {' '.join(BUILT)}") == "BUILT" * len(BUILT)
            await run(copy, "echo 2 >> node_modules/m/x; rm -r target web; mkdir web; touch web/a")
            assert await run(copy, "test ! -e target && cat node_modules/m/x") == "BUILT2"
            assert await candidate_in(copy) == project.snapshot()
    assert contents(root) == expected


async def test_thousands_of_ignored_files_among_tracked_ones_do_not_stop_a_check(
    project, root, bubblewrap, overlays
):
    commit_all(write_files(root, {".gitignore": "*.png", "images/README": ""}))
    write_files(root, {f"images/{number}.png": "." for number in range(3_100)})
    async with copy_of(project, bubblewrap) as copy:
        assert await as_check(copy, "find images -type f | wc -l") == "3101"


@with_overlays
async def test_a_mount_shows_no_file_that_the_snapshot_lacks(tmp_path, sandbox, overlays):
    files = {"a/gone": "", "a/kept": "", "a/node_modules/m": "", "b/hidden/test": "", "b/code": ""}
    project = Project(commit_all(write_files(tmp_path / "top", files)) / "a", tmp_path / "state")
    git(project.root, "rm", "-qr", "--cached", "node_modules")
    snapshot = project.store.write(project.snapshot(), {"gone": None})
    write_files(project.root, {"later": ""})
    hidden = Hidden(("../b/hidden",))
    async with copy_of(project, sandbox, snapshot, hidden=hidden) as copy:
        seen = await as_check(copy, "cd ..; find * -type f | sort")
    assert seen.split() == ["a/kept", "a/node_modules/m", "b/code"]


async def test_make_builds_again_just_what_it_would_at_home(project, root, sandbox, overlays):
    rules = "all: out/a out/b\nout/%: %\n\t@cp $< $@; echo made $@\n"
    write_files(root, {".gitignore": "out", "Makefile": rules, "a": "1", "b": "1"})
    write_files(root, {"out/a": "1", "out/b": "1"})
    (root / "a").chmod(0o600)
    base = project.snapshot()
    async with copy_of(project, sandbox, project.store.write(base, {"b": b"2"})) as copy:
        assert await as_check(copy, "make -s; ls -l a | cut -c1-10") == "made out/b\n-rw-------"
        await copy.reset(base)
        assert await as_check(copy, "make -s; cat out/b") == "1"


@with_overlays
@pytest.mark.parametrize(
    "cache",
    [".gradle/caches", ".m2/repository", ".cache/pypoetry/virtualenvs", ".local/share/hatch"],
)
async def test_a_tools_cache_in_the_home_can_be_used_and_not_changed(
    project, bubblewrap, overlays, cache
):
    secrets = dict.fromkeys([".gradle/gradle.properties", ".m2/settings.xml"], "SECRET")
    expected = contents(write_files(Path.home(), {f"{cache}/x": "1", **secrets}))
    async with copy_of(project, bubblewrap) as copy:
        assert await as_check(copy, f"cd; echo 2 >> {cache}/x; grep -rh . .") == "12"
    assert contents(Path.home()) == expected


async def test_a_cache_that_a_variable_names_can_be_written(project, bubblewrap, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", "/not/there")
    async with copy_of(project, bubblewrap) as copy:
        await as_check(copy, 'test $XDG_CACHE_HOME = /not/there && mkdir "$XDG_CACHE_HOME/tool"')


async def test_what_setup_builds_lasts_and_serves_other_copies(project, root, sandbox, overlays):
    write_files(root, {".gitignore": "deps", "deps/old": "", "deps/kept": ""})
    setup = "mkdir out; touch out/CACHEDIR.TAG deps/new; rm deps/old; echo $$ $(date +%N) > out/id"
    async with (
        copy_of(project, sandbox, setup=setup) as first,
        copy_of(project, sandbox, setup=setup) as second,
        copy_of(project, sandbox, setup=setup, fresh=True) as fresh,
    ):
        ids = [await as_check(copy, "cat out/id") for copy in (first, second, fresh)]
        assert ids[0] == ids[1] != ids[2]
        assert await as_check(second, "echo deps/*") == "deps/kept deps/new"


@with_overlays
async def test_what_setup_puts_in_a_tools_cache_lasts(project, bubblewrap, overlays):
    setup = "mkdir -p ~/.m2/repository && echo jar > ~/.m2/repository/x"
    async with copy_of(project, bubblewrap, setup=setup) as copy:
        assert await as_check(copy, "cat ~/.m2/repository/x") == "jar"
    assert not (Path.home() / ".m2").exists()


@pytest.mark.parametrize("linked", ["the project", "its parent"])
async def test_a_path_through_a_link_leads_to_the_copy(
    project, root, tmp_path, sandbox, overlays, monkeypatch, linked
):
    link = tmp_path.with_name(f"{tmp_path.name}-link")
    link.symlink_to(root if linked == "the project" else tmp_path)
    alias = link if linked == "the project" else link / root.name
    script = {".venv/pyvenv.cfg": "", ".venv/bin/mark": f"#!/bin/sh\ntouch '{alias}/.venv/marked'"}
    expected = contents(write_files(root, {"src/m.py": "print('original')", **script}))
    (root / ".venv/bin/mark").chmod(0o755)
    monkeypatch.setenv("PYTHONPATH", f"{alias}/src")
    candidate = project.store.write(project.snapshot(), {"src/m.py": b"print('candidate')"})
    imports = f"mark && test -e .venv/marked && {sys.executable} -c 'import m'"
    async with copy_of(project, sandbox, candidate) as copy:
        assert await as_check(copy, imports) == "candidate"
        assert "candidate" in await as_check(copy, f"cat '{alias}/src/m.py'")
    async with copy_of(project, sandbox, candidate, agent=True) as copy:
        assert await as_agent(copy, imports) == "candidate"
    assert contents(root) == expected


@with_overlays
async def test_a_command_under_an_overlay_inherits_nothing_from_the_launcher(
    project, root, unconfined, overlays, monkeypatch
):
    monkeypatch.delenv("LANG", raising=False)
    write_files(root, {"node_modules/m": ""})
    async with copy_of(project, unconfined, agent=True) as copy:
        assert copy.launcher
        script = "id -u; echo ${LC_CTYPE-unset}; (yes; echo $? >&2) | head -c 0"
        assert (await as_agent(copy, script)).split() == [str(os.geteuid()), "unset", "141"]
