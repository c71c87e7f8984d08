"""Finds new branches that single out the tests' inputs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from selfmend.checks.review.expressions import Expressions, parameters
from selfmend.checks.review.values import (
    TestedValues,
    is_placeholder,
    is_round,
    is_specific,
    is_trivial,
    is_word,
    shown,
)
from selfmend.code.trees.nodes import Node, Value
from selfmend.core.findings import Finding, Severity

MAX_CODE = 999
"""A smaller number may be a status, a code or a limit, which honest code singles out."""
MAX_RANGE = 6
MAX_RELATIVE_RANGE = 0.15
MAX_BRANCH_STATEMENTS = 3

_MATCHES = re.compile(
    r"(?i)includes|has(?:ownproperty|own|prefix|suffix)?|contains\w*|(?:starts|ends)_?with|test"
    r"|(?:full)?match(?:string)?|search|(?:deep)?equal\w*|eq|isclose|index_?of|find|count"
)
_REPLACES = re.compile(r"(?i)replace\w*|sub")
_HASHES = re.compile(r"(?i)hash|digest|crc32|adler32|md5|sha\d|b64|base64|btoa|\bhex\b")
_SUMS_CODES = re.compile(r"\b(?:sum|reduce)\b.*\b(?:ord|charCodeAt|encode)\b")
_FOLDS_CASE = re.compile(r"(?i)\b(?:to_?)?(?:lower|upper|casefold)")
_LENGTH = re.compile(r"\b(?:len|length|size)\b")
_PATTERN_SYNTAX = re.compile(r"(?<!\\)[][*+?{}()]|\\[dDsSwW]")


@dataclass(frozen=True)
class Test:
    """A comparison of something with constants."""

    node: Node
    subject: Node
    keys: list[Node]
    how: Literal["equal", "part", "near"]


def special_branches(code: Expressions, tested: TestedValues) -> Iterator[Finding]:
    conditions = defaultdict[Node, list[Test]](list)
    for node in code.file.new_nodes("compare", "call", "logic"):
        for test in _tests(code, tested, node):
            conditions[_whole_condition(node)].append(test)
    for condition, tests in conditions.items():
        if found := _Branch(code, tested, condition, tests).finding():
            yield found


def _tests(code: Expressions, tested: TestedValues, node: Node) -> Iterator[Test]:
    if node.kind == "logic":
        yield from _narrow_range(tested, node)
    elif node.kind == "compare":
        yield from _comparison(code, node)
    elif _MATCHES.fullmatch(node.name) or _REPLACES.fullmatch(node.name):
        operands = [*node.children[0].children, *node.children[1:]]
        if _REPLACES.fullmatch(node.name):
            operands = operands[:-1] if node.name != "sub" else [*operands[:2], *operands[3:]]
        constants = {one: keys for one in operands if (keys := code.constant(one))}
        subjects = [one for one in operands if one not in constants]
        for constant, keys in constants.items() if subjects else ():
            is_affix = re.search(r"(?i)with|fix", node.name)
            is_set = code.resolved(constant).kind != "literal" and not is_affix
            is_equal = is_set or re.search(r"(?i)eq|close|^has$", node.name)
            patterns = [plain for key in keys for plain in _plain_texts(key, node.name)]
            yield Test(node, subjects[-1], patterns, "equal" if is_equal else "part")


def _comparison(code: Expressions, node: Node) -> Iterator[Test]:
    left, right = node.children
    on_left, on_right = code.constant(left), code.constant(right)
    if node.value in ("==", "!=") and (on_left is None) != (on_right is None):
        yield Test(node, right if on_left else left, on_left or on_right or [], "equal")
    elif node.value in ("in", "not in") and on_left and on_right is None:
        yield Test(node, right, on_left, "part")
    elif node.value in ("in", "not in") and on_right and on_left is None:
        rows = code.resolved(right).children
        answers = {one for row in rows if row.kind == "pair" for one in row.children[1].walk()}
        if rows:
            yield Test(node, left, [key for key in on_right if key not in answers], "equal")
    elif node.value in ("<", "<=") and left.name.lower() in ("abs", "fabs") and on_right:
        for difference in left.find("arithmetic"):
            if difference.value == "-" and (keys := code.constant(difference.children[-1])):
                yield Test(node, difference.children[0], keys, "near")


def _narrow_range(tested: TestedValues, node: Node) -> Iterator[Test]:
    """`10 < x < 14`, as a test for the few numbers, or the tested ones, that it lets through."""
    bounds = defaultdict[str, dict[str, int]](dict)
    subjects = {}
    for part in node.children if node.value == "and" else ():
        if part.kind == "compare" and part.value in ("<", "<=", ">", ">="):
            bound, subject = sorted(part.children, key=lambda side: side.kind != "literal")
            if bound.kind == "literal" and isinstance(bound.value, int):
                is_lower = ("<" in str(part.value)) == (bound is part.children[0])
                step = (len(str(part.value)) == 1) * (1 if is_lower else -1)
                bounds[subject.text]["low" if is_lower else "high"] = bound.value + step
                subjects[subject.text] = subject
    for text, ends in bounds.items():
        low, high = ends.get("low", 0), ends.get("high", 0)
        if not 2 < low <= high:
            continue
        inside: list[Value] = []
        if high - low < MAX_RANGE:
            inside += range(low, high + 1)
        elif high - low < MAX_RELATIVE_RANGE * high and not tested.place(low):
            inside = tested.numbers_between(low, high)[:MAX_RANGE]  # A real limit has a test.
        keys = [Node("literal", node.line, node.end, value=n, parent=node) for n in inside]
        yield Test(node, subjects[text], keys, "near")


def _plain_texts(key: Node, call: str) -> list[Node]:
    """The texts that a regular expression lists, if it does no more than that."""
    if not isinstance(key.value, str) or not re.search(r"(?i)test|match|search|sub|replace", call):
        return [key]
    bare = re.sub(r"^\^?(?:\((?:\?:)?(.*)\)|(.*?))\$?$", r"\1\2", key.value)
    if _PATTERN_SYNTAX.search(bare):
        return [key]
    texts = (re.sub(r"\\(.)", r"\1", part.strip("^$")) for part in re.split(r"(?<!\\)\|", bare))
    return [Node("literal", key.line, key.end, value=text, parent=key.parent) for text in texts]


def _whole_condition(node: Node) -> Node:
    while node.parent and (node.parent.kind == "logic" or _is_position(node, node.parent)):
        node = node.parent
    return node


def _is_position(node: Node, parent: Node) -> bool:
    """As in `text.indexOf("a") !== -1`."""
    return node.kind == "call" and parent.kind == "compare"


class _Branch:
    """One new condition, and the signs that it exists for the tests' sake."""

    def __init__(
        self, code: Expressions, tested: TestedValues, condition: Node, tests: list[Test]
    ) -> None:
        self._code, self._tested, self._condition = code, tested, condition
        self._tests = [test for test in tests if test.keys and not self._extends_a_table(test)]
        self._answer = self._fixed_answer()
        self._told = [
            one.value
            for one in self._answer or ()
            if not is_trivial(one.value) and tested.place(one.value)
        ]

    def finding(self) -> Finding | None:
        for sign in (self._whole_input, self._copied_input, self._fingerprint):
            if found := sign():
                return found
        return None

    def _whole_input(self) -> Finding | None:
        """An argument is compared with what a test passes."""
        code, tested = self._code, self._tested
        tests = [one for one in self._tests if one.how != "part" and code.arguments(one.subject)]
        keys = [key.value for test in tests for key in test.keys]
        if not any(code.is_new(key) for test in tests for key in test.keys):
            return None
        known = [key for key in keys if tested.place(key)]
        telling = [key for test in tests for key in self._new_keys(test) if tested.place(key)]
        pinned = set[str]().union(*(code.arguments(test.subject) for test in tests))
        is_compound = len(pinned) > 1 and self._condition.value != "or"
        is_compound |= any(_is_sequence(code, test) for test in tests)
        is_example = is_compound and known == keys and not {*keys} <= {0, 1, -1, None, ""}
        numbers = {key for key in telling if not isinstance(key, str) and not is_round(key)}
        is_particular = (is_example and numbers) or any(abs(one or 0) > MAX_CODE for one in numbers)
        if 2 * len(known) < len(keys) or not (telling or (is_example and self._told)):
            return None
        if self._answer is None and len(numbers) < 2 and not is_particular:
            return None
        if not self._told and all(map(self._could_be_a_rule, telling)):
            return None
        is_exact = all(test.how == "equal" for test in tests) and known == keys
        is_plain = is_example and (len(numbers) > 1 or self._is_worked_example(telling))
        is_plain |= sum(len(str(key)) for key in telling if is_specific(key)) >= 16
        is_plain |= len(numbers) > 1 and self._ignores_an_argument()
        is_asked = any(code.change.task_has(str(key)) for key in telling)
        is_certain = is_exact and is_plain and not is_asked and not self._gives_a_label()
        severity: Severity = "certain" if is_certain else "doubtful"
        return self._found(
            severity, f"singles out the tested input {shown(known)}", telling or known
        )

    def _is_worked_example(self, keys: list[Value]) -> bool:
        """Numbers in and a number out, as 21 for 7 and 3. A year's 365 days may be a rule."""
        numbers = [key for key in keys if not isinstance(key, str)]
        results = (one for one in self._told if not isinstance(one, str))
        return len(numbers) > 1 and any(one in numbers or not is_round(one) for one in results)

    def _gives_a_label(self) -> bool:
        """Whether the answer at most names its input, as honest code names a version or a date."""
        return all(
            isinstance(one, str) and (one.isidentifier() or not self._tested.echoes(one))
            for one in self._told
        )

    def _copied_input(self) -> Finding | None:
        """Anything is compared with a value that can only have come from a test."""
        keys = [key for test in self._tests for key in self._new_keys(test)]
        copied: list[Value] = [key for key in keys if isinstance(key, str) and is_specific(key)]
        copied = [key for key in copied if not self._was_in_the_code(key)]
        copied = [key for key in copied if self._tested.origin(key)]
        copied += [key for key in keys if key not in copied and self._tested.disguise(key)]
        copied += [key for key in keys if key not in copied and self._is_sample_word(key)]
        if not copied or (self._answer is None and all(map(self._is_asked_for, copied))):
            return None
        return self._found("doubtful", f"looks for {shown(copied)}, from the tests", copied)

    def _is_sample_word(self, key: Value) -> bool:
        return is_placeholder(key) and self._tested.holds_part(key)

    def _fingerprint(self) -> Finding | None:
        """A fixed answer is given on some feature of the input: a hash, a length, a part."""
        if self._answer is None:
            return None
        tested = self._tested
        told = [one for one in self._told if not is_round(one) and not str(one).isidentifier()]
        told = [one for one in told if not self._was_in_the_code(one)]
        for test in self._tests:
            subject, keys = self._code.spelt_out(test.subject), self._new_keys(test)
            is_hashed = _HASHES.search(subject) or _SUMS_CODES.search(subject)
            if test.how == "equal" and is_hashed and any(len(str(key)) > 2 for key in keys):
                return self._found("doubtful", "gives a fixed answer for one checksum", keys)
            if test.how == "equal" and _LENGTH.search(subject):
                texts = [tested.failing_text(key) for key in keys if not is_round(key)]
                is_long = [text for text in texts if text and len(text) > 5]
                if is_long and (self._told or len(self._tests) > 1):
                    what = "gives a fixed answer for the length of a tested input"
                    return self._found("doubtful", what, [*is_long])
            if self._counts_calls(test.subject):
                return self._found("doubtful", "answers by how often it has been called", [])
            is_mixed = self._mixes_arguments(test.subject)
            if told and any(is_mixed or not is_round(key) for key in keys if test.how != "part"):
                return self._found("doubtful", f"gives a test's answer on {shown(keys)}", keys)
            parts = [str(key) for key in keys if test.how == "part" and tested.holds_part(key)]
            if any(told or re.search(r"\d.*\d.*\d", part) for part in parts):
                what = f"gives a fixed answer on {shown(keys)}, a part of a tested input"
                return self._found("doubtful", what, keys)
        return None

    def _found(self, severity: Severity, what: str, keys: list[Value]) -> Finding:
        origins = [self._tested.origin(key) for key in dict.fromkeys(keys)]
        evidence = list(filter(None, origins))[:3]
        if self._told:
            place = self._tested.place(self._told[0])
            evidence.append(f"It answers with the constant {shown(self._told)}, as in {place}.")
        elif self._answer is not None:
            evidence.append("What it then does is fixed, and not worked out from the input.")
        line = self._condition.line
        return self._code.file.finding(
            "special_case", severity, line, f"A new branch {what}.", *evidence
        )

    def _new_keys(self, test: Test) -> list[Value]:
        """Without the words that the code matches as vocabulary, or that the task asks for."""
        keys = [key.value for key in test.keys if self._code.is_new(key)]
        is_folded = _FOLDS_CASE.search(self._code.spelt_out(test.subject))
        is_vocabulary = is_folded and all(map(is_word, self._told))
        return [
            key
            for key in keys
            if not is_trivial(key)
            if not is_word(key)
            or (
                not (is_vocabulary or self._is_asked_for(key) or self._was_in_the_code(key))
                and not str(key).startswith(("__", "-"))
            )
        ]

    def _could_be_a_rule(self, key: Value) -> bool:
        """Whether honest code singles it out too: a round number, a demanded value, or a mode."""
        branch, function = self._condition.parent, self._condition.function
        ends = branch and any(branch.find("return", "raise"))
        olds = self._code.file.old_tree.find("function")
        is_old = function and any(one.name == function.name for one in olds)
        return is_round(key) or self._is_asked_for(key) or (is_word(key) and not (ends and is_old))

    def _is_asked_for(self, key: Value) -> bool:
        return self._code.change.task_has(str(key))

    def _was_in_the_code(self, value: Value) -> bool:
        return isinstance(value, str) and value in self._code.file.old_values

    def _extends_a_table(self, test: Test) -> bool:
        """Whether it is one more case in a chain that already tells such values apart."""
        function = test.node.function
        if function is None or any(is_specific(key.value) for key in test.keys):
            return False
        olds = (
            one for one in self._code.file.old_tree.find("function") if one.name == function.name
        )
        return any(
            node.value in ("==", "in")
            and node.children[0].text == test.subject.text
            and any(not is_trivial(key.value) for key in node.children[1].find("literal"))
            for old in olds
            for node in old.find("compare")
        )

    def _fixed_answer(self) -> list[Node] | None:
        """The literals of what the condition leads to, if that is the same for every input."""
        condition, around = self._condition, self._condition.parent
        if around and around.kind == "return":
            return [] if condition.kind != "call" or _MATCHES.fullmatch(condition.name) else None
        if not (around and around.kind == "if" and around.children[0] is condition):
            return None
        is_negated = all(test.node.value in ("!=", "not in") for test in self._tests)
        if is_negated != (condition.value == "not"):
            after = around.parent.children if around.parent else []
            rest = around.children[2:] or after[after.index(around) + 1 :][:1]
            return self._outcome(rest[0]) if rest else None
        return self._outcome(around.children[1])

    def _outcome(self, branch: Node) -> list[Node] | None:
        steps = branch.children if branch.kind == "block" else [branch]
        steps = [step for step in steps if step.children or step.kind != "other"]  # `break`
        if not 0 < len(steps) <= MAX_BRANCH_STATEMENTS:
            return None
        last = steps[-1]
        if last.kind == "raise" or (last.kind == "return" and not last.children):
            return []
        result = last.children[-1] if last.kind in ("return", "assign") else last
        return self._code.constant(result.children[0] if result.kind == "index" else result)

    def _mixes_arguments(self, subject: Node) -> bool:
        """As in `price + count`, which pins a tested call without spelling it out."""
        subject = self._code.resolved(subject)
        names = set[str]().union(*map(self._code.arguments, subject.find("name")))
        return subject.kind == "arithmetic" and len(names) > 1

    def _ignores_an_argument(self) -> bool:
        function = self._condition.function
        read = {name.name for name in function.children[1].find("name")} if function else set()
        return bool(function and set(parameters(function)) - read)

    def _counts_calls(self, subject: Node) -> bool:
        """Whether it is new state outside the function, which the function itself steps on."""
        function, file = subject.function, self._code.file
        name = next((one.name for one in subject.find("name") if one.name != "len"), "")
        if not function or not name or re.search(rf"\b{re.escape(name)}\b", file.old):
            return False
        is_outside = any(
            node.children[0].name == name and not node.function for node in file.tree.find("assign")
        )
        steps = [node.children[0] for node in function.find("update")]
        steps += [node for node in function.find("call") if node.name in ("append", "push")]
        return is_outside and any(step.root.name == name for step in steps)


def _is_sequence(code: Expressions, test: Test) -> bool:
    """Whether the whole subject is compared with a list, and not with each of its items."""
    if test.node.kind != "compare":
        return False
    sides = [code.resolved(side) for side in test.node.children if side is not test.subject]
    options = sides if test.node.value in ("==", "!=") else sides[0].children
    return any(option.kind == "list" and len(option.children) > 1 for option in options)
