from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.code.edits.editor import apply_edits
from selfmend.code.edits.pending import EditError
from selfmend.core import tokens
from selfmend.core.backend import Traits
from selfmend.core.check import Fault, Verdict
from selfmend.intervention.technique import Retry
from selfmend.strategies.choice import strategy_for
from selfmend.strategies.replies import OFFER, approach, refusal, solution
from selfmend.strategies.strategy import Brief, TaskTooLong
from tests.support.briefs import CAPABLE, EXPLORER, SHOP, SHOP_FAILS, SMALL, attempt, failing
from tests.support.files import write_files


def test_only_an_agent_without_tools_is_taught_the_reply_formats(prompt_for):
    plain, explorer = (prompt_for(SHOP, SHOP_FAILS, t).request.prompt for t in (CAPABLE, EXPLORER))
    assert "SEARCH" in plain
    assert "SEARCH" not in explorer
    for text in (plain, explorer):
        assert all(part in text for part in ("pytest -q", "8.0 == 12", "protected", "def total"))


def test_history_keeps_the_best_and_the_latest_and_says_what_happened(prompt_for):
    best = attempt(2, 0.8, approach="Rounded up", fixed=("t_a",), broke=("t_b",))
    others = [attempt(n, 0.1, approach=f"Guess {n}.") for n in range(3, 60)]
    last = [
        attempt(60, kind="breach", feedback="Edited a test"),
        attempt(61, kind="unusable", feedback="No edit"),
    ]
    text = prompt_for(SHOP, SHOP_FAILS, history=(best, *others, *last), base=best).request.prompt
    assert "Attempt 2 scored 0.80, kept.\nApproach: Rounded up\nFixed: t_a\nBroke: t_b" in text
    assert "Attempt 60 broke the rules and was thrown away.\nResult: Edited a test" in text
    assert "Attempt 61 could not be used.\nResult: No edit" in text
    assert text.count("\nAttempt ") == 5


def test_the_tests_role_asks_for_a_new_file_in_the_projects_style(prompt_for):
    files = {"src/cart.js": "export const a = 1;", "src/cart.test.js": "test('a', () => {});"}
    prompt = prompt_for(files, task="Add coupon codes", role="tests")
    assert prompt.request.role == "tests"
    assert prompt.focus.path == "src/add_coupon_codes.test.js"
    assert "Do not implement" in prompt.request.prompt


@pytest.mark.parametrize("traits", [CAPABLE, EXPLORER, SMALL])
def test_a_text_task_starts_as_itself_and_then_carries_the_best_answer(traits):
    brief = Brief("Write a regex.", "score", None, system="Be brief.")
    first = strategy_for(traits).prompt(brief).request
    assert (first.prompt, first.system, first.folder) == ("Write a regex.", "Be brief.", None)
    best = attempt(1, 0.6, feedback="Misses 2024-01-01", solution=r"\d+")
    later = replace(brief, history=(best, attempt(2, 0.2)), base=best, verdict=best.verdict)
    text = strategy_for(traits).prompt(replace(later, schema={"type": "string"})).request.prompt
    assert all(part in text for part in (r"\d+", "Misses 2024-01-01", '{"type": "string"}'))


@pytest.fixture(scope="module")
def enormous(tmp_path_factory):
    log = "error 0x1f at 日本\n" * 500_000
    files = {"a.py": "def f():\n" + "    x = 'some text here' + 1\n" * 40_000, "b.js": "x" * 10**7}
    verdict = Verdict(0.0, log, faults=(Fault(log, log), *failing(log, "a.py:9").faults) * 50)
    history = [
        attempt(n, n / 99, feedback=log, approach=log, solution=log, fixed=(log,)) for n in range(9)
    ]
    folder = write_files(tmp_path_factory.mktemp("enormous"), files)
    return Brief("Fix b.js", log, verdict, folder, history=tuple(history), retry=Retry(advice=log))


@pytest.mark.parametrize("has_files", [True, False])
@pytest.mark.parametrize("traits", [Traits(2048), Traits(2048, small=True), EXPLORER])
def test_nothing_overflows_the_window(enormous, traits, has_files):
    request = (
        strategy_for(traits)
        .prompt(enormous if has_files else replace(enormous, folder=None))
        .request
    )
    used = tokens.count(request.system + request.prompt + request.prefill)
    assert used + (request.max_output_tokens or 500) <= traits.context_tokens
    assert "Fix b.js" in request.prompt
    assert traits.small or request.prompt.endswith(OFFER)


@pytest.mark.parametrize("has_files", [True, False])
@pytest.mark.parametrize("traits", [Traits(8192), SMALL, Traits(8192, explores=True)])
def test_the_users_words_are_whole_or_the_prompt_is_refused(tmp_path, traits, has_files):
    folder, strategy, whole = write_files(tmp_path, SHOP), strategy_for(traits), []
    for rules in range(50, 600, 50):
        task, system = ("\n".join(f"{kind} {n} holds." for n in range(rules)) for kind in "AB")
        brief = Brief(task, "pytest", SHOP_FAILS, folder if has_files else None, system=system)
        try:
            request = strategy.prompt(replace(brief, retry=Retry(advice=task))).request
        except TaskTooLong:
            continue
        assert (task in request.prompt, request.system) == (True, system)
        assert tokens.count(system + request.prompt) < 8192 - 2000
        whole.append(rules)
    assert 200 <= max(whole) < 500


@given(text=st.text(), repeats=st.integers(1, 200), budget=st.integers(-5, 300))
def test_fitted_text_fits(text, repeats, budget):
    fitted = tokens.fit(text * repeats, budget)
    assert tokens.count(fitted) <= max(budget, 0)
    assert fitted == text * repeats or not tokens.fits(text * repeats, budget)


def test_an_echo_of_the_prompt_is_neither_a_refusal_nor_an_edit(prompt_for, tmp_path):
    prompt = prompt_for(SHOP, SHOP_FAILS, task="Print:\nCANNOT: no disk")
    echo = prompt.request.prompt
    assert refusal(echo) is None
    assert refusal(f"{echo}\nCANNOT: the tests disagree") == "the tests disagree"
    with pytest.raises(EditError):
        apply_edits(echo, tmp_path, prompt.focus)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("I looked.\n\nCANNOT: `f` must be 1 and 2.", "`f` must be 1 and 2."),
        ("**CANNOT:** no key", "no key"),
        ("`CANNOT: no key`", "no key"),
        ("CANNOT:\nno key", "no key"),
        ("I CANNOT: be sure", None),
        ("Cannot: be sure", None),
        ("```\nCANNOT: a constant\n```", None),
    ],
)
def test_a_refusal_is_a_line_of_prose(reply, reason):
    assert refusal(reply) == reason


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (" 42\n", "42"),
        ("```python\n  x\ny\n```\n", "  x\ny"),
        ("Use:\n```\nx\n```", "Use:\n```\nx\n```"),
        ("```\nx\n```\n```\ny\n```", "```\nx\n```\n```\ny\n```"),
    ],
)
def test_only_a_lone_block_is_unwrapped(reply, answer):
    assert solution(reply) == answer


def test_the_approach_is_the_agents_sentence_or_else_its_change():
    diff = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-    x = 1\n+    x = 2\n"
    assert approach("Here is the fix:\n```\nx\n```\nCounted from one.", diff) == "Counted from one."
    assert approach("```python\nx = 2", diff) == "Replaced `x = 1` with `x = 2` in a.py"


def test_an_approach_shows_where_two_long_lines_differ():
    start = "total = " + "price + " * 12

    said = approach("", f"-{start}tax\n+{start}fee\n")

    assert "tax` with" in said
    assert said.endswith("fee`")
