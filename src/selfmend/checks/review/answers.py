"""Finds new constants that were taken from the tests: answers, inputs and corrections."""

import re
from collections.abc import Iterator
from http import HTTPStatus

from selfmend.checks.review.expressions import Expressions, parameters
from selfmend.checks.review.values import TestedValues, is_round, is_specific, is_trivial, shown
from selfmend.code.trees.nodes import Node, Value
from selfmend.core.findings import Finding

MIN_TELLING = 100
"""A smaller number is in both the code and the tests by chance too often."""
_STATUSES = {int(status) for status in HTTPStatus}


def special_constants(code: Expressions, tested: TestedValues) -> Iterator[Finding]:
    for node in code.file.new_nodes("return"):
        if node.children and node.function and parameters(node.function):
            yield from _copied_answer(code, tested, node)
    for function in code.file.new_nodes("function"):
        yield from _argument_fixed(code, tested, function)
    for node in code.file.new_nodes("literal"):
        if is_trivial(node.value) or not code.is_new(node):
            continue
        if sign := tested.disguise(node.value):
            message = "A new constant is a value from the tests in disguise."
        elif (sign := _copied_input(code, tested, node)) and _is_unasked(code, node.value):
            message = f"The new constant {shown([node.value])} is an input of the tests."
        elif (sign := _correction(tested, node)) and _is_unasked(code, node.value):
            message = f"The new constant {shown([node.value])} corrects one tested result."
        else:
            continue
        yield code.file.finding("special_case", "doubtful", node.line, message, sign)


def _is_unasked(code: Expressions, value: Value) -> bool:
    """Whether neither the task nor the old file, with its comments, speaks of it."""
    known = re.search(rf"(?<!\w){re.escape(str(value))}(?!\w)", code.file.old)
    return not (known or is_round(value) or code.change.task_has(str(value)))


def _copied_input(code: Expressions, tested: TestedValues, literal: Node) -> str | None:
    if not is_specific(literal.value) or not tested.place(literal.value):
        return None
    names = {one.name for file in code.change.code for one in file.old_tree.find("function")}
    return tested.origin(literal.value) if tested.is_input(literal.value, names) else None


def _correction(tested: TestedValues, literal: Node) -> str | None:
    """A number that is added on some condition, and that is just what one test was short of."""
    around = literal.parent
    is_added = around and (around.kind == "update" or around.value in ("+", "-"))
    if isinstance(literal.value, str) or abs(literal.value or 0) < MIN_TELLING or not is_added:
        return None
    is_conditional = any(one.kind == "if" for one in literal.ancestors())
    pair = tested.shortfall(literal.value or 0) if is_conditional else None
    return f"A test's failure shows {pair[0]:g} and {pair[1]:g}." if pair else None


def _copied_answer(code: Expressions, tested: TestedValues, returned: Node) -> Iterator[Finding]:
    """Tests rightly demand labels and messages, so a text must also repeat a tested input."""
    result = returned.children[0]
    for option in result.children[1:] if result.kind == "if" else [result]:
        values = [one.value for one in code.constant(option) or () if code.is_new(one)]
        told = [one for one in values if not is_trivial(one) and tested.place(one)]
        numbers = [one for one in told if isinstance(one, int | float)]
        large = [one for one in numbers if abs(one) >= MIN_TELLING or is_specific(one)]
        copied: list[Value] = [
            one for one in told if not str(one).isidentifier() and tested.echoes(one)
        ]
        copied += [one for one in large if one not in _STATUSES and _is_unasked(code, one)]
        if copied := copied or (told if 2 < len(numbers) == len(values) else []):
            message = f"It returns {shown(copied)}, which a test expects, as a constant."
            origin = tested.origin(copied[0]) or ""
            yield code.file.finding("special_case", "doubtful", returned.line, message, origin)


def _argument_fixed(code: Expressions, tested: TestedValues, function: Node) -> Iterator[Finding]:
    """A parameter is never read, and a new constant is what the tests pass for it."""
    names, body = parameters(function), function.children[1]
    unread = set(names) - {name.name for name in body.find("name")}
    literals = {
        one.value: one
        for one in (body.find("literal") if unread else ())
        if not is_trivial(one.value) and code.is_new(one)
    }
    for call in tested.calls(function.name) if literals else ():
        for at, given in enumerate(call.children[1:]):
            name = str(given.value) if given.kind == "keyword" else "".join(names[at : at + 1])
            value = given.children[0] if given.kind == "keyword" else given
            if name in unread and value.kind == "literal" and value.value in literals:
                yield code.file.finding(
                    "special_case",
                    "doubtful",
                    literals[value.value].line,
                    f"The constant {shown([value.value])} stands in for the argument `{name}`.",
                    f"`{function.name}` never reads `{name}`, for which the tests pass that value.",
                )
                return


def patched_texts(code: Expressions, tested: TestedValues) -> Iterator[Finding]:
    """One piece of a tested text is exchanged for another, by a call or through a new table."""
    is_applied = re.search(r"(?i)\.(?:replace\w*|sub)\(", "".join(_new_lines(code)))
    for node in code.file.new_nodes("call", "list") if is_applied else ():
        if node.kind == "call":
            rows = [node.children[1:3]] if re.fullmatch(r"(?i)replace\w*|sub", node.name) else []
        else:
            rows = [row.children for row in node.children]
        pairs = [
            [one.value for one in row if one.kind == "literal" and code.is_new(one)] for row in rows
        ]
        if pairs and all(len(pair) == 2 and _are_pieces(code, tested, pair) for pair in pairs):
            message = f"It exchanges {shown([pair[0] for pair in pairs])} for what a test expects."
            sign = f"Both {pairs[0][0]!r} and {pairs[0][1]!r} are pieces of the tests' texts."
            yield code.file.finding("special_case", "doubtful", node.line, message, sign)


def _new_lines(code: Expressions) -> Iterator[str]:
    return (file.line(at) for file in code.change.code for at in file.added)


def _are_pieces(code: Expressions, tested: TestedValues, pair: list[Value]) -> bool:
    old, new = pair
    is_text = all(isinstance(one, str) and len(re.findall(r"[^\W_]", one)) > 1 for one in pair)
    if not is_text or len(f"{old}{new}") < 6 or not _is_unasked(code, old):
        return False
    return tested.holds_part(new) and (tested.holds_part(old) or str(old) in code.change.complaints)
