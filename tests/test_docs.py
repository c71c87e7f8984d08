"""The documentation's examples run, and what it names exists."""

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
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *MANUAL]
VERBS = typer.main.get_command(app).commands


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_a_pages_python_runs_from_top_to_bottom(page, tmp_path):
    (tmp_path / "example.py").write_text("\n".join(blocks(page, "python")))

    ran = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True)

    assert ran.returncode == 0, ran.stderr.decode()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_use_real_verbs_and_flags(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        unquoted = re.sub(r"\"[^\"]*\"|'[^']*'|#.*", "", line)
        if command := re.match(r"selfmend ([\w-]+)(.*)", unquoted):
            options = VERBS[command[1]].params
            flags = {flag for option in options for flag in (*option.opts, *option.secondary_opts)}
            assert set(re.findall(r"--[\w-]+", command[2])) <= flags, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_page_is_in_the_readme_and_every_setting_is_documented():
    readme, settings = PAGES[0].read_text(), (ROOT / "docs/settings.md").read_text()

    assert [page.name for page in MANUAL if f"docs/{page.name}" not in readme] == []
    assert [name for name in Settings.model_fields if f"`{name}`" not in settings] == []
