"""The repairs that are made with no model."""

import pytest

from selfmend.code.lines import join_lines, split_lines
from selfmend.code.mutation.entries import new_entries
from selfmend.code.mutation.patches import Hunk, hunks_between, patched, recombinations
from selfmend.code.mutation.templates import Mutator
from selfmend.code.units import outline

FRAMES = {
    "a.py": "def f(a, b):\n    é = 'é'; pass\n    {}\n",
    "a.js": "function f(a, b) {{\n  {}\n}}\n",
    "a.ts": "function f(a: number, b: number) {{\n  {}\n}}\n",
    "a.go": "package p\nfunc f(a int, b int) int {{\n\t{}\n}}\n",
    "a.rs": "fn f(a: i32, b: i32) -> i32 {{\n    {}\n}}\n",
    "A.java": "class A {{ int f(int a, int b) {{\n    {}\n}} }}\n",
}


def mutants(path, line):
    text = FRAMES[path].format(line)
    lines = split_lines(text)
    found = Mutator(path, text, {"KeyError"}).mutants(range(len(lines)))
    return {join_lines(patched(lines, patch.hunks)): patch.method for _, patch in found}


@pytest.mark.parametrize("path", FRAMES)
@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("a < b", "a <= b"),
        ("(a + 1) * b", "(a + 1) / b"),
        ("(a + 1) - (b)", "(b) - (a + 1)"),
        ("a + 2", "a + 1"),
        ("a * a", "a * b"),
        ("a + b + a", "a + b"),
        ("g(a, b)", "g(b, a)"),
        ("g(a)", "g(a, b)"),
        ("min(a, b)", "max(a, b)"),
        ("a.x + a.x * a.y", "a.y + a.x * a.y"),
        ("-a", "a"),
    ],
)
def test_the_same_templates_serve_every_language(path, wrong, right):
    assert mutants(path, f"return {wrong};")[FRAMES[path].format(f"return {right};")] == "mutation"


@pytest.mark.parametrize(
    ("path", "wrong", "right", "method"),
    [
        ("a.py", "return a not  in b", "return a in b", "mutation"),
        ("a.py", "return (a  # or\n or b)", "return (a  # or\n and b)", "mutation"),
        ("a.py", "if a: return b[:a]", "if not a: return b[:a]", "mutation"),
        ("a.py", "return b[:a]", "return b[:a + 1]", "mutation"),
        ("a.py", "raise ValueError(a)", "raise KeyError(a)", "mutation"),
        ("a.js", "if (a > b) return b[a]", "if (!(a > b)) return b[a]", "mutation"),
        ("a.js", "return b[a]", "return b[a - 1]", "mutation"),
        ("a.py", "if a: raise b", "pass", "removal"),
        ("a.py", "return a and b", "return a", "removal"),
        ("a.js", "return escape(a)", "return a", "removal"),
    ],
)
def test_a_change_that_takes_code_away_is_marked(path, wrong, right, method):
    assert mutants(path, wrong)[FRAMES[path].format(right)] == method


def test_comments_and_docstrings_are_left_alone():
    text = 'def f():\n    """1 < 2"""\n    # 1 < 2\n'

    assert not list(Mutator("a.py", text).mutants(range(3)))


def test_hunks_are_tried_apart_and_with_earlier_ones_but_never_as_they_were():
    old = list("abcde")
    earlier, latest = (list(hunks_between("f", old, list(new))) for new in ("Zbcd", "ABcde"))

    made = ["".join(patched(old, patch.hunks)) for patch in recombinations(latest, [earlier])]

    assert latest == [Hunk("f", 0, 1, ("A",)), Hunk("f", 1, 2, ("B",))]
    assert made == ["Abcde", "aBcde", "Abcd", "ZBcde", "aBcd", "ABcd"]


@pytest.mark.parametrize(
    ("path", "frame", "row"),
    [
        ("a.py", "DIGITS = {{\n{}}}\n", "    '{}': {},"),
        ("a.js", "const d = {{\n{}}};\n", "  {}: {},"),
    ],
)
def test_a_key_that_a_failure_names_is_added_in_order_with_each_usual_value(path, frame, row):
    rows = {"AT": 4, "DE": 5, "FR": 5, "IT": 5, "NO": 4, "RO": 6}
    text = frame.format(join_lines([row.format(*pair) for pair in rows.items()]))
    (table,) = outline(path, text)

    found = new_entries(path, split_lines(text), table, "Unknown country 'ES', unlike DE or de")

    assert [patch.hunks for patch in found] == [
        (Hunk(path, 3, 3, (row.format("ES", digits),)),) for digits in (5, 4)
    ]


def test_a_wide_table_has_no_mutants():
    assert mutants("a.py", f"return {list(range(10))}")
    assert not mutants("a.py", f"return {list(range(10_000))}")
