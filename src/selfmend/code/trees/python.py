"""Reads Python into the shared tree."""

import ast
from collections.abc import Iterable

from selfmend.code.trees.nodes import Kind, Node, Value, case_of, negated, operation

_COMPARISONS = {
    ast.Eq: "==",
    ast.Is: "==",
    ast.NotEq: "!=",
    ast.IsNot: "!=",
    ast.In: "in",
    ast.NotIn: "not in",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Mod: "%"}
_WITHOUT_CONTENT = (ast.expr_context, ast.operator, ast.unaryop)


def convert(node: ast.AST) -> Node:
    found = _expression(node) or _operation(node) or _statement(node) or _compound(node)
    inner = (one for one in ast.iter_child_nodes(node) if not isinstance(one, _WITHOUT_CONTENT))
    return found or _made("other", node, inner, type(node).__name__)


def _made(kind: Kind, at: ast.AST, parts: Iterable[ast.AST | Node], value: Value = None) -> Node:
    children = [part if isinstance(part, Node) else convert(part) for part in parts]
    line = getattr(at, "lineno", children[0].line if children else 1)
    return Node(kind, line, getattr(at, "end_lineno", None) or line, children, value)


def _block(statements: list[ast.stmt]) -> Node:
    """Without docstrings, `pass` and `...`, which do nothing."""
    if not statements:
        return Node("block", 1, 1)
    kept = [
        convert(one)
        for one in statements
        if not (isinstance(one, ast.Expr) and isinstance(one.value, ast.Constant))
        if not isinstance(one, ast.Pass)
    ]
    return Node("block", statements[0].lineno, statements[-1].end_lineno or 0, kept)


def _expression(node: ast.AST) -> Node | None:  # noqa: C901
    match node:
        case ast.Constant(value) | ast.MatchSingleton(value):
            text = value.decode("latin-1") if isinstance(value, bytes) else value
            return _made("literal", node, (), text if isinstance(text, str | int | float) else None)
        case ast.JoinedStr([ast.Constant() as only]):
            return convert(only)
        case ast.Name(name) | ast.arg(name):
            return _made("name", node, (), name)
        case ast.Attribute(owner, name):
            return _made("member", node, [owner], name)
        case ast.Subscript(owner, key):
            return _made("index", node, [owner, key])
        case ast.Call(callee, arguments, keywords):
            return _made("call", node, [callee, *arguments, *keywords])
        case ast.keyword(name, argument):
            return _made("keyword", node, [argument], name)
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return _made("list", node, items)
        case ast.MatchSequence(patterns):
            return _made("list", node, patterns)
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return _made("list", node, (_made("pair", k, [k, v]) if k else v for k, v in pairs))
    return None


def _operation(node: ast.AST) -> Node | None:
    match node:
        case ast.Compare(first, operators, others):
            sides = zip([first, *others], operators, others, strict=False)
            tests = [_made("compare", a, [a, b], _COMPARISONS[type(op)]) for a, op, b in sides]
            return _made("logic", node, tests, "and") if tests[1:] else tests[0]
        case ast.BoolOp(operator, operands):
            return _made("logic", node, operands, type(operator).__name__.lower())
        case ast.UnaryOp(ast.Not(), operand):
            return _made("logic", node, [operand], "not")
        case ast.UnaryOp(ast.USub(), operand):
            return negated(convert(operand))
        case ast.BinOp(left, sign, right):
            symbol = _OPERATORS.get(type(sign), type(sign).__name__)
            return operation(symbol, convert(left), convert(right))
        case ast.IfExp(test, body, otherwise):
            return _made("if", node, [test, body, otherwise])
        case ast.Lambda(arguments, body):
            return _function(
                node, "", arguments, _made("block", body, [_made("return", body, [body])])
            )
    return None


def _statement(node: ast.AST) -> Node | None:
    match node:
        case ast.Expr(value) | ast.MatchValue(value) | ast.Await(value):
            return convert(value)
        case ast.Return(result) | ast.Yield(result):
            return _made("return", node, filter(None, [result]))
        case ast.Raise(error):
            return _made("raise", node, filter(None, [error]))
        case ast.Assign([*_, target], value) | ast.NamedExpr(target, value):
            return _made("assign", node, [target, value])
        case ast.AnnAssign(annotated, _, ast.expr() as value):
            return _made("assign", node, [annotated, value])
        case ast.AugAssign(updated, _, value):
            return _made("update", node, [updated, value])
    return None


def _compound(node: ast.AST) -> Node | None:
    match node:
        case ast.Module(body):
            return _block(body)
        case ast.If(test, body, otherwise):
            return _made("if", node, [test, *map(_block, filter(None, [body, otherwise]))])
        case ast.Match(subject, cases):
            return _made("other", node, (_case(subject, one) for one in cases))
        case ast.For(target, items, body, otherwise):
            return _made("other", node, [target, items, _block(body), *otherwise], "for")
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            function = _function(node, node.name, node.args, _block(node.body))
            around = [
                *node.decorator_list,
                *node.args.defaults,
                *filter(None, node.args.kw_defaults),
            ]
            return _made("other", node, [*around, function]) if around else function
        case ast.ClassDef(name, bases, _, body):
            return _made("class", node, [_made("list", node, bases), _block(body)], name)
        case ast.Try(body, handlers, otherwise, final):
            return _made("try", node, [_block(body), *handlers, _block(otherwise), _block(final)])
        case ast.ExceptHandler(types, _, body):
            return _made("catch", node, [_block(body)], ast.unparse(types) if types else "")
    return None


def _function(at: ast.AST, name: str, given: ast.arguments, body: Node) -> Node:
    names = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return _made("function", at, [_made("other", at, filter(None, names)), body], name)


def _case(subject: ast.expr, case: ast.match_case) -> Node:
    pattern, body = case.pattern, _block(case.body)
    if case.guard:
        return _made("if", case.guard, [case.guard, body])
    labels = pattern.patterns if isinstance(pattern, ast.MatchOr) else [pattern]
    return case_of(convert(subject), list(map(convert, labels)), body)
