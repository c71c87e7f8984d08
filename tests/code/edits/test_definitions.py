import pytest

from selfmend.code.edits.editor import Focus
from selfmend.code.edits.pending import EditError

CART = '''\
"""A cart."""

import json

RATE = 0.1


class Cart:
    def __init__(self):
        self.prices = []

    @property
    def total(self):
        """With tax."""
        return sum(self.prices)

    def dump(self):
        return json.dumps(self.prices)


def cheapest(prices):
    return max(prices)


if __name__ == "__main__":
    print(Cart().total)
'''
TAXED = CART.replace("sum(self.prices)", "sum(self.prices) * (1 + RATE)")


@pytest.fixture
def change(edit):
    def run(code, name="", text=CART, path="cart.py"):
        return edit({path: text.encode()}, f"```\n{code}\n```", Focus(path, name))[path]

    return run


def test_a_function_replaces_its_namesake_and_nothing_else(change):
    assert change("def cheapest(prices):\n    return min(prices)") == CART.replace("max", "min")


@pytest.mark.parametrize(
    "code",
    [
        "def total(self):\n    return sum(self.prices) * (1 + RATE)",
        "    @property\n    def total(self):\n        return sum(self.prices) * (1 + RATE)",
        "class Cart:\n    # ... other methods unchanged ...\n"
        "    def total(self):\n        return sum(self.prices) * (1 + RATE)",
        "class Cart:\n    def __init__(self):\n        ...\n\n"
        "    def total(self):\n        return sum(self.prices) * (1 + RATE)\n\n"
        "    def dump(self): ...",
    ],
)
def test_a_method_keeps_its_class_depth_decorator_and_docstring(change, code):
    assert change(code) == TAXED


def test_a_labelled_function_does_not_replace_the_file(edit):
    reply = "cart.py\n```python\ndef cheapest(prices):\n    return min(prices)\n```"
    assert edit({"cart.py": CART}, reply)["cart.py"] == CART.replace("max", "min")


def test_imports_and_helpers_stay_and_usage_examples_go(change):
    text = change(
        "import math\nimport unittest\nfrom cart import Cart\nFLOOR = 1\n"
        "def cheapest(prices):\n    return _round(min(prices))\n"
        "def _round(price):\n    return max(FLOOR, math.floor(price))\n"
        "def test_cheapest():\n    assert cheapest([2]) == 2\n"
        "prices = [1, 2]\nprint(cheapest(prices))\ntest_cheapest()"
    )
    module = {"__name__": "cart"}
    exec(text, module)
    assert module["cheapest"]([2.5, 3]) == 2
    assert text.startswith('"""A cart."""\n\nimport json\nimport math\n\nRATE')
    assert not {"prices", "test_cheapest", "unittest"} & set(module)


def test_a_first_import_goes_above_a_first_helper(change):
    code = "import re\ndef f():\n    return g()\ndef g():\n    return re"
    assert change(code, "f", "def f():\n    pass\n") == (
        "import re\n\n\ndef g():\n    return re\n\n\ndef f():\n    return g()\n"
    )


def test_a_constant_is_a_definition(change):
    assert change("RATE = 0.2") == CART.replace("0.1", "0.2")


def test_missing_functions_and_methods_are_added_where_they_belong(change):
    assert "    return 1\n\n\nif __name__" in change("def one():\n    return 1", "one")
    added = change("def clear(self):\n    self.prices = []", "Cart.clear")
    assert "dumps(self.prices)\n\n    def clear(self):\n        self.prices = []\n" in added


def test_a_method_of_several_classes_needs_the_focus(change):
    text = "class A:\n    def f(self):\n        pass\nclass B:\n    def f(self):\n        pass\n"
    code = "def f(self):\n    return 1"
    with pytest.raises(EditError, match="several classes"):
        change(code, "", text)
    assert change(code, "A.f", text) == text.replace("pass", "return 1", 1)


def test_a_getter_is_not_mistaken_for_its_setter(change):
    text = (
        "class A:\n    @property\n    def x(self):\n        return 0\n"
        "    @x.setter\n    def x(self, value):\n        pass\n"
    )
    assert change("@property\ndef x(self):\n    return 1", "A.x", text) == text.replace("0", "1")


def test_indenting_a_method_leaves_its_strings_alone(change):
    assert '        return """a\nb"""\n' in change('def dump(self):\n    return """a\nb"""')


def test_a_file_that_uses_tabs_gets_tabs(change):
    text = "class A:\n\tdef f(self):\n\t\treturn 0\n"
    assert change("def f(self):\n    return 1", "", text) == text.replace("0", "1")


def test_a_syntax_error_can_be_repaired_by_name(change):
    broken = CART.replace("def cheapest(prices):", "def cheapest(prices)")
    assert change("def cheapest(prices):\n    return max(prices)", "cheapest", broken) == CART


def test_lines_without_a_name_are_replaced_by_position(edit):
    focus = Focus("cart.py", lines=range(2, 3), prefilled=True)
    text = edit({"cart.py": CART}, "```python\nimport json, os", focus)["cart.py"]
    assert text == CART.replace("import json", "import json, os")


@pytest.mark.parametrize(
    ("path", "before", "code", "after"),
    [
        (
            "a.js",
            "const x = 1;\n",
            "export function f(a) {\n  if (a) {\n    return OLD;\n  }\n}",
            "",
        ),
        ("a.ts", "", "export const f = (\n  a: number,\n) => {\n  return OLD;\n};", "let y = 2;\n"),
        ("a.go", "package a\n\n", "func (c *Cart) F() int {\n\treturn OLD\n}", "\nfunc G() {}\n"),
        (
            "a.rs",
            "impl A {\n",
            "    pub fn f(&self) -> u8 {\n        OLD\n    }",
            "    fn g() {}\n}\n",
        ),
        (
            "A.java",
            "class A {\n",
            "  int f(int a) {\n    return OLD;\n  }",
            "  void g() {\n  }\n}\n",
        ),
        ("a.rb", "def g\nend\n", "def f(a)\n  OLD\nend", ""),
    ],
)
def test_other_languages_are_spliced(change, path, before, code, after):
    text = f"{before}{code}\n{after}"
    assert change(code.replace("OLD", "NEW"), "", text, path) == text.replace("OLD", "NEW")


def test_an_import_or_helper_in_a_block_of_its_own_is_found(edit):
    reply = (
        "Add:\n```python\nimport math\n```\nand\n```python\ndef low(p):\n    return min(p)\n```\n"
        "then:\n```python\ndef cheapest(prices):\n    return math.floor(low(prices))\n```"
    )
    module = {"__name__": "cart"}
    exec(edit({"cart.py": CART}, reply, Focus("cart.py"))["cart.py"], module)
    assert module["cheapest"]([3, 2.5]) == 2


def test_beside_the_definition_asked_for_only_what_it_uses_is_added(change):
    code = (
        "def dump(self):\n    return self.text()\ndef text(self):\n    pass\ndef spare():\n    pass"
    )
    text = change(code, "Cart.dump")
    assert "\n    def text(self):" in text
    assert "spare" not in text
