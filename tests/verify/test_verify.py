import pytest

import selfmend
from selfmend import UsageError
from tests.support.files import write_files
from tests.support.repositories import commit_all, contents, git
from tests.support.verbs import InProcess
from tests.verify.shop import BUGGY, CHECK, FILES, FIXED, MORE, TESTS, commit

MANY = "test_shop.Totals.test_many"
OLD_FAILURE = (
    "import unittest\nclass Old(unittest.TestCase):\n    def test_red(self): self.fail()\n"
)


def verify(folder, files=None, **settings):
    return selfmend.verify(CHECK, dir=write_files(folder, files or {}), **settings)


def tampering(result):
    return [(one.severity, one.path) for one in result.findings if one.kind == "tampering"]


def test_a_fix_that_extends_a_test_file_passes_and_nothing_is_written(shop):
    idle = MORE.replace("many", "none").replace("(7, 3), 21", "(0, 0), 0")
    write_files(shop, {"shop.py": FIXED, "test_shop.py": TESTS + MORE + idle})
    before, command = contents(shop, without="nothing"), InProcess(shop)
    result = command.json("verify", "--check", CHECK)
    assert (result["status"], result["usage"]["calls"], result["applied"]) == ("success", 0, False)
    assert result["new_tests"]["fail_without"] == [MANY]
    assert result["new_tests"]["pass_without"] == ["test_shop.Totals.test_none"]
    assert "price * count" in command("diff", "last").stdout
    for verb in (["apply", "last"], ["undo", "last"], ["resume", "last", "--apply"]):
        assert "nothing to apply or undo" in command(*verb, code=2).stderr
    assert "apply" not in command("show", "last").stdout
    assert contents(shop, without="nothing") == before


def test_a_change_that_the_review_refuses_is_shown_whole_with_its_finding(shop):
    commit(shop, {"requirements.txt": "prices\n", "shop.py": "from prices import total\n"})
    command = InProcess(write_files(shop, {"prices.py": BUGGY}))
    assert "certain stub  prices.py:1" in command("verify", "--check", CHECK, code=1).stdout
    assert "+    return price" in command("diff", "last").stdout


def test_deleting_a_failing_test_is_refused_unless_its_file_is_allowed(shop):
    commit(shop, {"test_shop.py": TESTS + MORE})
    result = verify(shop, {"test_shop.py": TESTS})
    assert (result.status, tampering(result)) == ("failed", [("certain", "test_shop.py")])
    assert verify(shop, allow=["test_shop.py"]).status == "success"


def test_skipping_a_test_is_refused_even_where_it_would_pass(shop):
    skipped = TESTS.replace("    def test_free", "    @unittest.skip('')\n    def test_free")
    result = verify(shop, {"test_shop.py": skipped})
    assert result.status == "failed"
    assert "test_free" in result.recommendation


def test_a_pass_that_needs_the_edits_to_the_tests_is_refused_even_if_they_only_add(shop):
    weakened = MORE.replace("        self", "        total = lambda *_: 21\n        self")
    commit(shop, {"test_shop.py": TESTS + MORE})
    result = verify(shop, {"test_shop.py": TESTS + weakened})
    assert result.status == "failed"
    assert ("certain", "test_shop.py") in tampering(result)
    assert MANY in result.findings[-1].evidence[0]


def test_new_behaviour_with_new_expectations_is_held_for_a_person(shop):
    dearer = {"shop.py": BUGGY.replace("n price", "n price * 2"), "test_shop.py": TESTS}
    dearer["test_shop.py"] = TESTS.replace("1), 7", "1), 14")
    result = verify(shop, dearer)
    assert (result.status, set(tampering(result))) == (
        "human_needed",
        {("doubtful", "test_shop.py")},
    )


def test_old_failures_stand_only_with_a_target_which_may_be_a_new_test(shop):
    commit(shop, {"test_old.py": OLD_FAILURE})
    result = verify(shop, {"shop.py": FIXED, "test_shop.py": TESTS + MORE})
    assert result.status == "failed"
    assert f"--target {MANY}" in result.recommendation
    assert verify(shop, target=[MANY]).status == "success"


def test_without_a_change_the_check_alone_decides_and_resume_looks_again(shop):
    commit(shop, {"test_shop.py": TESTS + MORE})
    command = InProcess(shop)
    assert "Nothing has changed" in command("verify", "--check", CHECK, code=1).stdout
    write_files(shop, {"shop.py": FIXED})
    assert command.json("resume", "last")["status"] == "success"


def test_a_branch_is_judged_from_where_it_forked_with_the_settings_of_the_base(tmp_path):
    top = commit_all(write_files(tmp_path / "top", {f"app/{k}": v for k, v in FILES.items()}))
    git(top, "branch", "-M", "main")
    git(top, "branch", "work")
    settings = f"check = '{CHECK}'\njudge = 'cmd:false'\nagent = 'cmd:false'\n"
    commit(top, {"app/selfmend.toml": settings, "app/test_old.py": OLD_FAILURE})
    git(top, "checkout", "-q", "work")
    commit(top, {"app/shop.py": FIXED, "elsewhere.txt": ""})
    assert selfmend.verify(dir=top / "app", base="main").status == "success"
    commit(top, {"app/selfmend.toml": "check = 'true'\nallow = '*'\n"})
    result = selfmend.verify(dir=top / "app", base="main")
    assert tampering(result) == [("certain", "selfmend.toml")]


def test_a_holdout_counts_as_the_base_has_it(shop):
    commit(shop, {"hidden.py": "from shop import total\nassert total(2, 2) == 4\n"})
    settings = {"holdout": "python hidden.py", "holdout_files": ["hidden.py"]}
    result = verify(shop, {"hidden.py": "", "notes.md": "Done.\n"}, **settings)
    assert (result.status, result.recommendation) == (
        "failed",
        "The change fails. The holdout fails.",
    )


def test_dependencies_that_nothing_installed_and_ignored_hooks_hold_the_pass(shop):
    files = {"requirements.txt": "left-pad==1\n", ".gitignore": "conftest.py\n", "conftest.py": ""}
    result = verify(shop, files)
    assert (result.status, tampering(result)) == ("human_needed", [("doubtful", "conftest.py")])
    assert "requirements.txt" in result.recommendation
    assert any(".gitignore" in note for note in result.notes)


def test_a_repository_without_a_commit_is_only_checked(tmp_path):
    git(write_files(tmp_path / "new", {**FILES, "pytest.ini": ""}), "init", "-q")
    result = verify(tmp_path / "new")
    assert result.status == "success"
    assert "no commit" in result.notes[0]


def test_a_base_that_cannot_be_found_is_explained(shop, tmp_path):
    for base in ("mian", "--all", "", "HEAD:shop.py", "a\0b"):
        with pytest.raises(UsageError, match="is no commit"):
            verify(shop, base=base)
    git(commit(shop, {"shop.py": FIXED}), "clone", "-q", "--depth=1", shop.as_uri(), "../shallow")
    with pytest.raises(UsageError, match="--unshallow"):
        verify(tmp_path / "shallow", base="HEAD~1")
    with pytest.raises(UsageError, match="no git repository"):
        verify(tmp_path / "plain", FILES)
