"""The examples in the docs run, as do those of each release, and what the docs name exists."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from selfmend.cli.app import app
from selfmend.core.settings import Settings

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *MANUAL]
RELEASED = sorted((ROOT / "tests/compatibility/released").glob("*/*.md"))
"""The code blocks of each release's docs."""
VERBS = typer.main.get_command(app).commands


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def title(page):
    return f"{page.parent.name}/{page.name}" if page in RELEASED else page.name


PROGRAMS = {"\n".join(blocks(page, "python")): title(page) for page in [*RELEASED, *PAGES]}
"""Keyed by source, so an example that has not changed since a release runs once."""


@pytest.mark.parametrize("program", [one for one in PROGRAMS if one], ids=PROGRAMS.get)
def test_a_pages_python_runs_from_top_to_bottom(program, tmp_path):
    (tmp_path / "example.py").write_text(program)

    ran = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True)

    assert ran.returncode == 0, ran.stderr.decode()


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_every_code_block_is_closed(page):
    """An open one would swallow the rest of its page, and its example would never run."""
    assert len(re.findall(r"^```", page.read_text(), re.MULTILINE)) % 2 == 0


@pytest.mark.parametrize("page", [*PAGES, *RELEASED], ids=title)
def test_commands_use_real_verbs_and_flags(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        unquoted = re.sub(r"\"[^\"]*\"|'[^']*'|#.*", "", line)
        if command := re.match(r"selfmend ([\w-]+)([^|]*)", unquoted):
            options = VERBS[command[1]].params
            flags = {flag for option in options for flag in (*option.opts, *option.secondary_opts)}
            assert set(re.findall(r"--[\w-]+", command[2])) <= flags, line


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
        target = page.parent / path if path else page

        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_every_page_is_in_the_readme_and_every_setting_is_documented():
    readme, settings = PAGES[0].read_text(), (ROOT / "docs/settings.md").read_text()

    assert [page.name for page in MANUAL if f"docs/{page.name}" not in readme] == []
    assert [name for name in Settings.model_fields if f"`{name}`" not in settings] == []


@pytest.mark.parametrize("page", ["docs/architecture.md", "CONTRIBUTING.md"])
def test_the_source_files_that_guide_a_contributor_exist(page):
    paths = re.findall(r"`(\w+/[\w/]+\.py)`", (ROOT / page).read_text())
    places = (ROOT, ROOT / "src/selfmend")

    assert paths
    assert [path for path in paths if not any((place / path).exists() for place in places)] == []
