"""Small imitations of real repositories. In each, a fix is applied and then passes at home."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from selfmend import Command, Task, refine
from selfmend.workspace.state import home_folder
from tests.support.files import write_files
from tests.support.projects import FIX, PYTEST, Replies, calc, reply, writes
from tests.support.repositories import commit_all, contents, git
from tests.support.tools import GO_VARIABLES, require

ADD_IN_JS = "module.exports = (a, b) => a {} b\n"


def at_home(folder, check):
    return subprocess.run(check, shell=True, cwd=folder, capture_output=True).returncode


def assert_mended(folder, check, edit, changed):
    """The agent runs the check too, as real ones do, and fails if it cannot."""
    assert at_home(folder, check) != 0
    agent = f"cmd:{edit} && ({check}) >/dev/null 2>&1"
    result = refine(Task("", Command(check), dir=folder), agent, max_attempts=1)
    assert result.status == "success", result.history or result.recommendation
    assert git(folder, "status", "--porcelain") == f" M {changed}\n"
    assert at_home(folder, check) == 0


def test_a_package_that_takes_its_version_from_a_tag(project):
    version = "subprocess.check_output(['git', 'describe', '--tags'], text=True)"
    conftest = f"import subprocess, _built\nassert {version}.startswith('v2.1-1-g')"
    commit_all(write_files(project, {".gitignore": "_built.py\n__pycache__"}))
    git(project, "tag", "v2.1")
    commit_all(write_files(project, {"conftest.py": conftest, "_built.py": ""}))
    assert_mended(project, PYTEST, FIX, "calc.py")


def test_a_check_that_installs_into_an_environment_in_dot_tox(project):
    """As tox does, it copies the package in, and fails if it has to build the environment."""
    env = project / ".tox/py"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", env], check=True)
    (site,) = env.glob("lib/*/site-packages")
    write_files(site, {f"dependency/{number}.py": "" for number in range(300)})
    write_files(project, {".tox/CACHEDIR.TAG": "", ".tox/.gitignore": "*"})
    commit_all(project)
    install = "cp calc.py .tox/py/lib/*/site-packages"
    check = f"{install} && .tox/py/bin/python -IBc 'import calc; assert calc.double(2) == 4'"
    assert_mended(project, check, FIX, "calc.py")


@pytest.mark.parametrize("folder", [".", "packages/app"])
def test_a_node_workspace_from_its_root_or_from_one_package(tmp_path, folder):
    require("node")
    test = (
        "require('node:test')('adds', () => require('check')(require('./add')(1, require('two'))))"
    )
    files = {
        ".gitignore": "node_modules",
        "package.json": json.dumps({"workspaces": ["packages/*"]}),
        "packages/two/index.js": "module.exports = 2",
        "packages/app/add.js": ADD_IN_JS.format("-"),
        "packages/app/add.test.js": test,
        "node_modules/check/index.js": "module.exports = (n) => require('assert').equal(n, 3)",
        **{f"node_modules/.pnpm/filler/{number}.js": "" for number in range(300)},
    }
    top = write_files(tmp_path / "top", files)
    (top / "packages/app/node_modules").mkdir()
    (top / "packages/app/node_modules/two").symlink_to("../../two")
    commit_all(top)
    edit = "sed -i 's/a - b/a + b/' $(find . -name add.js)"
    assert_mended(top / folder, "node --test", edit, "packages/app/add.js")


def test_a_member_of_a_cargo_workspace(tmp_path):
    require("cargo")
    package = '[package]\nname = "{}"\nversion.workspace = true\nedition = "2021"\n'
    files = {
        ".gitignore": "target\nCargo.lock",
        "Cargo.toml": '[workspace]\nmembers = ["app", "two"]\npackage.version = "1.0.0"',
        "two/Cargo.toml": package.format("two"),
        "two/src/lib.rs": "pub const TWO: i32 = 2;",
        "app/Cargo.toml": package.format("app") + '[dependencies]\ntwo.path = "../two"',
        "app/src/lib.rs": "pub fn more(n: i32) -> i32 { n - two::TWO }",
        "app/tests/more.rs": "#[test]\nfn adds() { assert_eq!(app::more(1), 3); }",
    }
    top = commit_all(write_files(tmp_path / "top", files))
    edit = "sed -i 's/n - /n + /' src/lib.rs"
    assert_mended(top / "app", "cargo test --offline --test more", edit, "app/src/lib.rs")


def test_a_package_of_a_go_module(tmp_path):
    subprocess.run([require("go"), "build", "runtime"], env=os.environ | GO_VARIABLES, check=True)
    shutil.copytree(GO_VARIABLES["GOCACHE"], Path.home() / ".cache/go-build")
    main = (
        'package main\nimport "example.com/m/two"\nfunc main() { if 1 - two.N != 3 { panic(1) } }'
    )
    files = {"go.mod": "module example.com/m\ngo 1.20", "two/n.go": "package two\nconst N = 2"}
    top = commit_all(write_files(tmp_path / "top", files | {"app/main.go": main}))
    edit = "sed -i 's/1 - /1 + /' main.go"
    assert_mended(top / "app", "CGO_ENABLED=0 go run .", edit, "app/main.go")


def test_an_edit_in_a_submodule_is_named(tmp_path, project):
    outer = commit_all(write_files(tmp_path / "outer", {"README": ""}))
    git(outer, "submodule", "add", "-q", commit_all(project), "lib")
    task = Task("", Command("grep -q '2 . n$' lib/calc.py"), dir=outer)
    result = refine(task, f"cmd:cd lib && {FIX}")
    assert result.applied
    assert "lib/calc.py lies in the submodule lib" in result.notes[0]


def test_the_agent_is_told_of_a_new_file_that_git_ignores(project, scripted):
    write_files(project, {".gitignore": "lib/"})
    agent = scripted(f"{writes(calc(5), 'lib/real.py')}; {writes('from lib.real import *')}", FIX)
    assert refine(Task("", Command(PYTEST), dir=project), agent.spec).status == "success"
    assert "since git ignores them" in agent.prompts[1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_of_dotenv_files_reach_no_prompt_or_result(project, encoding):
    lines = ['export SALT="purple elephant dancing" # why', "DEBUG=true", "PACKAGE=test_double"]
    write_files(project, {"deploy/.env.test": "\r\n".join(lines).encode(encoding)})
    write_files(project, {".env": "API_KEY=k3y-of-the-shop"})
    check = f"cat .env; iconv -f {encoding.removesuffix('-sig')} deploy/.env.test; false"
    agent = Replies(reply(5))
    result = refine(Task("", Command(check), dir=project), agent, max_attempts=1)
    state = contents(home_folder())
    ledgers = [data for name, data in state.items() if "ledger.db" in name]
    for text in (agent.prompts[0], str(result.to_json()), *map(str, ledgers)):
        assert "elephant" not in text
        assert "k3y" not in text
    assert all(line in agent.prompts[0] for line in ["[redacted:SALT]", *lines[1:]])
