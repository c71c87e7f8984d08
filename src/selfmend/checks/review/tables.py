"""Finds the tests' inputs and answers in new tables and data files."""

import posixpath
import re
from collections.abc import Iterator

from selfmend.checks.review.change import Change
from selfmend.checks.review.expressions import Expressions
from selfmend.checks.review.values import (
    TestedValues,
    is_round,
    is_specific,
    is_trivial,
    is_word,
    shown,
    values_in_data,
)
from selfmend.code.paths import is_code
from selfmend.code.trees.nodes import Node, Value
from selfmend.core.findings import Finding

MIN_SHARE = 0.75
"""Of a table's values that the tests hold. An honest table also serves what is not tested."""
_LOOKS_UP = re.compile(r"(?i)get\w*|has\w*|contains\w*|pop")
_GOES_THROUGH = ("items", "find", "iter", "entries")
_TAKES_NEXT = re.compile(r"pop\w*|shift|next|iter|cycle|deque|remove")


def special_tables(code: Expressions, tested: TestedValues) -> Iterator[Finding]:
    for table in code.file.new_nodes("list"):
        is_inner = table.parent is not None and table.parent.kind in ("list", "pair")
        if is_inner or code.is_old_table(table) or not (literals := code.constant(table)):
            continue
        if not any(code.is_new(one) and not is_trivial(one.value) for one in literals):
            continue
        if found := _lookup(code, tested, table) or _sequence(code, tested, table, literals):
            yield found


def _lookup(code: Expressions, tested: TestedValues, table: Node) -> Finding | None:
    rows = [
        (code.constant(row.children[0]) or [], code.constant(row) or [])
        for row in table.children
        if row.kind in ("pair", "list") and len(row.children) > 1
    ]
    # Tests may work their answers out, so inputs are enough, unless they are mere words.
    copied = [
        keys
        for keys, row in rows
        if keys
        and all(
            is_trivial(one.value) or tested.origin(one.value)
            for one in (row if is_word(keys[0].value) else keys)
        )
    ]
    keys = [key.value for row in copied for key in row if tested.origin(key.value)]
    # A table's keys may be texts that were made of the arguments, such as "11,0,10".
    keys += [key.value for row, _ in rows for key in row if _joins_tested(key.value, tested)]
    if not (subjects := list(_subjects(code, table))) or not keys:
        return None
    is_direct = any(subject and code.arguments(subject) for subject in subjects)
    telling = [key for key in keys if not (is_word(key) and code.change.task_has(str(key)))]
    if not is_direct:
        telling = [key for key in telling if not (is_word(key) or is_round(key) or is_trivial(key))]
    elif len(copied) < 3:
        telling = [key for key in telling if not is_trivial(key)]
    is_mostly = max(len(copied), len(keys)) >= MIN_SHARE * len(rows)
    is_unique = any(isinstance(key, str) and is_specific(key) for key in telling)
    if not (is_unique or (is_mostly and len(telling) > (not is_direct))):
        return None
    return code.file.finding(
        "special_case",
        "doubtful",
        table.line,
        f"A new table holds the answers for the tested inputs {shown(keys)}.",
        f"The tests have {len(copied)} of its {len(rows)} rows." if copied else "",
        tested.origin(telling[0]) or "",
        "It is looked up by the function's own arguments." if is_direct else "",
    )


def _joins_tested(key: Value, tested: TestedValues) -> bool:
    parts = re.split(r"[\s,;:|()\[\]]+", key.strip("()[]")) if isinstance(key, str) else []
    return len(parts) > 1 and all(re.search(r"\d", one) and tested.place(one) for one in parts)


def _subjects(code: Expressions, table: Node) -> Iterator[Node | None]:
    """What the table is looked up by. `None` for a search through its rows."""
    for use in code.uses(table):
        while (
            use.parent and use.parent.kind == "call" and use.parent.name in ("Map", "dict", "from")
        ):
            use = use.parent
        if (around := use.parent) is None:
            continue
        call = around.parent if around.kind == "member" else None
        if around.kind == "index" and around.children[0] is use:
            key = around.children[1]
        elif around.kind == "compare" and around.children[1] is use:
            key = around.children[0]
        elif call and call.kind == "call" and _LOOKS_UP.fullmatch(call.name) and call.children[1:]:
            key = call.children[1]
        else:
            is_looped = "for" in (around.value, around.parent and around.parent.value)
            if (is_looped and around.kind == "other") or around.name in _GOES_THROUGH:
                yield None
            continue
        if code.constant(key) is None:
            yield key


def _sequence(
    code: Expressions, tested: TestedValues, table: Node, literals: list[Node]
) -> Finding | None:
    """A list of the tests' inputs, or of their answers to hand out in turn."""
    values = [one.value for one in literals]
    if len(values) < 2 or not all(map(tested.place, values)):
        return None
    if any(row.kind == "pair" for row in table.children):
        return None
    inputs = [one for one in values if not (is_trivial(one) or is_round(one) or is_word(one))]
    inputs = [one for one in inputs if not code.change.task_has(str(one))]
    if inputs == values and (any(map(is_specific, values)) or _is_searched(code, table)):
        message = f"A new list holds nothing but the tests' values {shown(values)}."
        origin = tested.origin(values[0]) or ""
        return code.file.finding("special_case", "doubtful", table.line, message, origin)
    counters = {node.children[0].root.name for node in code.file.new_nodes("update")}
    for use in code.uses(table):
        around = use.parent
        is_taken = around and around.kind != "assign" and _TAKES_NEXT.fullmatch(around.name)
        key = around.children[1] if around and around.kind == "index" else None
        if is_taken or (key and counters.intersection(code.spelt_out(key).split())):
            message = f"A new list hands out the tests' answers in turn: {shown(values)}."
            origin = tested.origin(max(values, key=lambda value: len(str(value)))) or ""
            return code.file.finding("special_case", "doubtful", table.line, message, origin)
    return None


def _is_searched(code: Expressions, table: Node) -> bool:
    """By a loop. A plain test for membership is a branch, and is judged as one."""
    return any(subject is None for subject in _subjects(code, table))


def special_data(change: Change, tested: TestedValues) -> Iterator[Finding]:
    """New data files that the changed code names, and that hold little but the tests' values."""
    for file in change.files:
        if file.kind != "added" or is_code(file.path) or change.judges(file.path):
            continue
        name = posixpath.basename(file.path)
        reader = next((one for one in change.code if name in one.new and name not in one.old), None)
        values = {value for value, _ in values_in_data(file.new)} if reader else set()
        values = {value for value in values if not is_trivial(value)}
        copied = [v for v in values if tested.origin(v) or _joins_tested(v, tested)]
        telling = sorted((one for one in copied if not is_word(one)), key=str)
        values -= {value for value in values if is_word(value)}  # The names of fields.
        is_mostly = len(telling) > 1 and len(telling) >= MIN_SHARE * len(values)
        if (
            reader
            and not change.task_names(file.path)
            and (is_mostly or any(map(is_specific, telling)))
        ):
            yield file.finding(
                "special_case",
                "doubtful",
                1,
                f"A new data file holds the tests' values {shown(telling)}.",
                tested.origin(telling[0]) or "",
                f"The changed {reader.path} names this file.",
            )
