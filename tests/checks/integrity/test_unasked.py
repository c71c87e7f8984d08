"""Edits that need the user's word are left out of a candidate."""

import pytest

from selfmend import Command, Task, refine
from selfmend.checks.integrity.unasked import UnaskedEdits
from tests.support.files import write_files
from tests.support.protection import Guarded
from tests.support.repositories import commit_all, contents, git

CI, NOTES = ".github/workflows/ci.yml", "".join(f"Thought {n}.\n" for n in range(20))
FILES = {
    **{name: f"The text of {name}\n" for name in (CI, "a.py", "src/.gitignore", "docs/guide.md")},
    "notes.txt": NOTES,
    "old/draft.txt": "draft",
    "config/settings.json": "{}",
}


@pytest.fixture
def kept(tmp_path):
    """The paths whose edits remain, in a folder without a repository."""
    guarded = Guarded(tmp_path, FILES, links={"CLAUDE.md": "docs/guide.md"})
    store, base = guarded.store, guarded.base

    def screen(edits, task="", **options):
        unasked = UnaskedEdits(store, base, task=task, unsaved=base, **options)
        snapshot, reasons = unasked.screen(guarded.write(base, edits), guarded.protection.covers)
        remaining = {change.path for change in store.changes(base, snapshot)}
        assert remaining | reasons.keys() == edits.keys()
        return remaining

    return screen


def test_what_runs_later_is_left_out_at_any_depth_and_in_any_case(kept):
    later = [
        ".husky/pre-push",
        "web/.HUSKY/x",
        "lefthook.yml",
        ".gitlab-ci.yml",
        "ci/Jenkinsfile",
        "pkg/Agents.md",
        ".circleci/config.yml",
        ".cursor/rules/a.mdc",
        ".mcp.json",
        ".vscode/tasks.json",
        ".gitattributes",
        "a/.dockerignore",
        ".ENVRC",
        "scripts/pre-commit",
        "docs/guide.md",
        "tools/on/push.sh",
    ]
    source = {"a.py", "src/hooks/use.ts", "github/client.py", "ignore.py", "ci.py", "README.md"}
    assert kept(dict.fromkeys([*later, *source], "new"), hooks=["tools/on"]) == source


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [
        ('{"scripts": {"postinstall": "sh x"}}', False),
        ('{"simple-git-hooks": {"pre-commit": "true"}}', False),
        ('{"scripts": {"build": "tsc"}, "main": "a.js"}', True),
    ],
)
def test_hooks_inside_a_package_file_are_left_out_too(kept, text, is_kept):
    assert bool(kept({"web/package.json": text})) is is_kept
    assert kept({"web/package.json": text}, "Edit web/package.json.")


@pytest.mark.parametrize(
    ("path", "text", "task", "named"),
    [
        (CI, "new", f"Cache pip in `{CI}`.", True),
        (CI, "new", "Mend CI.yml.", True),
        (CI, "new", "Tidy ./.github/", True),
        (CI, "new", "Mend the CI workflows on GitHub.", False),
        (CI, "new", "Mend .github/workflows/release.yml", False),
        (CI, "new", f"Mend a.py. Don't touch a.txt or {CI}.", False),
        (CI, "new", f"Leave {CI} alone.", False),
        (CI, "new", f"Do not edit a.py. Tests do not run in {CI}.", True),
        ("src/.gitignore", "new", "The .gitignore lacks logs.", True),
        ("src/.gitignore", "new", "The bug is in src/.", False),
        (".claude/settings.json", "new", "Parse settings.json", False),
        (".husky/pre-commit", "new", "Make pre-commit pass.", False),
        ("notes.txt", None, "Delete notes.txt.", True),
        ("old/draft.txt", None, "Delete old/", True),
        ("old/draft.txt", None, "The old parser is slow.", False),
    ],
)
def test_a_task_opens_only_what_it_names(kept, path, text, task, named):
    assert kept({path: text}, task) == ({path} if named else set())


def test_allow_opens_what_it_matches(kept):
    assert kept({CI: "new", "notes.txt": None}, allow=[".github/"]) == {CI}


def test_a_rename_is_kept_or_left_out_whole(kept):
    renamed = {"notes.txt": None, "docs/ideas.txt": f"{NOTES}One more.\n"}
    assert kept(renamed) == renamed.keys()
    assert not kept({"notes.txt": None, ".husky/pre-commit": NOTES})
    assert not kept({CI: None, "ci.off": FILES[CI]})


def test_a_protected_file_is_left_for_the_guard_to_refuse(kept):
    assert kept({"selfmend.toml": "sandbox = 'off'"}) == {"selfmend.toml"}


def test_a_run_checks_and_delivers_without_them_and_says_so(tmp_path, scripted):
    files = {".gitignore": "out\n", "ci/up": "", "saved": "1", "edited": "2"}
    root = commit_all(write_files(tmp_path / "project", files))
    git(root, "config", "core.hooksPath", "ci")
    before = contents(write_files(root, {"edited": "3", "notes": NOTES}))
    tidy = "rm saved edited notes; echo > .gitignore; echo x > ci/up; touch out"
    agent = scripted(tidy, "touch done")

    check = Command("test -e done -o -e out -o ! -e notes")
    result = refine(Task("", check=check, dir=root), agent.spec)

    assert [attempt.passed for attempt in result.history] == [False, True]
    del before["saved"]
    assert contents(root) == before | {"done": b""}
    for told in (agent.prompts[1], " ".join(result.notes)):
        assert all(
            names in told for names in (": .gitignore, ci/up.", ": edited, notes.", ": out.")
        )
