import pytest

from selfmend.core.check import Verdict
from tests.support.briefs import CAPABLE, EXPLORER, SHOP, SHOP_FAILS, SMALL, failing

# Enough other code that nothing is shown merely because the project is small.
CROWD = {f"other/m{n}.py": f"def unrelated{n}():\n    pass\n" for n in range(120)}


def test_imports_are_followed_through_a_src_layout_and_a_renaming_package(prompt_for):
    prompt = prompt_for({**SHOP, **CROWD}, SHOP_FAILS)
    assert "price * (1 - RATE)" in prompt.request.prompt
    assert "tests/test_shop.py (protected)" in prompt.request.prompt
    assert "unrelated" not in prompt.request.prompt
    assert prompt.focus.path == "src/shop/pricing.py"


@pytest.mark.parametrize(
    "subject", ["tests/test_shop.py::test_two_items", "tests.test_shop.test_two_items"]
)
def test_a_tests_id_is_enough(prompt_for, subject):
    prompt = prompt_for({**SHOP, **CROWD}, failing("It hung.", subject=subject))
    assert prompt.focus.path == "src/shop/pricing.py"


@pytest.mark.parametrize("task", ["`add_tax` is wrong", "Fix shop/tax.py.", "The tax is too low"])
def test_the_tasks_words_are_enough(prompt_for, task):
    assert prompt_for({**SHOP, **CROWD}, task=task).focus.path == "src/shop/tax.py"


def test_a_log_or_the_checks_own_script_is_enough(prompt_for):
    files = {**SHOP, **CROWD, "verify.py": "from shop.mail import send\nassert send(1) == 2\n"}
    log = Verdict(0.0, 'File "/elsewhere/copy/src/shop/tax.py", line 5, in add_tax')
    assert prompt_for(files, log, SMALL).focus.name == "add_tax"
    silent = prompt_for(files, Verdict(0.0), check="python verify.py")
    assert "def send" in silent.request.prompt


@pytest.mark.parametrize(
    ("test", "text", "path"),
    [
        ("test/a.test.js", "const { f } = require('../lib/deep');", "lib/deep/index.js"),
        ("src/a.spec.ts", 'import { f } from "./deep.js";', "src/deep.ts"),
        ("src/a.test.tsx", "import { f } from '@/ui/deep';", "src/ui/deep.tsx"),
        ("pkg/a_test.go", "package pkg", "pkg/deep.go"),
        ("a_test.go", 'import "example.com/me/app/inner"', "inner/deep.go"),
        ("tests/a.rs", "use app::deep::f;", "src/deep.rs"),
        ("tests/a.rs", "use app::{\n    deep::f,\n};", "src/deep.rs"),
        ("src/test/java/ATest.java", "import app.Deep;", "src/main/java/app/Deep.java"),
        ("spec/a_spec.rb", "require 'deep'", "lib/deep.rb"),
    ],
)
def test_other_languages_imports_are_followed(prompt_for, test, text, path):
    prompt = prompt_for({**CROWD, test: text, path: "the culprit"}, failing("no", f"{test}:1"))
    assert prompt.focus.path == path
    assert "the culprit" in prompt.request.prompt


@pytest.mark.parametrize("traits", [CAPABLE, EXPLORER, SMALL])
def test_secrets_binaries_links_and_dependencies_are_never_shown(prompt_for, tmp_path, traits):
    hidden = dict.fromkeys(
        (".env", "prod.env", "a.pem", "id_rsa", "secrets.yml", "node_modules/x/a.js"), "HIDDEN = 1"
    )
    hidden |= {"env/pyvenv.cfg": "", "env/lib/a.py": "HIDDEN = 1", "blob.py": b"HIDDEN\0"}
    hidden["deploy.txt"] = "-----BEGIN RSA PRIVATE KEY-----\nHIDDEN"
    outside = tmp_path.with_name(tmp_path.name + "-outside")
    outside.mkdir()
    (outside / "a.py").write_text("HIDDEN = 1")
    (tmp_path / "link.py").symlink_to(outside / "a.py")
    (tmp_path / "linked").symlink_to(outside)
    names = [*hidden, "link.py", "linked/a.py", f"../{outside.name}/a.py"]
    verdict = failing("no", *(f"{name}:1" for name in names))
    assert "HIDDEN" not in prompt_for(hidden, verdict, traits, " ".join(names)).request.prompt


def test_a_large_file_is_shown_as_the_units_that_matter(prompt_for):
    filler = "".join(f"def filler{n}():\n    return {n}\n\n\n" for n in range(9000))
    files = {**SHOP, "src/shop/tax.py": filler + SHOP["src/shop/tax.py"] + filler}
    text = prompt_for(files, SHOP_FAILS).request.prompt
    assert "src/shop/tax.py (in part)" in text
    assert "price * (1 - RATE)" in text
    assert "RATE = 0.2" in text
    assert "filler4000" not in text


def test_files_are_read_in_their_own_encoding(prompt_for):
    files = {"a.py": "x = 'café'\r\n".encode("utf-16"), "b.py": "y = 'né'\n".encode("latin-1")}
    text = prompt_for(files).request.prompt
    assert "x = 'café'\n" in text
    assert "y = 'né'\n" in text


def test_code_is_found_through_a_fixture(prompt_for):
    tests = {
        "tests/conftest.py": "from shop.mail import send\n\ndef sent():\n    return send('a')\n",
        "tests/test_a.py": "def test_a(sent):\n    assert sent == 'b'\n",
    }
    verdict = failing("'a' != 'b'", "tests/test_a.py:2")
    assert prompt_for({**SHOP, **CROWD, **tests}, verdict, SMALL).focus.name == "send"


def test_a_function_that_shares_rare_words_with_the_failing_test_comes_first(prompt_for):
    steps = ("fold_case", "strip_comments", "join_lines")
    files = {
        "tidy.py": "".join(f"def _{step}(text):\n    return text\n\n\n" for step in steps),
        "test_tidy.py": "import tidy\n\ndef test_a_comment_is_stripped():\n    assert tidy.RUN()\n",
    }
    verdict = failing("no", "test_tidy.py:4", subject="test_tidy.py::test_a_comment_is_stripped")
    assert prompt_for(files, verdict, SMALL).focus.name == "_strip_comments"


def test_a_name_below_the_failing_line_leads_past_an_index_of_many_files(prompt_for):
    names = [f"isKind{n}" for n in range(100)]
    files = {f"lib/k{name[6:]}.js": f"export function {name}() {{\n}}\n" for name in names}
    files["index.js"] = "".join(f"export * from './{path}';\n" for path in files)
    files["all.test.js"] = "import * as all from './index';\ncheck({\n  rule: 'isKind99',\n});\n"
    assert prompt_for(files, failing("no", "all.test.js:2"), SMALL).focus.name == "isKind99"
