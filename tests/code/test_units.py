import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.code.units import outline

TYPESCRIPT = """\
import {
  a,
} from "a";
/* function commented() {
} */
@Component({
  name: "cart",
})
export class Cart<T> {
  @Input()
  total(
    tax: number,
  ): string {
    return `
}`;
  }
  #total() {}
  static async load() {}
}
describe("cart", () => {
  const cart = 1;
});
"""
GO = """\
package shop
import (
\t"os"
)
const (
\tA = 1
)
type Cart[T any] struct {
}
func (c *Cart[T]) Total() int {
loop:
\treturn 1
}
"""
RUST = """\
#[derive(Debug)]
/// A cart.
pub struct Cart<T>(T);
impl<T: Into<u8>> fmt::Debug for Cart<T> {
    fn total(&self) -> u8
    where
        T: Copy,
    {
        1
    }
}
cfg_unix! {
    fn open() {
    }
}
"""
JAVA = """\
package shop;
import java.util.List;
public class Cart {
  private static final int MOST = 3;
  Cart() {}
  @Override
  public static <T>
  List<T> total(int tax)
      throws Exception {
    return null;
  }
}
"""
FILES = {
    "a.ts": (
        TYPESCRIPT,
        "import  0-3, class Cart 5-19, function Cart.total 9-16, function Cart.#total 16-17, "
        "function Cart.load 17-18, value cart 20-21",
    ),
    "a.tsx": ("export const A = () => (\n<p>it's</p>\n);\n", "value A 0-3"),
    "a.js": ("const a = require('a');\nfunction* f() {\n}\n", "import  0-1, function f 1-3"),
    "a.go": (GO, "import  1-4, value Cart 7-9, function Cart.Total 9-13"),
    "a.rs": (
        RUST,
        "value Cart 0-3, class Cart 3-11, function Cart.total 4-10, function open 12-14",
    ),
    "A.java": (
        JAVA,
        "import  1-2, class Cart 2-12, value Cart.MOST 3-4, function Cart.Cart 4-5, "
        "function Cart.total 5-11",
    ),
    "a.kt": ("class Cart {\n  fun total() {\n  }\n}\n", "class Cart 0-4, function Cart.total 1-3"),
}


def summary(path, text):
    return ", ".join(f"{u.kind} {u.name} {u.start}-{u.end}" for u in outline(path, text))


@pytest.mark.parametrize("path", FILES)
def test_definitions_are_found_with_their_lines(path):
    text, expected = FILES[path]
    assert summary(path, text) == expected


def test_a_header_is_the_first_line_below_the_decorators():
    assert outline("a.ts", TYPESCRIPT)[1].header == 8
    assert outline("A.java", JAVA)[-1].header == 6


def test_a_missing_brace_does_not_take_in_the_next_definition():
    text = "func f() {\n\tif a {\n}\nfunc g() {\n}\n"
    assert summary("a.go", text) == "function f 0-3, function g 3-5"


@given(st.sampled_from(list(FILES)), st.data())
def test_units_lie_within_any_text(path, data):
    whole = FILES[path][0].splitlines()
    gap = data.draw(st.slices(len(whole)))
    whole[gap] = [data.draw(st.sampled_from(["", "é\ud800", "// é"]))] * len(whole[gap])
    for unit in outline(path, "\n".join(whole)):
        assert 0 <= unit.start <= unit.header < unit.end <= len(whole)
