"""Which of an agent's edits become the candidate, and what it is told of the others."""

from pathlib import Path

import pytest

from selfmend.workspace.project import Project
from tests.support.copies import as_agent, as_check, copy_of
from tests.support.files import write_files
from tests.support.repositories import commit_all, contents, git

KEY = "password: correct horse battery staple\n"


async def after(project, sandbox, deed):
    """The changed paths, the remarks and the candidate."""
    async with copy_of(project, sandbox, base := project.snapshot(), agent=True) as copy:
        await as_agent(copy, deed)
        captured = await copy.capture()
    paths = [change.path for change in project.store.changes(base, captured.snapshot)]
    return paths, " ".join(captured.remarks), captured.snapshot


async def test_a_new_file_that_git_ignores_is_named(project, root, unconfined):
    commit_all(write_files(root, {".gitignore": "lib/\n", "app/a.py": ""}))
    deed = "mkdir app/lib __pycache__; touch app/lib/b.py app/c.py __pycache__/a.pyc"
    paths, remarks, _ = await after(project, unconfined, deed)
    assert paths == ["app/c.py"]
    assert remarks.startswith("Left out of the change, since git ignores them")
    assert remarks.endswith(": app/lib.")
    paths, remarks, _ = await after(project, unconfined, f"{deed}; echo '!app/lib' >> .gitignore")
    assert (paths, remarks) == ([".gitignore", "app/c.py", "app/lib/b.py"], "")


async def test_a_linked_worktree_obeys_all_of_the_users_rules(root, tmp_path, unconfined):
    commit_all(write_files(root, {"a": ""}))
    write_files(root, {".git/info/exclude": "*.tmp"})
    write_files(Path.home(), {".config/git/ignore": "*.bak"})
    git(root, "worktree", "add", "-q", linked := tmp_path / "linked")
    project = Project(write_files(linked, {"own.tmp": "", "own.bak": ""}), tmp_path / "state")
    assert project.store.files(project.snapshot()) == ["a"]
    assert (await after(project, unconfined, "touch b b.tmp b.bak"))[0] == ["b"]


@pytest.mark.parametrize("rules", [".gitignore", "config/.gitignore"])
@pytest.mark.parametrize(
    "deed",
    [
        "mv config settings",
        "cp -r config settings && rm -r config",
        "mv config settings && echo more >> settings/secret.yml",
        "mv config settings && sed -i s/config/settings/ .gitignore",
    ],
)
async def test_an_ignored_file_stays_ignored_and_unseen_when_its_folder_is_renamed(
    project, root, unconfined, overlays, rules, deed
):
    rule = "/config/secret.yml\n" if rules == ".gitignore" else "secret.yml\n"
    commit_all(write_files(root, {".gitignore": "", "config/app.yml": "1", rules: rule}))
    write_files(root, {"config/secret.yml": KEY})
    base = project.snapshot()
    paths, _, candidate = await after(project, unconfined, deed)
    assert "settings/app.yml" in paths
    assert "password" not in project.store.diff(base, candidate)
    async with copy_of(project, unconfined, candidate) as copy:
        seen = await as_check(copy, "find . -name secret.yml")
    project.move(base, candidate)
    assert "secret.yml" not in git(root, "status", "--short", "--untracked-files=all")
    assert [f"./{name}" for name in contents(root) if name.endswith("secret.yml")] == [seen]


async def test_other_checkouts_and_empty_submodules_are_not_edited(project, root, unconfined):
    commit_all(write_files(root, {"a": "1"}))
    git(root, "worktree", "add", "-q", "trees/other")
    commit_all(write_files(root / "clone", {"a": "1"}))
    git(root, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},sub")
    (root / "sub").mkdir()
    deed = "test ! -e trees/other && for name in a clone/a clone/b sub/a; do echo 2 > $name; done"
    paths, remarks, _ = await after(project, unconfined, deed)
    assert paths == ["a"]
    assert "no part of the project: clone/a, clone/b." in remarks
    assert "not checked out: sub/a." in remarks


@pytest.mark.parametrize("tracked", [False, True])
async def test_only_checks_have_dotenv_files(project, root, sandbox, overlays, tracked):
    names = [".env", "api/.env.local", "deploy/prod.env"]
    write_files(root, {".env.example": "KEY=", "api/a": "", **dict.fromkeys(names, "KEY=SECRET")})
    commit_all(write_files(root, {".gitignore": "" if tracked else "\n".join(names)}))
    async with copy_of(project, sandbox) as copy:
        assert await as_check(copy, f"cat {' '.join(names)}") == "KEY=SECRET" * 3
    deed = "! grep -r SECRET . && ! git log -p | grep SECRET && cp .env.example .env"
    assert (await after(project, sandbox, deed))[0] == []


@pytest.fixture
def package(tmp_path):
    files = {".gitignore": "node_modules", "packages/a/a.js": "a", "packages/b/b.js": "b"}
    top = commit_all(write_files(tmp_path / "top", files | {"node_modules/m.js": "m", "lock": "l"}))
    return Project(top / "packages/a", tmp_path / "state")


async def test_a_subfolder_sees_its_repository_and_edits_only_itself(package, sandbox, overlays):
    expected = contents(package.root.parents[1])
    deed = "for name in a.js ../b/b.js ../b/new.js ../../lock; do printf 2 >> $name; done"
    paths, remarks, candidate = await after(package, sandbox, deed)
    assert paths == ["a.js"]
    assert remarks.endswith("no --allow names them: ../../lock, ../b/b.js, ../b/new.js.")
    async with copy_of(package, sandbox, candidate) as copy:
        assert await as_check(copy, "cat a.js ../b/* ../../lock ../../node_modules/*") == "a2blm"
    assert contents(package.root.parents[1]) == expected


async def test_allow_opens_a_sibling_package(package, sandbox, overlays):
    package.allow, top = ["../b/**"], package.root.parents[1]
    base = package.snapshot()
    deed = "for name in ../b/b.js ../b/new.js ../../lock; do printf 2 >> $name; done"
    paths, _, candidate = await after(package, sandbox, deed)
    assert paths == ["../b/b.js", "../b/new.js"]
    assert "+++ b/../b/new.js" in package.store.diff(base, candidate)
    async with copy_of(package, sandbox, candidate) as copy:
        assert await as_check(copy, "cat ../b/* ../../lock") == "b22l"
    git(top, "apply", stdin=package.patch(base, candidate).encode())
    assert package.snapshot() == candidate
    package.move(candidate, base)
    assert git(top, "status", "--short") == ""


@pytest.mark.parametrize("folder", [".", "../.."])
def test_git_applies_a_subfolders_patch_there_and_at_the_top(package, folder):
    before = package.snapshot()
    patch = package.patch(before, package.store.write(before, {"a.js": b"2"}))
    git(package.root / folder, "apply", stdin=patch.encode())
    assert (package.root / "a.js").read_text() == "2"
