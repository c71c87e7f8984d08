from difflib import unified_diff

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.warming import remember_fix
from selfmend import Command, Task, UsageError, refine
from selfmend.api.home import open_home
from selfmend.backends.function import FunctionAgent
from selfmend.core.backend import Traits
from selfmend.core.check import Fault, Verdict
from selfmend.core.evidence import Precedent
from selfmend.core.memory import ALL_MEMORY
from selfmend.ledger import solutions
from selfmend.memory.precedents import places_of
from selfmend.memory.recall import Recalled, recall
from selfmend.strategies.strategy import Brief
from selfmend.strategies.survey import Survey
from tests.support.files import write_files
from tests.support.projects import Replies
from tests.support.verbs import InProcess

CART = """\
RATE = 1


class Cart:
    def net(self):
        total = 0
        return total

    def gross(self):
        total = 0
        return total
"""
FAILURE = Verdict(0, faults=(Fault("test_invoice", "rounding is off by a cent"),))
EARLIER = Precedent(
    "",
    (),
    "+round()",
    symptoms="test_invoice: rounding is off",
    places=(("cart.py", "Cart.gross"),),
    notes=("`make test` runs tests.",),
)


def diff(before, after, path="cart.py"):
    lines = (text.splitlines(keepends=True) for text in (before, after))
    return "".join(unified_diff(*lines, f"a/{path}", f"b/{path}"))


def with_last(old, new):
    return new.join(CART.rsplit(old, 1))


@pytest.mark.parametrize(
    ("after", "name"),
    [
        (with_last("return total", "return round(total)"), "Cart.gross"),
        (with_last("        total = 0\n", ""), "Cart.gross"),
        (CART.replace("RATE = 1", "RATE = 2"), "RATE"),
    ],
)
def test_a_diffs_places_are_found_even_after_the_file_has_moved_on(after, name):
    for text in (after, f"import os\n{after}"):
        assert places_of(diff(CART, after), lambda _, text=text: text.encode()) == (
            ("cart.py", name),
        )
    assert not places_of(diff(CART, after, "test_cart.py"), lambda _: after.encode())


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*diff(CART, "").splitlines(), "@@ -0 +0", "+RATE = 1", "+", ""])))
def test_any_text_gives_only_places_that_exist(lines):
    found = places_of("\n".join(lines), lambda _: CART.encode())
    assert {name for _, name in found} <= {"RATE", "Cart.net", "Cart.gross"}


@pytest.mark.parametrize(
    ("kind", "sign"), [("hints", "Cart.gross"), ("example", "+round()"), ("notes", "make test")]
)
def test_each_switch_adds_only_its_own_text(kind, sign):
    others = set(ALL_MEMORY) - {kind}
    assert sign in recall([EARLIER], "", FAILURE, [kind], has_tools=True).text
    assert sign not in recall([EARLIER], "", FAILURE, others, has_tools=True).text
    assert bool(recall([EARLIER], "", FAILURE, [kind]).text) == (kind == "example")


def test_a_fix_of_other_symptoms_is_not_recalled():
    other = Verdict(0, faults=(Fault("test_login", "AssertionError: the password expired"),))
    assert recall([EARLIER], "", other, ALL_MEMORY) == Recalled()


def test_the_place_of_the_same_symptoms_becomes_the_first_suspect(tmp_path):
    write_files(tmp_path, {"cart.py": CART})

    def first(kinds):
        known = recall([EARLIER], "", FAILURE, kinds)
        brief = Brief("Mend `net` or `gross`.", "", FAILURE, tmp_path, recalled=known)
        return Survey.take(brief, tmp_path).suspects[0].focus.name

    assert (first([]), first(["places"])) == ("Cart.net", "Cart.gross")


def test_a_verified_fix_is_shown_only_when_asked_for_and_until_it_is_undone(tmp_path, monkeypatch):
    secret = "k9fQ2xLm7Zp4Rt8Vw3Yb6Nc1"
    monkeypatch.setenv("SHOP_API_KEY", secret)
    root = write_files(tmp_path / "shop", {"cart.py": CART})
    mended = with_last("return total", "return round(total)")

    def prompt(**options):
        check = "grep -q ceil cart.py || { echo rounding is off; false; }"
        agent, task = Replies("No idea."), Task("", check=Command(check), dir=root)
        refine(task, agent, max_attempts=1, sandbox="off", **options)
        return agent.prompts[0].partition("# Check")[0]

    check = f"grep -q round cart.py || {{ echo rounding is off {secret}; false; }}"
    task = Task("", check=Command(check), dir=root)
    fixed = refine(task, Replies(f"cart.py\n```python\n{mended}```"), sandbox="off")
    with open_home(root) as home:
        (kept,) = solutions.precedents(home.ledger)
    assert kept.places == (("cart.py", "Cart.gross"),)
    assert "grep -q round" in kept.notes[0]
    assert secret not in repr(kept)

    assert "round(total)" not in prompt()
    assert "+        return round(total)" in prompt(memory="example")
    InProcess(root)("undo", fixed.run_id)
    assert "round(total)" not in prompt(memory="all")


@pytest.mark.parametrize(("memory", "shown"), [(None, False), ("example", True)])
def test_a_small_model_sees_no_earlier_fix_by_default(tmp_path, monkeypatch, memory, shown):
    monkeypatch.setattr(FunctionAgent, "traits", Traits(8_000, small=True))
    root, said = write_files(tmp_path / "shop", {"cart.py": CART}), "KeyError: 'cent' is off"
    remember_fix(root, said, diff(CART.replace("RATE = 1", "RATE = 77"), CART))
    agent, task = Replies("No idea."), Task("", check=Command(f'echo "{said}"; false'), dir=root)
    refine(task, agent, max_attempts=4, sandbox="off", memory=memory, seed=0)
    assert any("RATE = 77" in prompt for prompt in agent.prompts) == shown


def test_an_unknown_kind_is_refused_with_the_known_ones():
    with pytest.raises(UsageError, match=r"--memory.*'places'"):
        refine(Task("Hi", check=Command("true")), str, memory="place")
