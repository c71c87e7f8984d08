import json

import pytest

import selfmend
from selfmend import UsageError
from selfmend.bench import mining, validation
from selfmend.bench.history import History, checked_date
from selfmend.bench.installed import installed_copies
from selfmend.bench.tasks import commits_in
from selfmend.workspace.store import EMPTY, Store
from tests.bench.repository import CHECK, begin, commit, knowing, mend, source, tests_of
from tests.support.files import write_files
from tests.support.repositories import git


@pytest.fixture
def mine(tmp_path):
    def mine(folder, check=CHECK, **options):
        export = tmp_path / "tasks.json"
        return selfmend.bench(check, dir=folder, export_file=export, sandbox="off", **options)

    return mine


@pytest.fixture
def project(tmp_path):
    return begin(tmp_path / "project")


def test_only_a_commit_whose_fix_makes_tests_pass_is_a_task(project, mine, tmp_path):
    task = mend(project, "double")
    more = {"double.py": source("double", "2 * n"), "test_more.py": tests_of("double")}
    commit(project, "Refactor", more)
    commit(project, "No fix", {"negate.py": source("negate", "1"), "test_n.py": tests_of("negate")})
    commit(project, "Docs", {"README.md": "Hello.\n"})
    red = mend(project, "square")
    log = tmp_path / "runs"
    check = f"echo >> {log}; {CHECK}"

    found = mine(project, check)

    assert [one.commit for one in found.tasks] == [red, task]
    assert found.tasks[1].tests == ("test_double.T.test_3", "test_double.T.test_4")
    assert (found.tasks[1].files, found.tasks[1].lines) == (("double.py",), 2)
    assert (found.tasks[0].targets, found.tasks[1].targets) == (found.tasks[0].tests, ())
    assert found.dropped == {
        "did not change both source and tests": 2,
        validation.NOTHING_FAILS: 1,
        validation.STAYS_RED: 1,
    }
    exported = (tmp_path / "tasks.json").read_text()
    assert "return" not in exported
    assert "Mend" not in exported

    runs, listed = log.read_text(), tmp_path / "listed.json"
    listed.write_text(exported.replace(red, "0" * 40))
    again = mine(project, check, import_file=listed)
    assert (again.tasks, again.dropped) == (found.tasks[1:], {"not in this repository": 1})
    assert mine(project, check, tasks=1).tasks == found.tasks[:1]
    assert log.read_text() == runs


def test_a_test_that_fails_only_once_makes_no_task(project, mine, tmp_path):
    flaky = f"""
        import os, unittest, double
        class T(unittest.TestCase):
            def test(self):
                if double.double(1) == 1 and not os.path.exists({str(tmp_path / "seen")!r}):
                    os.mkdir({str(tmp_path / "seen")!r})
                    self.fail()
    """
    commit(project, "Mend", {"double.py": source("double"), "test_double.py": flaky})
    with pytest.raises(UsageError, match=validation.UNSTEADY):
        mine(project)


def test_on_a_slow_suite_a_commits_own_tests_can_rule_it_out(project, mine, monkeypatch, tmp_path):
    monkeypatch.setattr(validation, "SLOW_SECONDS", 0)
    log = tmp_path / "runs"
    commit(project, "A test", {"square.py": source("square")})
    commit(project, "A test", {"test_square.py": tests_of("square")})
    commit(project, "Both", {"negate.py": "", "test_more.py": tests_of("square")})
    with pytest.raises(UsageError, match=validation.NOTHING_FAILS):
        mine(project, f"echo test_* >> {log}; {CHECK}")
    assert log.read_text().splitlines() == ["test_more.py test_square.py", "test_more.py"]


def test_a_merge_is_a_task_only_if_none_of_its_commits_could_be(project, mine):
    git(project, "checkout", "-qb", "whole")
    whole = mend(project, "double")
    git(project, "checkout", "-qb", "split", "main")
    commit(project, "Test", {"test_square.py": tests_of("square")})
    commit(project, "Fix", {"square.py": source("square")})
    git(project, "checkout", "-q", "main")
    for branch in ("whole", "split"):
        git(project, "merge", "-q", "--no-ff", "-m", branch, branch)
    found = mine(project)
    assert {one.commit for one in found.tasks} == {whole, git(project, "rev-parse", "HEAD").strip()}
    assert found.dropped["merges commits that are tried by themselves"] == 1


def test_a_subfolder_gets_the_repository_around_it_as_it_was(tmp_path):
    top = begin(
        tmp_path / "top", {"shared/old.txt": "then", "app/double.py": source("double", "n")}
    )
    (top / "app/test_old.py").write_text("open('../shared/old.txt').close()\n")
    task = mend(top / "app", "double")
    git(top, "mv", "shared/old.txt", "shared/new.txt")
    git(top, "mv", "app/test_old.py", "app/notes.txt")
    mend(top, "square")
    found = selfmend.bench(CHECK, knowing("double"), dir=top / "app", max_attempts=1)
    assert [(one.commit, one.files, one.targets) for one in found.tasks] == [
        (task, ("double.py",), ())
    ]
    assert found.agents[0].solved == 1


def test_sizes_and_dates_select_commits_before_any_check_runs(project, mine):
    commit(project, "Two", {"double.py": "", "square.py": "", "test_a.py": "1"})
    commit(project, "Long", {"double.py": "x = 1\n" * 9, "test_a.py": "2"})
    with pytest.raises(UsageError, match="No commit is a task") as refusal:
        mine(project, "no-such-program", max_files=1, max_lines=8)
    assert "1  changed more than 1 source file" in str(refusal.value)
    assert "1  changed more than 8 lines of source" in str(refusal.value)
    with pytest.raises(UsageError, match="dropped 0 commits"):
        mine(project, "no-such-program", since="2099-01-01")


def test_odd_names_and_renames_are_read_from_history(project):
    git(project, "mv", "double.py", "a\tb é.py")
    commit(project, "Odd \x1b subject", {"tests/data\n.bin": b"\0"})
    newest = next(History(project).newest(None))
    assert newest.source == {"a\tb é.py": 2, "double.py": 2}
    assert newest.tests == ["tests/data\n.bin"]


def test_a_check_that_cannot_start_ends_the_bench_at_once(project, mine):
    mend(project, "double")
    found = mine(project, "no-such-program")
    assert found.status == "evaluation_failed"
    assert "no-such-program" in found.recommendation


def test_a_check_that_is_broken_even_at_head_ends_the_search_early(project, mine, monkeypatch):
    monkeypatch.setattr(mining, "FEW_MISSES", 1)
    for name in ("double", "square"):
        mend(project, name)
    with pytest.raises(UsageError, match=f"(?s)1  {validation.STAYS_RED}.*Leave linters"):
        mine(project, f"{CHECK} && false")


def test_no_repository_and_a_shallow_clone_are_errors(project, mine, tmp_path):
    mend(project, "double")
    git(tmp_path, "clone", "-q", "--depth=1", f"file://{project}", "shallow")
    with pytest.raises(UsageError, match="git fetch --unshallow"):
        mine(tmp_path / "shallow")
    with pytest.raises(UsageError, match="no git repository"):
        mine(write_files(tmp_path / "plain", {"a.py": ""}))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"tasks": 0}, "--tasks takes a number"),
        ({"since": "yesteryear"}, "--since takes a date"),
        ({"budget": float("nan")}, "--budget takes"),
        ({"budget": 1}, "Lower --max-cost"),
        ({"agents": ["cmd:true", "cmd:true"]}, "named twice"),
        ({"agents": ["cluade"]}, "Did you mean 'claude'"),
        ({"agents": ["cmd:no-such-agent"]}, "was not found"),
        ({"branch": "fix"}, "applies nothing"),
    ],
)
def test_wrong_use_is_refused_before_the_search(project, mine, options, said):
    with pytest.raises(UsageError, match=said):
        mine(project, **options)


@pytest.mark.parametrize(
    "text",
    ["", "[]", '{"tasks": []}', '{"tasks": [{"commit": "--all"}]}', '{"format": 2, "tasks": []}'],
)
def test_an_imported_file_must_list_whole_commit_ids(text):
    with pytest.raises(UsageError, match="not a list of tasks"):
        commits_in(text, "tasks.json")


def test_a_date_is_midnight_rather_than_this_time_of_day():
    assert checked_date("2024-01-31") == "2024-01-31T00:00:00+00:00"


def test_installed_copies_are_found_at_any_depth_but_a_workspaces_link_is_none(tmp_path):
    store, top = Store(tmp_path / "store"), tmp_path / "project"
    own = {"package.json": json.dumps({"name": "@a/lib"}).encode(), "src/shop/__init__.py": b""}
    snapshot = store.write(EMPTY, own | {"ui/package.json": b'{"name": "ui"}'})
    copies = [
        ".venv/lib/python3/site-packages/shop",
        "node_modules/.pnpm/x@1/node_modules/@a/lib",
        "node_modules/@b/tool/node_modules/@a/lib",
    ]
    others = ["node_modules/other/index.js", "ui/index.js", ".venv/pyvenv.cfg"]
    write_files(top, dict.fromkeys([*(f"{copy}/file" for copy in copies), *others], ""))
    (top / "node_modules/ui").symlink_to("../ui")
    found = installed_copies(store, snapshot, top, top, [top / ".venv", top / "node_modules"])
    assert found == [top / copy for copy in copies]
