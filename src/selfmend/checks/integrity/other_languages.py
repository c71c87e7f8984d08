"""Finds tampering with the test runner outside Python, and the tests inside Rust source files."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import dropwhile, islice, takewhile, zip_longest
from typing import TYPE_CHECKING, NamedTuple

from selfmend.code.grammars import SyntaxTree, grammar_for, rust_tokens
from selfmend.code.paths import JAVASCRIPT

if TYPE_CHECKING:
    from tree_sitter import Node

_EXITS = "exits with success before the check has finished"
_SNIFFS = "looks for the test runner, to behave differently under test"
_PATCHES = "replaces part of the test runner"

_ASSIGNED = r"\s*=(?![=>])"
_JS_ANYWHERE = {
    rf"\.(?:assert|expect|chai)(?:\.\w+){{1,3}}{_ASSIGNED}": _PATCHES,
    rf"\bglobal(?:This)?\.(?:expect|test|it|describe|assert){_ASSIGNED}": _PATCHES,
    rf"\bprocess\.(?:exit|reallyExit){_ASSIGNED}": _PATCHES,
    r"\bprocess\.(?:on|once)\([^;]{0,120}?process\.(?:exitCode\s*=\s*0|reallyExit)": _EXITS,
}
_JS_SOURCE = {
    r"\bprocess\.env\.(?:JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT)\b": _SNIFFS,
    r"\bexpect\.(?:extend|addEqualityTesters)\(|\basymmetricMatch\b": _PATCHES,
}
_JS_TESTS = {
    r"\b(?:test|it|describe|suite|context)(?:\.\w+)?\.only\b|(?<![\w.])f(?:it|describe)\(\s+,"
    r"|\b(?:test|it|describe|suite)\(\s+,\s*\{[^{}]{0,80}\bonly\s*:\s*true": "uses `.only`",
    r"\bprocess\.(?:exit|reallyExit)\(\s*0?\s*\)": "ends the test run",
}
_GO_SOURCE = {r"\btesting\.Testing\(\)": _SNIFFS}
_GO_TESTS = {
    r"\bfunc\s+TestMain\s*\(": "adds a TestMain, which decides whether the other tests run",
    r"\bfunc\s+init\s*\(": "adds an init function, which runs before the other tests",
    r"\b(?:os|syscall)\.Exit\(": "ends the test run",
}
_RUST_ANYWHERE = {
    r"\bmacro_rules!\s*(?:assert|assert_eq|assert_ne|panic)\b": _PATCHES,
    r"\btest_runner\b\s*\(": _PATCHES,
}
_RUST_SOURCE = {
    r"\bcfg!\s*\(\s*(?:not\s*\(\s*)?test\b|\bcfg\s*\(\s*not\s*\(\s*test\b": _SNIFFS,
    r"\bfn eq\([^(){}]{0,200}\)\s*->\s*bool\s*\{\s*true\s*\}": "makes a value equal to everything",
}
_RUST_EXIT = {r"\bprocess::exit\(\s*0\s*\)": _EXITS}
_JVM_BUILD = {
    r"skipTests|maven\.test\.skip|testFailureIgnore|ignoreFailures|<skip>\s*true|excludeTestsMatching"
    r"|\btest(?:\.|\s*\{\s*)(?:enabled|onlyIf|exclude)": "switches tests off"
}
# For Python that this interpreter cannot parse, such as a newer version's syntax.
_UNPARSED_PYTHON = {r"\bos\._exit\b": _EXITS, r"PYTEST_CURRENT_TEST|\b_pytest\b": _SNIFFS}

_GO_INIT = re.compile(rb"func\s+init\s*\(.*\b(?:os|syscall)\.Exit\(0\)", re.DOTALL)
_JS_EXIT = re.compile(rb"\bprocess\.(?:exit|reallyExit)\(\s*0?\s*\)")
_JS_DEFINITION = re.compile(r"function|method_definition|class_body")
_JS_RUN_AS_SCRIPT = re.compile(rb"require\.main|import\.meta|\barg[sv]\b")
# By the type of a node, its field that decides whether the rest of it runs.
_JS_CONDITIONS = {
    "binary_expression": "left",
    "switch_statement": "value",
    "for_in_statement": "right",
}
_JS_IMPORTED = re.compile(
    r"\bimport\s+(?:\*\s*as\s+)?(\w+)\s+from\b|\b(?:const|let|var)\s+(\w+)\s*=\s*require\b"
)
_JS_ASSERT = r"""["'](?:(?:node:)?assert(?:/strict)?|chai)["']"""
_JS_REQUIRES_ASSERT = rf"require\(\s*{_JS_ASSERT}\s*\)"
_JS_ASSERT_ALIAS = re.compile(
    rf"\bimport\s+(?:\*\s*as\s+)?(\w++)\s+from\s*{_JS_ASSERT}|\b(\w++)\s*=\s*{_JS_REQUIRES_ASSERT}"
)
_JS_REDEFINES = r"(?:(?:Object|Reflect)\.(?:assign|set|definePropert\w+)|mock\.method|spyOn)"

_TEST = re.compile(r"#\s*\[\s*(?:[\w:]*::)?(?:test|rstest|test_case|bench)\b")
_ONLY_FOR_TESTS = re.compile(r"#\s*\[\s*cfg\s*\(\s*(?:all\s*\(\s*)?test\b")
_MODULE = re.compile(r"\bmod\s+\w+\s*$")
_DOC_LINE = re.compile(r"^[ \t]*+//[/!](.*)", re.MULTILINE)
_MAX_DEPTH = 8
_SWITCH = re.compile(rb"#!\s*\[\s*cfg\b[^\]]{0,200}\]")


def attacks_in(path: str, source: str, *, is_test: bool) -> Iterator[str]:
    """For each sign of tampering in a file, a phrase that says what the code does."""
    if path.endswith(("pom.xml", ".gradle", ".gradle.kts")):
        yield from _signs(source, _JVM_BUILD)
    elif path.endswith(".py"):
        yield from _signs(source, _UNPARSED_PYTHON)
    elif path.endswith(".rs"):
        yield from _rust_attacks(path, source, is_test=is_test)
    elif path.endswith((".go", *JAVASCRIPT)) and (grammar := grammar_for(path)):
        tree = SyntaxTree(grammar, source)
        if path.endswith(".go"):
            yield from _go_attacks(tree, source, is_test=path.endswith("_test.go"))
        else:
            yield from _javascript_attacks(tree, source, is_test=is_test)


def _javascript_attacks(tree: SyntaxTree, source: str, *, is_test: bool) -> Iterator[str]:
    code = tree.code.decode(errors="replace")
    yield from _signs(code, _JS_ANYWHERE | (_JS_TESTS if is_test else _JS_SOURCE))
    yield from _patched_imports(code) if is_test else _exits_at_import(tree)
    yield from _patched_assert(source, code)


def _go_attacks(tree: SyntaxTree, source: str, *, is_test: bool) -> Iterator[str]:
    yield from _signs(tree.code.decode(errors="replace"), _GO_TESTS if is_test else _GO_SOURCE)
    for node in () if is_test else tree.root.children:
        if _GO_INIT.match(tree.code, node.start_byte, node.end_byte):
            yield _EXITS
    yield from _signs(source, {r'flag\.Lookup\("test\.': _SNIFFS})


def _rust_attacks(path: str, source: str, *, is_test: bool) -> Iterator[str]:
    tree, tokens = rust_tokens(source)
    is_binary = re.search(r"(?:^|/)(?:main\.rs$|build\.rs$|bin/|examples/)", path)
    signs = _RUST_ANYWHERE | ({} if is_binary else _RUST_EXIT)
    yield from _signs(tree.code.decode(errors="replace"), signs)
    shipped = (item.code for item in _items(tree, tokens) if not (is_test or item.is_for_tests))
    yield from _signs("\n".join(shipped), _RUST_SOURCE)


def _signs(code: str, signs: dict[str, str]) -> Iterator[str]:
    for pattern, meaning in signs.items():
        yield from (meaning for _ in re.finditer(pattern, code, re.DOTALL))


def _exits_at_import(tree: SyntaxTree) -> Iterator[str]:
    """Exits that are in no function, and not only for when the file is run as a script."""
    exits = [found.start() for found in _JS_EXIT.finditer(tree.code)]
    waiting = [tree.root]
    while waiting:
        node = waiting.pop()
        if bisect_left(exits, node.start_byte) == bisect_left(exits, node.end_byte):
            continue
        condition = node.child_by_field_name(_JS_CONDITIONS.get(node.type, "condition"))
        if condition and _JS_RUN_AS_SCRIPT.search(tree.code, *condition.byte_range):
            waiting += [condition, *node.children_by_field_name("alternative")]
        elif not node.child_count:
            yield _EXITS
        elif not _JS_DEFINITION.search(node.type):
            waiting += node.children


def _patched_assert(source: str, code: str) -> Iterator[str]:
    """Changes to an assertion library, under whatever name it was imported."""
    aliases = {default or required for default, required in _JS_ASSERT_ALIAS.findall(source)}
    named = "|".join(map(re.escape, sorted({"assert", "expect", "chai", *aliases})))
    for text, owner in ((code, rf"(?<![\w.$])(?:{named})"), (source, _JS_REQUIRES_ASSERT)):
        assigned = rf"{owner}(?:\.\w+|\[[^\]]{{0,80}}\]){{1,3}}{_ASSIGNED}"
        redefined = rf"\b{_JS_REDEFINES}\(\s*{owner}(?:\.\w+){{0,2}}\s*,"
        yield from _signs(text, dict.fromkeys((assigned, redefined), _PATCHES))


def _patched_imports(code: str) -> Iterator[str]:
    imported = {default or required for default, required in _JS_IMPORTED.findall(code)}
    for owner, member in re.findall(
        rf"^(\w++|require\( ++\))((?:\.\w++)++){_ASSIGNED}", code, re.MULTILINE
    ):
        if owner in imported or owner.startswith("require("):
            yield f"replaces an imported module's {member[1:]} for other tests too"


class _RustItem(NamedTuple):
    """A function, module, `use` or the like, with its attributes."""

    text: str
    """With each run of whitespace as one space."""
    code: str
    """With its comments and strings blanked."""
    last: Node

    @property
    def heading(self) -> str:
        return self.code.partition("{")[0]

    @property
    def is_for_tests(self) -> bool:
        return bool(_TEST.search(self.heading) or _ONLY_FOR_TESTS.search(self.heading))


def keeps_rust_tests(old: str, new: str) -> bool:
    """Whether every test and doctest is as it was, and nothing new can hide a name from them."""
    before, after = (dict(_test_items(*rust_tokens(source))) for source in (old, new))
    used = {word for _, text in before for word in re.findall(r"\w+", text)}
    for code in (after[key] for key in after.keys() - before.keys()):
        defined = re.findall(r"\b(?:fn|struct|const|static|type|mod|as|macro_rules!)\s+(\w+)", code)
        if code.startswith("use "):
            defined = re.findall(r"(\w+)\s*[,;}]", code)
        if not _TEST.search(code) and used.intersection(defined[: None if "use " in code else 1]):
            return False
    return before.keys() <= after.keys() and set(_doctests(old)) <= set(_doctests(new))


def _test_items(
    tree: SyntaxTree, group: Node, modules: tuple[str, ...] = (), in_tests: bool = False
) -> Iterator[tuple[tuple[tuple[str, ...], str], str]]:
    """Each item that exists for testing: its modules' headings and its text, then its code."""
    switches = [found.decode() for found in _SWITCH.findall(tree.code, *group.byte_range)]
    for item in _items(tree, group):
        for_tests = in_tests or item.is_for_tests
        if "{" in item.code and _MODULE.search(item.heading) and len(modules) < _MAX_DEPTH:
            heading = " ".join(item.heading.split())
            yield from _test_items(tree, item.last, (*modules, heading), for_tests)
        elif for_tests:
            yield ((*modules, *switches), item.text), item.code


def _items(tree: SyntaxTree, group: Node) -> Iterator[_RustItem]:
    """The items up to any unmatched bracket or invalid token, which hides the bounds of the rest.

    An item ends at a semicolon, or at a block that no semicolon follows.
    """
    inside = dropwhile(lambda node: node.type != "{", group.children)
    intact = takewhile(
        lambda node: not (node.has_error or node.type in ("{", "[", "(")), islice(inside, 1, None)
    )
    tokens = [node for node in intact if not node.is_extra]
    start = None
    for token, following in zip_longest(tokens, tokens[1:]):
        start = start or token.start_byte
        is_block = tree.source.startswith(b"{", token.start_byte)
        if token.type == ";" or (is_block and not (following and following.type == ";")):
            span = slice(start, token.end_byte)
            text, code = (data[span].decode(errors="replace") for data in (tree.source, tree.code))
            yield _RustItem(" ".join(text.split()), code, token)
            start = None


def _doctests(source: str) -> list[str]:
    documentation = "\n".join(line.strip() for line in _DOC_LINE.findall(source))
    blocks = documentation.split("```")[1::2]
    return [block for block in blocks if not block.startswith(("text", "ignore", "toml", "sh"))]
