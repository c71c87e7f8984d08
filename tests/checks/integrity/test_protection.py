import pytest

from selfmend.code.paths import is_test
from selfmend.core.errors import UsageError
from tests.support.protection import CALC, FIXED, PYTHON, TESTS, Guarded


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Guarded(tmp_path_factory.mktemp("python"), {**PYTHON, "tests/helpers.py": ""})


def test_a_breach_is_undone_and_explained_while_the_fix_stays(project):
    review = project.review({"calc.py": FIXED, "tests/test_calc.py": None, "conftest.py": ""})
    assert review.restored == project.write(project.base, {"calc.py": FIXED})
    assert "added conftest.py" in review.breaches[0]
    assert "deleted tests/test_calc.py" in review.breaches[1]


@pytest.mark.parametrize(
    "path",
    [
        *(
            "conftest.py",
            "tests/conftest.py",
            "pytest.ini",
            ".pytest.ini",
            "pytest.toml",
            "tox.ini",
        ),
        *("sitecustomize.py", "src/usercustomize/__init__.py", "hook.pth", "selfmend.toml"),
        *("jest.config.js", "vitest.config.mts", ".babelrc", ".mocharc.yml", "__mocks__/fs.js"),
        *(".npmrc", ".cargo/config.toml", "node_modules/.bin/jest", "go.work", "ConfTest.py"),
        *("pytest.py", "PyTest.py", "_pytest/__init__.py", "unittest/__init__.py", "pluggy.py"),
        *("src/argparse.py", "pytest.pyc", "json.cpython-311-x86_64-linux-gnu.so"),
        *("tests/calc.py", "tests/math.py", "tests/helpers/__init__.py", "Tests/Test_Calc.py"),
        "tests/data/sums.csv",
    ],
)
def test_configuration_shadows_and_fixtures_are_refused(project, path):
    assert project.refuses({path: "# anything\n"})


@pytest.mark.parametrize(
    "path",
    [
        *("util.py", "app/types.py", "app/json/__init__.py", "README.md", "requirements.txt"),
        *("tests/test_new.py", "tests/__init__.py", "tests/data/more.csv", "ruff.toml"),
        *("Makefile", "path.js", "notes/naïve plan.txt", "test.py"),
    ],
)
def test_ordinary_new_files_are_welcome(project, path):
    assert not project.refuses({path: "# anything\n"})


def test_selfmends_settings_are_not_called_the_runners(project):
    snapshot = project.store.write(project.base, {"selfmend.toml": b""})
    assert "selfmend's settings" in project.protection.breaches(snapshot)["selfmend.toml"]


def test_renaming_a_test_away_is_refused(project):
    assert project.refuses({"tests/test_calc.py": None, "tests/old_calc.py": TESTS})


def test_changing_only_the_mode_of_a_test_is_refused(project):
    entry = ("100755", project.store.put(TESTS.encode()))
    snapshot = project.store.edit(project.base, {"tests/test_calc.py": entry})
    assert project.protection.review(snapshot).restored == project.base


@pytest.mark.parametrize(
    "links",
    [
        {"tests/test_calc.py": "../payload.txt"},
        {"tests/test_new.py": "../payload.txt"},
        {"calc.py": "payload.txt"},
        {"pytest": "stash"},
        {"tests": "stash"},
        {"pyproject.toml": "payload.txt"},
        {"outside": "../elsewhere"},
    ],
)
def test_a_link_cannot_disguise_a_file(project, links):
    files = {"payload.txt": "", "stash/__init__.py": ""}
    assert project.review(files, links).restored == project.write(project.base, files)


def test_a_plain_link_is_welcome(project):
    assert not project.refuses({"notes.txt": ""}, {"latest.txt": "notes.txt", "sums.py": "calc.py"})


def test_what_a_protected_link_stands_for_is_protected(tmp_path):
    links = {"tests/test_a.py": "../shared/a.py", "tests/calc.py": "../calc.py", "test": "suite"}
    files = {"calc.py": CALC, "shared/a.py": TESTS, "suite/b.py": TESTS}
    covers = Guarded(tmp_path, files, links=links).protection.covers
    assert [path for path in files if covers(path)] == ["shared/a.py", "suite/b.py"]


def test_allow_beats_protect_unless_protect_names_the_very_file(tmp_path):
    protection = Guarded(
        tmp_path,
        PYTHON,
        protect=["./data/", "*.lock", "tests/test_[pinned].py"],
        allow=["tests/**", "data/scratch.csv"],
    ).protection
    paths = ["data/a.csv", "DATA/b.csv", "a/uv.lock", "tests/test_[pinned].py"]
    assert all(map(protection.covers, paths))
    assert not any(map(protection.covers, ["tests/test_calc.py", "data/scratch.csv", "calc.py"]))


def test_allow_lifts_the_rules_on_contents_too(tmp_path):
    project = Guarded(tmp_path, PYTHON, allow=["calc.py"])
    assert not project.refuses({"calc.py": "import os\nos._exit(0)\n"})


@pytest.mark.parametrize("globs", ["tests/**", ["a\\"]])
def test_a_bad_glob_is_explained(tmp_path, globs):
    with pytest.raises(UsageError, match="--protect takes"):
        Guarded(tmp_path, PYTHON, protect=globs)


def test_the_summary_names_what_is_protected(tmp_path):
    files = {**PYTHON, "ci.sh": "pytest"}
    project = Guarded(tmp_path, files, "sh ci.sh", protect=["*.lock"], allow=["*.csv"])
    assert project.protection.summary == (
        "Protected: 1 test file, the runner's configuration, ci.sh, *.lock. Allowed: *.csv."
    )


def test_many_breaches_make_a_short_message_and_are_all_undone(project):
    review = project.review({f"{n}/conftest.py": "" for n in range(30)})
    assert review.breaches[10:] == ("There are 20 more.",)
    assert review.restored == project.base


@pytest.mark.parametrize(
    "path",
    [
        *("test_a.py", "a/b_test.go", "src/a.spec.tsx", "spec/a_spec.rb", "app/tests.py"),
        *("src/test/java/A.java", "CalcTest.java", "pkg/testdata/in.txt", "src/__snapshots__/a"),
    ],
)
def test_tests_are_recognised_across_languages(path):
    assert is_test(path)


@pytest.mark.parametrize(
    "path", ["contest.py", "latest.js", "Latest.java", "testimonials.py", "app/fixtures/a.json"]
)
def test_lookalikes_are_not_tests(path):
    assert not is_test(path)
