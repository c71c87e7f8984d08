"""A pattern finds its tests, whatever the runner's ids look like."""

import pytest

from selfmend.checks import targets

FILES = {
    "tests/test_a.py": "",
    "tests/test_ab.py": "",
    "money/round_test.go": "func TestRound(t *testing.T) {}",
    "money/sum_test.go": "func TestSum(t *testing.T) {}",
    "test/a.test.js": "test('adds', f); test('shared', f)",
    "test/b.test.js": "test(`adds more`, f); test('shared', f)",
    "tests/api.rs": "fn calls() {}",
    "src/test/java/org/x/SumTest.java": "",
}
PYTEST = ["tests/test_a.py::T::test_x[1]", "tests/test_a.py::test_xy", "tests/test_ab.py::test_z"]
UNITTEST = ["test_a.T.test_x", "test_ab.T.test_z"]
GO = ["x.org/m/money::TestRound/half", "x.org/m/money::TestSum", "x.org/m/other::TestRound"]


def index(tests):
    return targets.TestIndex(tests, FILES, FILES.__getitem__)


@pytest.mark.parametrize(
    ("tests", "pattern", "count"),
    [
        (PYTEST, "tests/test_a.py", 2),
        (PYTEST, "./tests/", 3),
        (PYTEST, "test_a.py", 2),
        (PYTEST, "test_x", 1),
        (PYTEST, "tests/test_a.py::T", 1),
        (PYTEST, "tests/test_a.py::T::test_x[1]", 1),
        (PYTEST, "*::test_x*", 2),
        (PYTEST, "tests/test_?.py", 2),
        (PYTEST, "tests/test_", 0),
        (["tests/test_a.py (loading)"], "tests/test_a.py::test_x", 1),
        (UNITTEST, "tests/test_a.py", 1),
        (UNITTEST, "T.test_x", 1),
        (GO, "money/round_test.go", 1),
        (["x.org/m/money (loading)", "x.org/m (loading)"], "money/round_test.go", 1),
        (["node::adds", "node::adds more", "node::shared"], "test/a.test.js", 1),
        (["api (tests/api.rs)::calls", "m (src/lib.rs)::tests::calls"], "tests/api.rs", 1),
        (["org.x.SumTest::adds", "org.x.SumTests::adds"], "src/test/java/org/x/SumTest.java", 1),
    ],
)
def test_a_pattern_names_its_tests_and_no_others(tests, pattern, count):
    assert index(tests).named_by(pattern) == tests[:count]


def test_a_misspelt_name_has_near_ones():
    assert index(PYTEST).near("test_xz.py")[0].startswith("tests/test_a")
