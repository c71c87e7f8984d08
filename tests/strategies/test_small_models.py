from dataclasses import replace

import pytest

from selfmend import Retry
from selfmend.checks.spectrum import Called, Spectrum
from selfmend.code.edits.editor import apply_edits
from selfmend.code.paths import is_test
from selfmend.core.check import Location
from tests.support.briefs import SHOP, SHOP_FAILS, SMALL, attempt, failing


def stalled(count):
    return tuple(attempt(number + 1, kind="repeat") for number in range(count))


def test_the_reply_is_begun_bounded_and_applies_as_it_ends(prompt_for, tmp_path):
    prompt = prompt_for(SHOP, SHOP_FAILS, SMALL)
    request = prompt.request
    assert request.prefill.startswith("```python\ndef total")
    assert "\n```" in request.stop
    assert request.max_output_tokens < 400
    assert "assert 8.0 == 12" in request.prompt
    assert "def label" not in request.prompt
    assert "CANNOT" not in request.prompt
    reply = "```python\ndef total(prices):\n    return 12"
    assert apply_edits(reply, tmp_path, prompt.focus) == ["src/shop/pricing.py"]


def test_failures_move_the_focus_through_the_suspects(prompt_for):
    names = [prompt_for(SHOP, SHOP_FAILS, SMALL, history=stalled(n)).focus.name for n in range(8)]
    assert names[:2] == ["total", "add_tax"]
    assert "RATE" in names
    assert "send" not in names


def test_progress_starts_the_turns_again(prompt_for):
    better = attempt(2, 0.5)
    prompt = prompt_for(SHOP, SHOP_FAILS, SMALL, history=(*stalled(1), better), base=better)
    assert prompt.focus.name == "total"


def test_the_innermost_frame_is_suspected_first(prompt_for):
    crash = failing(
        "TypeError", "tests/test_shop.py:5", "src/shop/pricing.py:9", "src/shop/tax.py:5"
    )
    prompt = prompt_for(SHOP, crash, SMALL)
    assert prompt.focus.name == "add_tax"
    assert "RATE = 0.2" in prompt.request.prompt


def test_a_retry_keeps_the_prompt_and_changes_the_sampling(prompt_for):
    files, verdict = {"a.py": "def f():\n    return 1\n"}, failing("no", "a.py:2")
    first, again, retry, other = (
        prompt_for(files, verdict, SMALL, **more).request
        for more in ({}, {}, {"history": stalled(1)}, {"seed": 1})
    )
    assert first == again
    assert first.prompt == retry.prompt
    assert retry.temperature > first.temperature
    assert len({first.seed, retry.seed, other.seed}) == 3


def test_a_line_outside_any_definition_can_be_fixed(prompt_for, tmp_path):
    files = {"a.py": "import jsno\n\n\ndef f():\n    pass\n"}
    prompt = prompt_for(files, failing("No module named 'jsno'", "a.py:1"), SMALL)
    apply_edits(prompt.request.prefill + "import json", tmp_path, prompt.focus)
    assert (tmp_path / "a.py").read_text() == files["a.py"].replace("jsno", "json")


@pytest.mark.parametrize(
    ("message", "path", "name"),
    [
        ("cannot import name 'refund' from 'shop.tax'", "src/shop/tax.py", "refund"),
        ("module 'shop.mail' has no attribute 'queue'", "src/shop/mail.py", "queue"),
        ("No module named 'shop.stock'", "src/shop/stock.py", ""),
    ],
)
def test_what_is_missing_is_asked_for(prompt_for, tmp_path, message, path, name):
    prompt = prompt_for(SHOP, failing(message, "tests/test_shop.py:1"), SMALL)
    assert (prompt.focus.path, prompt.focus.name) == (path, name)
    assert "def test_two_items" in prompt.request.prompt
    assert apply_edits(f"```python\ndef {name or 'f'}():\n    pass", tmp_path, prompt.focus) == [
        path
    ]


def test_a_function_too_long_to_rewrite_is_offered_in_pieces(prompt_for):
    body = "".join(f"    total += {n} * weights[{n}]\n" for n in range(900))
    prompt = prompt_for({"a.py": f"def f():\n{body}"}, failing("no", "a.py:500"), SMALL)
    assert 499 in prompt.focus.lines


def test_tests_go_to_a_new_test_file(prompt_for):
    prompt = prompt_for(SHOP, None, SMALL, "Add a discount to `total`.", role="tests")
    assert is_test(prompt.focus.path)
    assert prompt.focus.path not in SHOP
    assert "from shop import checkout" in prompt.request.prompt


def test_a_method_is_begun_with_its_decorators_and_up_to_its_name(prompt_for):
    files = {"a.py": "class A:\n    @cache\n    def f(self):\n        pass\n"}
    request = prompt_for(files, failing("0 != 1", "a.py:4"), SMALL).request
    assert request.prefill == "```python\n@cache\ndef f"
    assert "class A:" in request.prompt


def test_a_new_file_can_come_from_the_task_or_a_failed_import(prompt_for):
    assert prompt_for({}, None, SMALL, "For Node.js, write lib/slug.js").focus.path == "lib/slug.js"
    missing = failing("Cannot find module '../lib/date'", "test/a.test.js:1")
    assert prompt_for({"test/a.test.js": "x"}, missing, SMALL).focus.path == "lib/date.js"


DOCUMENTED = {
    "tax.py": 'def net(price):\n    """Without tax."""\n    return price + 1\n',
    "test_tax.py": "from tax import net\n\n\ndef test_net():\n    assert net(6) == 5\n",
}
NET_FAILS = failing("`net(6)` returned 7, expected 5\nassert 7 == 5", "test_tax.py:5")


def test_a_docstring_is_written_for_the_model_and_a_failure_is_said_once(prompt_for):
    request = prompt_for(DOCUMENTED, NET_FAILS, SMALL).request

    assert request.prefill == '```python\ndef net(price):\n    """Without tax."""\n   '
    assert "returned 7" in request.prompt
    assert "assert 7" not in request.prompt


def test_a_hidden_function_is_written_from_its_docstring_and_its_tests(prompt_for):
    request = prompt_for(DOCUMENTED, NET_FAILS, SMALL, retry=Retry(hide=True)).request

    assert "price + 1" not in request.prompt + request.prefill
    assert "Without tax." in request.prompt
    assert "assert net(6) == 5" in request.prompt


def test_code_that_follows_a_small_models_reasoning_applies(prompt_for, tmp_path):
    prompt = prompt_for(DOCUMENTED, NET_FAILS, SMALL, retry=Retry(reasoning="algorithm"))
    reply = f"{prompt.request.prefill} Subtract.\n```python\ndef net(price):\n    return price - 1"

    assert apply_edits(reply, tmp_path, prompt.focus) == ["tax.py"]


def test_a_function_from_another_file_is_shown_with_the_one_that_calls_it(prompt_for):
    prompt = prompt_for(SHOP, SHOP_FAILS, SMALL)

    assert prompt.focus.name == "total"
    assert "src/shop/tax.py\n```python\ndef add_tax(price):" in prompt.request.prompt


@pytest.mark.parametrize(
    ("hide", "told"),
    [(False, "`add_tax(price=10)` returned 8.0."), (True, "`add_tax(price=10)` is called.")],
)
def test_a_deep_function_is_shown_with_its_real_input(prompt_for, hide, told):
    files = {
        **SHOP,
        "src/shop/tax.py": 'def add_tax(price):\n    """Adds 20%."""\n    return 8.0\n',
    }
    called = Called(Location("src/shop/tax.py", 1), 1, "add_tax(price=10)", "8.0")

    prompt = prompt_for(
        files, SHOP_FAILS, SMALL, spectrum=Spectrum((called,)), retry=Retry(hide=hide)
    )

    assert prompt.focus.name == "add_tax"
    assert told in prompt.request.prompt


def test_a_reply_is_not_begun_with_half_of_a_token(prompt_for, tmp_path):
    files = {"box.py": "class Box:\n    def __len__(self):\n        return 0\n"}
    called = Called(Location("box.py", 2), 1)

    prompt = prompt_for(files, failing("0 != 1", "box.py:3"), SMALL, spectrum=Spectrum((called,)))
    apply_edits(f"{prompt.request.prefill}__(self):\n    return 1", tmp_path, prompt.focus)

    assert prompt.request.prefill.endswith("def __len")
    assert (tmp_path / "box.py").read_text() == files["box.py"].replace("0", "1")


def test_a_variable_that_only_shares_a_tests_name_is_not_the_first_suspect(prompt_for):
    files = {
        "index.js": "function isFlag(word) {\n  return false;\n}\nmodule.exports = isFlag;\n",
        "example/use.js": "var answer = 2 * 21;\nconsole.log(answer);\n",
        "test/flags.js": "var answer = require('../')('-v');\nt.ok(answer);\n",
    }

    prompt = prompt_for(files, failing("should be truthy", "test/flags.js:2"), SMALL)

    assert prompt.focus.path == "index.js"


DOCTESTS = "".join(f"    >>> net({n})\n    {n - 1}\n" for n in range(150))
LONG = {
    **DOCUMENTED,
    "tax.py": f'def net(price):\n    """Without tax.\n\n{DOCTESTS}    """\n'
    "    # One is the tax.\n    tax = 1\n    return price + tax\n",
}
LOCAL = replace(SMALL, finishes_lines=True)


def test_a_long_docstring_is_neither_shown_nor_rewritten(prompt_for, tmp_path):
    prompt = prompt_for(LONG, NET_FAILS, SMALL)
    reply = f"{prompt.request.prefill} = 1\nreturn price - tax"

    assert ">>>" not in prompt.request.prompt + prompt.request.prefill
    apply_edits(reply, tmp_path, prompt.focus)
    assert (tmp_path / "tax.py").read_text() == LONG["tax.py"].replace("+ tax", "- tax")


def test_a_garbled_docstring_in_a_repair_is_put_back(prompt_for, tmp_path):
    prompt = prompt_for(DOCUMENTED, NET_FAILS, SMALL)
    reply = '```python\ndef net(price):\n  """Nets.\n  >>> 1\n  """\n  return price - 1'

    apply_edits(reply, tmp_path, prompt.focus)

    expected = 'def net(price):\n  """Without tax."""\n  return price - 1\n'
    assert (tmp_path / "tax.py").read_text() == expected


@pytest.mark.parametrize(
    ("traits", "screens", "asks_for_lines"),
    [
        (LOCAL, True, [False, True, True, False, True]),
        (LOCAL, False, [False] * 5),
        (SMALL, True, [False] * 5),
    ],
)
def test_two_calls_of_three_ask_for_lines_if_they_will_be_screened(
    prompt_for, traits, screens, asks_for_lines
):
    prompts = (
        prompt_for(LONG, NET_FAILS, traits, screens=screens, history=stalled(n)) for n in range(5)
    )
    assert [bool(prompt.request.line_starts) for prompt in prompts] == asks_for_lines


def test_only_rewritten_lines_that_are_new_and_parse_are_offered(prompt_for):
    prompt = prompt_for(LONG, NET_FAILS, LOCAL, screens=True, history=stalled(1))
    starts = [start.rpartition("\n")[2] for start in prompt.request.line_starts]
    endings = [" price  + tax", " price - (", " price - tax", " price - tax"]
    reply = "\n".join(start + ending for start, ending in zip(starts, endings, strict=False))

    assert starts[:4] == ["return"] * 4
    assert set(starts) == {"return", "tax"}
    assert [hunk.lines for hunk in prompt.alternatives(reply)] == [("    return price - tax",)]
