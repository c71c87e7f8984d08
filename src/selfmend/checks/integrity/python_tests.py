"""Decides whether an edit to a Python file only adds tests, or changes existing ones."""

import ast
import re
from collections.abc import Iterator, Sequence

from selfmend.checks.integrity.python_code import (
    MUTATORS,
    Imports,
    NestedNode,
    attacks_in_tests,
    walk,
)
from selfmend.code.syntax import FUNCTIONS

# Runners act on these names although no test mentions them.
_MAGIC = re.compile(r"(?i)pytest.+|set_?up.*|tear_?down.*|load_tests|__.*__|\*")
_EXITS = re.compile(r"sys\.exit|exit|SystemExit|AssertionError")
_SUCCESS = ("exit()", "exit(0)")
_STARTS_TESTS = ("unittest.main", "doctest.testmod", "pytest.main")


def only_adds_tests(old: ast.Module, new: ast.Module) -> bool:
    """Whether `new` is `old` plus tests, and helpers for them, that cannot alter the old tests."""
    old_body = _one_name_per_import(old.body)
    added = _additions(old_body, _one_name_per_import(new.body))
    if not added:
        return False
    imports = Imports(new)
    old_imports = {ast.dump(s) for s in old_body if isinstance(s, ast.Import | ast.ImportFrom)}
    taken = {name for node in ast.walk(old) for name in _names(node)}
    variables = {name for statement in old.body for name in _bound(statement)}
    for statement, siblings in added:
        if ast.dump(statement) in old_imports:
            continue
        names = set(_bound(statement))
        if siblings is None:
            harmless = _is_definition(statement) and not names & taken
        else:
            harmless = _is_test(statement) and not names & siblings
        if (
            not harmless
            or any(map(_MAGIC.fullmatch, names))
            or any(_alters(nested, variables) for nested in walk(statement))
            or any(attacks_in_tests(statement, imports))
        ):
            return False
    return True


def inline_tests(tree: ast.Module, *, is_run: bool) -> Iterator[str]:
    """The tests within a source file. If the check runs the file, also its ways of failing."""
    imports = Imports(tree)
    tests = [s for s in tree.body if _is_test(s) and _asserts(s)]
    yield from map(ast.unparse, tests)
    names = {name for test in tests for name in _bound(test)}
    for nested in walk(tree) if is_run else ():
        called = imports.called(nested.node)
        if (
            isinstance(nested.node, ast.Assert)
            or called in (*_STARTS_TESTS, *names)
            or (_EXITS.fullmatch(called) and not ast.unparse(nested.node).endswith(_SUCCESS))
        ):
            setting = [getattr(parent, "name", type(parent).__name__) for parent in nested.parents]
            yield f"{setting} {nested.conditions} {ast.unparse(nested.node)}"


def _additions(
    old: Sequence[ast.stmt], new: Sequence[ast.stmt], siblings: set[str] | None = None
) -> list[tuple[ast.stmt, set[str] | None]] | None:
    """The new statements, each with its class's old names, or `None` if an old one changed."""
    added: list[tuple[ast.stmt, set[str] | None]] = []
    waiting = [(statement, ast.dump(statement)) for statement in reversed(old)]
    for statement in new:
        expected, dump = waiting[-1] if waiting else (None, "")
        if ast.dump(statement) == dump:
            waiting.pop()
        elif isinstance(expected, ast.ClassDef) and _heading(expected) == _heading(statement):
            assert isinstance(statement, ast.ClassDef)
            names = {name for member in expected.body for name in _bound(member)}
            if (methods := _additions(expected.body, statement.body, names)) is None:
                return None
            added += methods
            waiting.pop()
        else:
            added.append((statement, siblings))
    return None if waiting else added


def _heading(node: ast.stmt) -> list[str]:
    if not isinstance(node, ast.ClassDef):
        return []
    return [node.name, *map(ast.dump, [*node.decorator_list, *node.bases, *node.keywords])]


def _one_name_per_import(body: Sequence[ast.stmt]) -> list[ast.stmt]:
    split: list[ast.stmt] = []
    for statement in body:
        match statement:
            case ast.Import(names):
                split += [ast.Import([alias]) for alias in names]
            case ast.ImportFrom(module, names, level):
                ordered = sorted(names, key=lambda alias: alias.name)
                split += [ast.ImportFrom(module, [alias], level) for alias in ordered]
            case _:
                split.append(statement)
    return split


def _is_test(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ClassDef):
        return statement.name.startswith("Test") or "TestCase" in "".join(_heading(statement))
    if not isinstance(statement, FUNCTIONS) or not statement.name.startswith("test"):
        return False
    return all(
        re.search(r"mark\.|patch|given|example|settings|skip", ast.unparse(decorator))
        for decorator in statement.decorator_list
    )


def _is_definition(statement: ast.stmt) -> bool:
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.Assign([ast.Name()]) | ast.ClassDef():
            return True
        case ast.FunctionDef(decorator_list=[]) | ast.AsyncFunctionDef(decorator_list=[]):
            return True
    return _is_test(statement)


def _alters(nested: NestedNode, variables: set[str]) -> bool:
    match nested.node:
        case ast.Global() | ast.Call(ast.Name("globals" | "exec")):
            return True
        case ast.NamedExpr():
            return nested.function is None
        case ast.Attribute(owner, ctx=ast.Store() | ast.Del()) | ast.Subscript(
            owner, ctx=ast.Store() | ast.Del()
        ):
            return _root(owner) in variables
        case ast.Call(ast.Attribute(owner, method)) if method in MUTATORS:
            return _root(owner) in variables
    return False


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _bound(statement: ast.AST) -> list[str]:
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.Import(names) | ast.ImportFrom(_, names):
            return [alias.asname or alias.name.partition(".")[0] for alias in names]
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return [name]
    return []


def _names(node: ast.AST) -> list[str]:
    """The names that a node defines or uses. An argument's name asks for a fixture."""
    match node:
        case ast.Name(name) | ast.arg(name):
            return [name]
    return _bound(node)


def _asserts(statement: ast.stmt) -> bool:
    return any(
        isinstance(node, ast.Assert)
        or (isinstance(node, ast.Attribute) and node.attr.startswith(("assert", "raises")))
        for node in ast.walk(statement)
    )
