import pytest

from selfmend.workspace.commits import snapshot_of_commit, snapshot_of_index
from selfmend.workspace.project import Project
from tests.support.files import write_files
from tests.support.repositories import commit_all, git
from tests.verify.shop import commit


@pytest.fixture
def changed(tmp_path):
    def since_head(folder, *, staged=False):
        project = Project(folder, tmp_path / "state")
        store, inventory = project.store, project.inventory()
        now = snapshot_of_index(store, inventory) if staged else inventory.snapshot
        base = snapshot_of_commit(store, inventory, "HEAD")
        return {one.path: one.kind for one in store.changes(base, now)}

    return since_head


def test_every_difference_from_the_commit_shows_whatever_the_index_assumes(shop, changed):
    git(shop, "update-index", "--skip-worktree", "test_shop.py")
    git(shop, "update-index", "--assume-unchanged", "shop.py")
    (shop / "test_shop.py").unlink()
    write_files(shop, {"shop.py": "", "né w.py": ""})
    assert changed(shop) == {"test_shop.py": "deleted", "shop.py": "modified", "né w.py": "added"}


def test_what_a_checkout_converts_or_leaves_out_is_no_change(shop, changed):
    git(shop, "config", "filter.upper.smudge", "tr a-z A-Z")
    git(shop, "config", "filter.upper.clean", "tr A-Z a-z")
    git(shop, "config", "core.fileMode", "false")
    rules = "*.big filter=upper\n*.py eol=crlf\n"
    commit(shop, {".gitattributes": rules, "a.big": "data\n", "far/b.txt": "b", ".env": "A=1\n"})
    for name in ("a.big", "shop.py"):
        (shop / name).unlink()
    git(shop, "checkout", ".")
    git(shop, "sparse-checkout", "set", "near")
    (shop / "test_shop.py").chmod(0o755)
    assert ((shop / "a.big").read_text(), (shop / "far").exists()) == ("DATA\n", False)
    assert changed(shop) == changed(shop, staged=True) == {}
    assert changed(write_files(shop, {"a.big": "OTHER\n"})) == {"a.big": "modified"}


def test_a_submodule_is_compared_with_the_commit_that_the_base_names(shop, changed, tmp_path):
    library = commit_all(write_files(tmp_path / "library", {"a.py": "1", "b.py": "1"}))
    git(shop, "submodule", "add", "-q", str(library), "lib")
    commit(commit(shop, {}) / "lib", {"a.py": "2"})
    assert changed(shop) == {"lib/a.py": "modified"}


def test_a_hook_is_shown_the_index_that_git_names(shop, changed, monkeypatch):
    git(write_files(shop, {"later.py": "1", "shop.py": ""}), "add", "-N", "later.py")
    assert changed(shop, staged=True) == {}
    monkeypatch.setenv("GIT_INDEX_FILE", str(shop / ".git/other"))
    git(shop, "add", "shop.py", "test_shop.py", ".gitignore")
    assert changed(shop, staged=True) == {"shop.py": "modified"}
