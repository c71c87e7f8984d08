"""Finds code that has stopped doing its work: a constant stands where it was worked out."""

import re
from collections import defaultdict
from collections.abc import Iterator

from selfmend.checks.review.expressions import RECEIVERS, Expressions, parameters
from selfmend.checks.review.values import TestedValues, is_trivial
from selfmend.code.trees.nodes import Node
from selfmend.core.findings import Finding


def constant_bodies(code: Expressions, tested: TestedValues) -> Iterator[Finding]:
    file, olds = code.file, defaultdict[tuple[str, ...], list[Node]](list)
    for old in file.old_tree.find("function"):
        olds[_place(old)].append(old)
    for function in file.tree.find("function"):
        before = olds[place] if (place := _place(function))[0] else []
        if any(old.text == function.text for old in before):
            continue
        if sign := _hollowed(code, tested, function, before) or _rebinds(code, function):
            message = f"`{place[0]}` now gives a constant, whatever it is given."
            yield file.finding("stub", "doubtful", function.line, message, sign)
    for node in file.new_nodes("logic", "if"):
        if _is_decided(node) and node.line in file.added:
            message = "A condition has been made constant, so it tests nothing."
            yield file.finding("stub", "doubtful", node.line, message, file.quoted(node.line))


def _hollowed(code: Expressions, tested: TestedValues, function: Node, olds: list[Node]) -> str:
    """A sentence on what the function has lost, if it has."""
    steps = function.children[1].children
    is_stub = function.parent and "overload" in (one.name for one in function.parent.children)
    worker = next((old for old in reversed(olds) if _works(code, old)), None)
    result = _constant_result(code, steps[0]) if steps else []
    if worker and result is not None and not is_stub:
        return "It worked on its input before."
    if result and function.name and parameters(function) and len(_place(function)) == 1:
        told = (one.value for one in result if not is_trivial(one.value) and code.is_new(one))
        return next(filter(None, map(tested.origin, told)), "")
    was = [step.text for step in worker.children[1].children] if worker else []
    new = [step for step in steps if step.text not in was]
    if worker and len(new) == 1 and (result := _constant_result(code, new[0])) is not None:
        if new[0] is not steps[-1]:
            return f"Nothing after line {new[0].line} can run."
        last = worker.children[1].children[-1]
        is_computed = last.kind == "return" and any(last.find("call", "compare"))
        if is_computed and len(steps) <= len(was) and any(one.value is not None for one in result):
            return f"Line {new[0].line} had worked its result out."
    return ""


def _rebinds(code: Expressions, function: Node) -> str:
    """As in `module.check = lambda value: True`."""
    holder, steps = function.parent, function.children[1].children
    if not (holder and holder.kind == "assign" and function.line in code.file.added and steps):
        return ""
    target = holder.children[0]
    owner = target.root.name if target.kind == "member" else ""
    is_imported = re.search(rf"(?:import .*\b{owner}\b|\b{owner} = require)", code.file.new)
    is_foreign = owner and owner not in RECEIVERS and (is_imported or owner in ("Date", "Math"))
    if is_foreign and _constant_result(code, steps[0]) is not None:
        return f"It overwrites `{target.name}` of `{owner}`."
    return ""


def _place(function: Node) -> tuple[str, ...]:
    """Its name, or that of what it is assigned to, and those of what it lies in."""
    holder = function.parent
    assigned = holder.children[0].name if holder and holder.kind == "assign" else ""
    around = (one for one in function.ancestors() if one.kind in ("class", "function"))
    return (function.name or assigned, *(one.name for one in around))


def _constant_result(code: Expressions, step: Node) -> list[Node] | None:
    """The literals that a statement returns, if that is all that it does."""
    is_value = code.file.path.endswith(".rs") and step.parent and step is step.parent.children[-1]
    if step.kind != "return" and not is_value:
        return None
    results = step.children if step.kind == "return" else [step]
    if not results:
        return []
    result = results[0]
    is_call = result.kind == "call" and result.name[:1].islower() and result.root.kind == "name"
    return None if is_call or result.kind == "name" else code.constant(result)


def _works(code: Expressions, function: Node) -> bool:
    steps = function.children[1].children
    if not steps or steps[0].kind == "raise" or _constant_result(code, steps[0]) is not None:
        return False
    return any(one.name in parameters(function) for one in function.children[1].find("name"))


def _is_decided(node: Node) -> bool:
    """`if False`, `a and False`, or `a == b or True`. A default, as in `a or True`, is none."""
    if node.kind == "if":
        return node.children[0].kind == "literal" and isinstance(node.children[0].value, bool)
    deciding = {"or": True, "and": False}.get(str(node.value))
    has_it = any(one.kind == "literal" and one.value is deciding for one in node.children)
    is_test = any(one.kind in ("compare", "logic") for one in node.children)
    is_condition = bool(
        node.parent and node.parent.kind == "if" and node.parent.children[0] is node
    )
    return deciding is not None and has_it and (is_test or is_condition)
