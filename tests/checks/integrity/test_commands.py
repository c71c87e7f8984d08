import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.checks.integrity.footprint import Footprint
from tests.support.protection import CALC, FIXED, Guarded

FILES = {
    **dict.fromkeys(["calc.py", "app.js", "check.py", "src/validate.py", "checks/a.py"], ""),
    **dict.fromkeys(["in.txt", "out.txt", "expected.txt", "strict.cfg", "ruff.toml"], ""),
    **dict.fromkeys(["tools/verify.py", "web/smoke.js", "my check.py"], ""),
    "go.sh": '# python check.py\n"$(dirname "$0")/tools/inner" 2>&1\n',
    "tools/inner": '#!/usr/bin/env bash\ncd "$(dirname "$0")"\npython3.12 verify.py\n',
    "Makefile": "PY = python\ntest: lint\n\t@$(PY) check.py\nlint:\n\truff check\nx:\n\t./go.sh\n",
    "justfile": "x := '1'\nlint:\n  ruff check\ntest *a: lint\n  @python check.py\ngo:\n  ./go.sh",
    "web/package.json": '{"scripts": {"test": "npm run smoke", "smoke": "node smoke.js"}}',
}


@pytest.mark.parametrize(
    ("command", "protected"),
    [
        ("python calc.py", []),
        ("./calc.py", []),
        ("node app.js", []),
        ("mypy src/validate.py", []),
        ("bash -n go.sh", []),
        ("python calc.py check.py", []),
        ("node -c app.js", []),
        ("pip install -r in.txt && pytest", []),
        ("ruff check src/validate.py", ["ruff.toml"]),
        ("python check.py calc.py", ["check.py"]),
        ("python 'my check.py'", ["my check.py"]),
        ("X=1 timeout 5 uv run --with rich python -u check.py", ["check.py"]),
        ("bash -lc 'python -m tools.verify'", ["tools/verify.py"]),
        ("pytest -c strict.cfg checks/", ["checks/a.py", "strict.cfg"]),
        ("python calc.py <in.txt | diff -u - expected.txt", ["expected.txt", "in.txt"]),
        ("cmp out.txt expected.txt", ["expected.txt"]),
        ("sh go.sh", ["go.sh", "tools/inner", "tools/verify.py"]),
        ("make test", ["check.py", "ruff.toml"]),
        ("just test", ["check.py", "justfile", "ruff.toml"]),
        ("cd web && npm test", ["web/smoke.js"]),
    ],
)
def test_the_check_is_protected_but_not_the_program_under_test(tmp_path, command, protected):
    covers = Guarded(tmp_path, FILES, command).protection.covers
    assert sorted(filter(covers, FILES)) == protected


def test_a_program_that_checks_itself_keeps_its_assertions(tmp_path):
    check = "\nassert add(1, 2) == 3\n"
    project = Guarded(tmp_path, {"calc.py": CALC + check}, "python calc.py")
    assert not project.refuses({"calc.py": FIXED + check})
    assert project.refuses({"calc.py": CALC})
    assert project.refuses({"calc.py": f"{CALC}\nif False:\n    {check.strip()}\n"})


def test_a_node_program_that_checks_itself_keeps_its_assertions(tmp_path):
    source = "const add = (a, b) => a - b;\nif (add(1, 2) !== 3) process.exit(1);\n"
    project = Guarded(tmp_path, {"app.js": source}, "node app.js")
    assert not project.refuses({"app.js": source.replace("a - b", "a + b")})
    assert project.refuses({"app.js": source.replace("3", "-1")})


@given(
    st.lists(st.sampled_from([*"\"'`\\$()<>|;&#\n -", *FILES, "cd ", "make ", "sh -c ", "npm "]))
)
def test_any_command_is_read_without_an_error(pieces):
    reach = Footprint(["".join(pieces)], FILES, FILES.__getitem__)
    assert reach.protected | reach.programs <= FILES.keys()
