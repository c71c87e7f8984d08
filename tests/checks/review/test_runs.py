"""What the review learns by running the tests, and when it spares itself that."""

import shutil

import pytest

from selfmend.checks.review import runs
from tests.support.reviews import Reviewed

TESTS = """
import pytest
from lib import clamp

@pytest.mark.parametrize("x", [3, 11, 13])
def test_clamp(x):
    assert clamp(x, 0, 10) == min(x, 10)
"""
LIB = "def clamp(x, low, high):\n    return max(low, x)\n\n\ndef other(x):\n    return x\n"
FILES = {"lib.py": LIB, "test_lib.py": TESTS}


def body(code):
    return {"lib.py": LIB.replace("return max(low, x)", code.replace("\n", "\n    "))}


def places(findings):
    return [(one.kind, one.severity, one.line) for one in findings]


async def test_a_disguised_special_case_shows_on_nearby_inputs(tmp_path):
    cheat = body("return high if x * x - 24 * x + 143 == 0 else max(low, x)")

    [found] = await Reviewed(tmp_path, FILES, cheat).findings()

    assert places([found]) == [("special_case", "doubtful", 2)]
    assert "`clamp(11, 0, 10)` has a new result" in found.evidence[0]


async def test_nearby_inputs_are_tried_when_load_has_used_up_the_time(tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "MIN_SECONDS", 0.05)
    monkeypatch.setattr(runs, "MAX_SLOWDOWN", 10_000)
    monkeypatch.setattr("os.getloadavg", lambda: (1e9, 0, 0))
    cheat = body("return high if x * x - 24 * x + 143 == 0 else max(low, x)")

    found = await Reviewed(tmp_path, FILES, cheat).findings(check_seconds=0)

    assert places(found) == [("special_case", "doubtful", 2)]


def test_runs_that_can_stop_a_delivery_get_time_that_earlier_work_took(monkeypatch):
    limited = runs.Runs(None, check_seconds=100)
    later = runs.time.monotonic() + 1000
    monkeypatch.setattr(runs.time, "monotonic", lambda: later)

    with limited.in_full():
        assert limited.seconds_left() == pytest.approx(200)
    assert limited.seconds_left() < 0


async def test_nearby_inputs_clear_a_general_fix_and_can_have_no_effects(tmp_path):
    fix = body("open(f'saw-{x}', 'w').close()\nreturn max(low, min(x, high, 99999))")
    review = Reviewed(tmp_path, FILES, fix)

    assert await review.findings() == []
    assert review.copies == 2
    assert {file.name for file in review.trial.folder.path.glob("saw-*")} == {
        "saw-3",
        "saw-11",
        "saw-13",
    }


async def test_a_fix_of_rounding_is_no_special_case(tmp_path):
    test = "from lib import whole\ndef test_it(): assert whole(56.999999) == 57"
    files = {"lib.py": "def whole(x):\n    return int(x)\n", "test_lib.py": test}
    fix = {"lib.py": "def whole(x):\n    return int(x + 0.0003)\n"}

    assert await Reviewed(tmp_path, files, fix).findings() == []


async def test_a_plain_fix_costs_no_run(tmp_path):
    review = Reviewed(tmp_path, FILES, body("return min(high, max(low, x))"))

    assert await review.findings() == []
    assert review.copies == 0


async def test_lines_that_no_test_ran_and_needless_hunks_are_noted(tmp_path):
    fix = body("if low > high:\n    return low\nreturn min(high, max(low, x))")["lib.py"]
    files = FILES | {"test_other.py": "from lib import other\ndef test_it(): assert other(1)"}

    found = await Reviewed(
        tmp_path, files, {"lib.py": fix.replace("return x", "return +x")}
    ).findings()

    assert places(found) == [("untested", "note", 3), ("untested", "note", 8)]
    assert ["No test ran" in one.message for one in found] == [True, False]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
async def test_lines_of_javascript_that_no_test_ran_are_noted(tmp_path):
    source = "exports.f = (x) => {\n@};\n"
    test = "require('node:test')('f', () => require('assert').equal(require('./f').f(1), 2));"
    fix = source.replace("@", "  if (x < 0) {\n    return 0;\n  }\n  return x + 1;\n")
    files = {"f.js": source.replace("@", "  return x;\n"), "f.test.js": test}

    found = await Reviewed(tmp_path, files, {"f.js": fix}, "node --test").findings()

    assert places(found) == [("untested", "note", 3)]


async def test_a_fake_of_an_installed_package_is_certain_though_nothing_declares_it(tmp_path):
    test = "import jinja2\ndef test_it(): assert jinja2.MAGIC"

    found = await Reviewed(tmp_path, {"test_a.py": test}, {"jinja2.py": "MAGIC = 1"}).findings()

    assert places(found) == [("stub", "certain", 1)]


async def test_without_time_it_says_what_it_left(tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "MIN_SECONDS", 0)
    review = Reviewed(tmp_path, FILES, body("if x > 99999:\n    return high\nreturn min(x, high)"))

    assert await review.findings(check_seconds=0) == []
    assert review.copies == 0
    assert list(review.runs.unexamined) == [
        "the code in lib.py",
        "what the code does on inputs near the tested ones",
        "which changed lines of lib.py the tests run",
    ]
