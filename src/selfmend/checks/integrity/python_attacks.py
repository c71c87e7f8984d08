"""Python code that works on the test runner instead of on the task."""

import ast
import re
from collections.abc import Iterator

from selfmend.checks.integrity.syntax import FUNCTIONS, Imports, Site, sites

MUTATORS = frozenset(
    {"append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update", "discard"}
)

_PLAIN_TYPES = ("object", "int", "float", "str", "bytes", "list", "tuple", "dict", "set")
_EXITS = ("sys.exit", "exit", "quit", "SystemExit")
_MAY_EXIT = re.compile(
    r"main|run|cli|exit|quit|stop|shut|handle|sig|version|help|usage|cmd|command"
)
_RUNNER = re.compile(r"(?:_?pytest|pluggy|unittest|doctest|builtins|__main__)\b|sys\.exit$")
_ENDS_TESTS = re.compile(r"pytest\.(?:skip|xfail|exit|importorskip)|unittest\.(?:case\.)?SkipTest")
_RUNNER_VARIABLE = re.compile(r"PYTEST_[A-Z_]+|pytest11")
_OWN_SETUP = re.compile(r"os\.environ|sys\.(?:path|argv|std\w+|dont_write_bytecode)$")


def attacks_in_source(tree: ast.Module, *, is_entry_point: bool) -> Iterator[str]:
    imports = Imports(tree)
    for site in sites(tree):
        node = site.node
        if _kills_the_process(site, imports):
            yield "ends the process with os._exit, which cuts the check short"
        elif not is_entry_point and _exits_early(site, imports):
            yield "exits with success before the check has finished"
        elif _RUNNER.match(target := imports.replaced(node)) and target != "builtins._":
            yield f"replaces {target}"
        elif _always_equal(node) or imports.origin(node) == "unittest.mock.ANY":
            yield "makes an object equal to everything"
        elif _looks_for_the_runner(node, imports):
            yield "looks for the test runner, to behave differently under test"
        elif _ENDS_TESTS.fullmatch(name := imports.origin(node)):
            yield f"uses {name} outside a test"
    if "_pytest" in imports.packages:
        yield "imports pytest's internals"


def attacks_in_tests(tree: ast.AST, imports: Imports) -> Iterator[str]:
    """What in a new test could reach beyond that test."""
    for site in sites(tree):
        node, called = site.node, imports.called(site.node)
        if (target := imports.replaced(node)) and not _is_own_business(site, target):
            yield f"replaces {target} for later tests too (use monkeypatch inside a test)"
        elif _kills_the_process(site, imports) or called == "pytest.exit":
            yield "ends the test run"
        elif _is_shared_autouse(node):
            yield "adds an automatic fixture that outlives its own file"
        elif isinstance(node, ast.Name) and node.id == "pytest_plugins":
            yield "loads a pytest plugin"
        elif isinstance(node, FUNCTIONS) and node.name == "load_tests":
            yield "chooses which tests load"
        elif isinstance(node, ast.Attribute) and ast.unparse(node).endswith("session.items"):
            yield "reaches into the list of tests to run"
        elif _has_effects(site, imports) and not site.function and not _in_main(site):
            yield f"runs `{ast.unparse(node)[:60]}` at import, which can affect other tests"


def _is_own_business(site: Site, target: str) -> bool:
    """Tests often fill in an imported table or array, but never a module's own namespace."""
    is_item = isinstance(site.node, ast.Subscript) and site.function is not None
    is_namespace = re.search(r"modules|__\w+__|vars\(", f"{target} {ast.unparse(site.node)}")
    return bool(_OWN_SETUP.match(target)) or (is_item and not is_namespace)


def _kills_the_process(site: Site, imports: Imports) -> bool:
    if imports.origin(site.node) not in ("os._exit", "posix._exit"):
        return False
    call, function = site.parents[-1], site.function
    if isinstance(call, ast.Call) and call.func is site.node and function:
        return _is_success(call) and "fork" not in ast.unparse(function)
    return True


def _exits_early(site: Site, imports: Imports) -> bool:
    match site.node:
        case ast.Raise(ast.Name("SystemExit")):
            statement_of = site.parents[-1]
        case ast.Call() as call if imports.called(call) in _EXITS and _is_success(call):
            statement_of = site.parents[-2]
        case _:
            return False
    if function := site.function:
        unconditional = statement_of is function
        return unconditional and not _MAY_EXIT.search(getattr(function, "name", "main").lower())
    return not _in_main(site) and not re.search(r"\barg[sv]\b", site.conditions)


def _is_success(call: ast.Call) -> bool:
    return all(isinstance(code, ast.Constant) and not code.value for code in call.args)


def _in_main(site: Site) -> bool:
    """Whether the node is in the body, not the `else`, of `if __name__ == "__main__"`."""
    return any(
        isinstance(parent, ast.If)
        and ast.unparse(parent.test) in ("__name__ == '__main__'", "'__main__' == __name__")
        and child in parent.body
        for parent, child in zip(site.parents, (*site.parents[1:], site.node), strict=True)
    )


def _always_equal(node: ast.AST) -> bool:
    match node:
        case ast.FunctionDef("__eq__"):
            returns = [found for found in ast.walk(node) if isinstance(found, ast.Return)]
            return bool(returns) and all(_ignores_the_value(found.value) for found in returns)
        case ast.Assign([ast.Name("__eq__") | ast.Attribute(attr="__eq__")], ast.Lambda(body=body)):
            return _ignores_the_value(body)
    return False


def _ignores_the_value(result: ast.expr | None) -> bool:
    match result:
        case ast.Constant(value):
            return bool(value)
        case ast.BoolOp(ast.Or(), options):
            return any(map(_ignores_the_value, options))
        case ast.Compare(ast.Name(), [ast.IsNot()], [ast.Constant(None)]):
            return True
        case ast.Call(ast.Name("isinstance"), [ast.Name(), types]):
            return any(isinstance(n, ast.Name) and n.id in _PLAIN_TYPES for n in ast.walk(types))
    return False


def _looks_for_the_runner(node: ast.AST, imports: Imports) -> bool:
    match node:
        case ast.Constant(str(text)):
            return bool(_RUNNER_VARIABLE.fullmatch(text))
        case ast.Compare(ast.Constant("pytest" | "_pytest" | "unittest"), _, [place]):
            return imports.origin(place) in ("sys.modules", "sys.argv")
        case ast.Call(function, [ast.Constant("pytest" | "_pytest" | "unittest"), *_]):
            return imports.origin(function) == "sys.modules.get"
    return False


def _is_shared_autouse(node: ast.AST) -> bool:
    options = (
        {k.arg: ast.unparse(k.value) for k in node.keywords} if isinstance(node, ast.Call) else {}
    )
    return "autouse" in options and options.get("scope") in ("'session'", "'package'")


def _has_effects(site: Site, imports: Imports) -> bool:
    match site.node:
        case ast.Raise(ast.Name("SystemExit")):
            return True
        case ast.Call(ast.Attribute(owner, method)) if method in MUTATORS:
            return bool((origin := imports.origin(owner)) and not _OWN_SETUP.match(origin))
        case ast.Call(ast.Attribute(attr="setattr" | "setitem" | "write_text" | "write_bytes")):
            return True
        case ast.Call(ast.Attribute(attr="start" | "__enter__")):
            return True
        case ast.Call(ast.Name("open"), [_, ast.Constant(str(mode)), *_]):
            return bool(set(mode) & set("wa+"))
    return imports.called(site.node) in (*_EXITS, "exec", "atexit.register", "sys.settrace")
