"""Reads JavaScript, TypeScript, Go, Rust and Java into the shared tree, from tree-sitter's."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from selfmend.code.trees.nodes import Kind, Node, Value, case_of, negated, operation

if TYPE_CHECKING:
    from tree_sitter import Node as Source

_SHAPES: dict[str, tuple[Kind, tuple[str, ...]]] = {
    name: (cast(Kind, kind), tuple(fields.split()))
    for kind, fields, names in (
        ("if", "condition consequence alternative", "if_statement if_expression"),
        ("if", "condition consequence alternative", "ternary_expression"),
        ("assign", "left right", "assignment_expression assignment_statement"),
        ("assign", "left right", "short_var_declaration"),
        ("assign", "name value", "variable_declarator var_spec const_spec const_item static_item"),
        ("assign", "pattern value", "let_declaration"),
        ("update", "", "augmented_assignment_expression update_expression inc_statement"),
        ("update", "", "compound_assignment_expr"),
        ("return", "", "return_statement return_expression"),
        ("raise", "", "throw_statement"),
        ("index", "", "subscript_expression index_expression array_access"),
        ("list", "", "array object literal_value array_expression tuple_expression tuple_pattern"),
        ("list", "", "expression_list array_initializer"),
        ("pair", "", "pair keyed_element"),
        ("block", "", "program source_file statement_block block statement_list"),
        ("try", "", "try_statement"),
        ("catch", "body", "catch_clause"),
    )
    for name in names.split()
}  # fmt: skip
"""By a grammar's name for a node: its kind, and the fields to take, or none for all children."""
_PAIRS = ("assign", "index", "pair")
_WRAPPERS = re.compile(
    r"expression_(?:statement|list)|(?:parenthesized|as|satisfies|non_null|reference|await)_expression"
    r"|else_clause|literal_element|(?:lexical|variable|var|const)_declaration|export_statement"
)
_STRING = re.compile(r"(?:\w*_)?(?:string|char|character|rune)(?:_literal)?")
_NUMBER = re.compile(r"number|\w*(?:int|integer|float|floating_point|negative)_literal")
_FUNCTION = re.compile(
    r"(?:generator_)?function(?:_declaration|_expression|_item)?|arrow_function|func_literal"
    r"|method_(?:definition|declaration)|closure_expression"
)
_CONSTANTS = {"true": True, "false": False, "null": None, "nil": None, "undefined": None}
_COMPARISONS = {"===": "==", "!==": "!=", **{op: op for op in ("==", "!=", "<", "<=", ">", ">=")}}
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))")


def convert(source: Source) -> Node:
    found = _leaf(source) or _operation(source) or _access(source) or _compound(source)
    if found:
        return found
    parts = _parts(source)
    if _WRAPPERS.fullmatch(source.type) and (len(parts) == 1 or source.type == "as_expression"):
        return convert(parts[0])
    kind, fields = _SHAPES.get(source.type, ("other", ()))
    if source.type == "block" and [part.type for part in parts] == ["statement_list"]:
        return convert(parts[0])
    taken = list(filter(None, map(source.child_by_field_name, fields))) if fields else parts
    is_whole = len(taken) == 2 if kind in _PAIRS else len(taken) >= min(len(fields), 2)
    if kind == "other" or not is_whole:
        return _made("other", source, parts, "for" if source.type.startswith("for_") else None)
    node = _made(kind, source, taken)
    if before := source.child_by_field_name("initializer"):  # Go's `if v, ok := table[k]; ok`
        return _made("other", source, [before, node])
    return node


def _parts(source: Source | None) -> list[Source]:
    return [part for part in source.named_children if not part.is_extra] if source else []


def _text(source: Source | None) -> str:
    return ((source and source.text) or b"").decode(errors="replace")


def _made(kind: Kind, at: Source, parts: Iterable[Source | Node] = (), value: Value = None) -> Node:
    children = [part if isinstance(part, Node) else convert(part) for part in parts]
    return Node(kind, at.start_point[0] + 1, at.end_point[0] + 1, children, value)


def _leaf(source: Source) -> Node | None:
    kind = source.type
    if kind.endswith("identifier") or kind in ("this", "self"):
        return _made("name", source, value=_text(source).rpartition("::")[2])
    if kind in _CONSTANTS or kind == "boolean_literal":
        return _made("literal", source, value=_CONSTANTS.get(_text(source)))
    if kind == "regex":
        return _made("literal", source, value=_text(source.child_by_field_name("pattern")))
    if _STRING.fullmatch(kind) and all("substitution" not in one.type for one in _parts(source)):
        text = re.sub(r"""^[br]*#*["'`]|["'`]#*$""", "", _text(source))
        return _made(
            "literal", source, value=text if "raw" in kind else _ESCAPE.sub(_escaped, text)
        )
    if _NUMBER.fullmatch(kind):
        digits = re.sub(r"_|(?:[iu](?:\d+|size)|(?<=\d)f(?:32|64)|[nL])$", "", _text(source))
        with suppress(ValueError):
            return _made("literal", source, value=int(digits, 0))
        with suppress(ValueError):
            return _made("literal", source, value=float(digits))
    return None


def _escaped(escape: re.Match[str]) -> str:
    if code := escape[1] or escape[2] or escape[3]:
        return chr(int(code, 16))
    return {"n": "\n", "t": "\t", "r": "\r", "0": "\0"}.get(escape[4], escape[4])


def _operation(source: Source) -> Node | None:
    if source.type not in ("binary_expression", "unary_expression"):
        return None
    sign = next((_text(one) for one in source.children if not one.is_named), "")
    operands = list(map(convert, _parts(source)))
    if sign in ("&&", "||", "??", "!"):
        return _made("logic", source, operands, {"&&": "and", "!": "not"}.get(sign, "or"))
    if len(operands) == 1 and sign == "-":
        return negated(operands[0])
    if len(operands) != 2:
        return _made("other", source, operands, sign)
    if sign in _COMPARISONS or sign == "in":
        return _made("compare", source, operands, _COMPARISONS.get(sign, sign))
    return operation(sign, *operands)


def _access(source: Source) -> Node | None:
    parts, field = _parts(source), source.child_by_field_name
    match source.type:
        case "member_expression" | "selector_expression" | "field_expression" | "field_access":
            return _made("member", source, parts[:1], _text(parts[-1])) if parts else None
        case "call_expression" | "new_expression" if parts:
            return _made("call", source, [parts[0], *_parts(field("arguments"))])
        case "method_invocation":
            owner = filter(None, [field("object")])
            callee = _made(
                "member" if field("object") else "name", source, owner, _text(field("name"))
            )
            return _made("call", source, [callee, *_parts(field("arguments"))])
        case "composite_literal" if parts:
            return convert(parts[-1])
        case "macro_invocation" if parts:
            name, tokens = _text(parts[0]), list(map(convert, _parts(parts[-1])))
            if name == "matches" and tokens:
                return _made(
                    "compare", source, [tokens[0], _made("list", source, tokens[1:])], "in"
                )
            return (
                _made("list", source, tokens)
                if name == "vec"
                else _made("call", source, [parts[0], *tokens])
            )
    return None


def _compound(source: Source) -> Node | None:
    field = source.child_by_field_name
    body = field("body")
    if _FUNCTION.fullmatch(source.type) and body:
        listed = _parts(field("parameters")) or filter(None, [field("parameter")])
        names = _made("other", source, (name for one in listed for name in _bound(one)))
        block = convert(body)
        if block.kind != "block":
            block = _made("block", body, [_made("return", body, [block])])
        return _made("function", source, [names, block], _text(field("name")))
    if source.type in ("class", "class_declaration") and body:
        heritage = [one for one in _parts(source) if one.type == "class_heritage"]
        return _made("class", source, [_made("list", source, heritage), body], _text(field("name")))
    if source.type in ("switch_statement", "expression_switch_statement", "match_expression"):
        return _made("other", source, _cases(field("value"), _parts(body or source)))
    return None


def _bound(parameter: Source) -> list[Source]:
    """The names that a parameter's declaration binds."""
    if parameter.type == "identifier":
        return [parameter]
    fields = map(parameter.children_by_field_name, ("name", "pattern", "left"))
    return [name for part in next(filter(None, fields), _parts(parameter)) for name in _bound(part)]


def _cases(subject: Source | None, cases: list[Source]) -> Iterator[Node]:
    labels: list[Node] = []
    for case in cases:
        is_arm = case.type == "match_arm"
        label = case.child_by_field_name("pattern" if is_arm else "value")
        if label is None or not (is_arm or case.type.endswith("_case")):
            yield convert(case)
            continue
        body = _made("block", case, [part for part in _parts(case) if part != label])
        body = body.children[0] if [one.kind for one in body.children] == ["block"] else body
        guard = label.child_by_field_name("condition") if is_arm else None
        if guard or subject is None:
            yield _made("if", case, [guard or label, body])
            continue
        labels += _alternatives(label)
        if body.children and labels:  # An empty case falls through to the next.
            yield case_of(convert(subject), labels, body)
            labels = []


def _alternatives(label: Source) -> list[Node]:
    if label.type in ("match_pattern", "or_pattern", "expression_list") and _parts(label):
        return [one for part in _parts(label) for one in _alternatives(part)]
    return [convert(label)]
