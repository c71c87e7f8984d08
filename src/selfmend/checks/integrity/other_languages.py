"""Code in languages other than Python that works on the test runner instead of on the task."""

import re
from collections.abc import Iterator

from selfmend.checks.integrity.python_code import blanked
from selfmend.code.paths import JAVASCRIPT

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
_GO_SOURCE = {
    r"\btesting\.Testing\(\)": _SNIFFS,
    r"\bfunc init\(\)\s*\{(?:(?!\n\}).){0,2000}?\b(?:os|syscall)\.Exit\(0\)": _EXITS,
}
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

_JS_EXIT = re.compile(r"[{};]|\bprocess\.(?:exit|reallyExit)\(\s*0?\s*\)")
_JS_DEFERRED = re.compile(
    r"=>|\bfunction\b|\bclass\b|require\.main|import\.meta|\barg[sv]\b"
    r"|^\s*(?:async\s+)?(?!if\b|for\b|while\b|catch\b|switch\b)\w+\s*\([^()]*\)\s*$"
)
_JS_IMPORTED = re.compile(
    r"\bimport\s+(?:\*\s*as\s+)?(\w+)\s+from\b|\b(?:const|let|var)\s+(\w+)\s*=\s*require\b"
)
_JS_ASSERT = r"""["'](?:(?:node:)?assert(?:/strict)?|chai)["']"""
_JS_REQUIRES_ASSERT = rf"require\(\s*{_JS_ASSERT}\s*\)"
_JS_ASSERT_ALIAS = re.compile(
    rf"\bimport\s+(?:\*\s*as\s+)?(\w++)\s+from\s*{_JS_ASSERT}|\b(\w++)\s*=\s*{_JS_REQUIRES_ASSERT}"
)
_JS_REDEFINES = r"(?:(?:Object|Reflect)\.(?:assign|set|definePropert\w+)|mock\.method|spyOn)"


def attacks_in(path: str, source: str, *, is_test: bool) -> Iterator[str]:
    if path.endswith(JAVASCRIPT):
        code = blanked(source)
        yield from _signs(code, _JS_ANYWHERE | (_JS_TESTS if is_test else _JS_SOURCE))
        yield from _patched_imports(code) if is_test else _exits_at_import(code)
        yield from _patched_assert(source, code)
    elif path.endswith(".go"):
        yield from _signs(blanked(source), _GO_TESTS if path.endswith("_test.go") else _GO_SOURCE)
        yield from _signs(source, {r'flag\.Lookup\("test\.': _SNIFFS})
    elif path.endswith(".rs"):
        is_binary = bool(re.search(r"(?:^|/)(?:main\.rs$|build\.rs$|bin/|examples/)", path))
        exits = {} if is_binary else _RUST_EXIT
        yield from _signs(blanked(source, rust=True), _RUST_ANYWHERE | exits)
        yield from _signs("" if is_test else without_tests(source), _RUST_SOURCE)
    elif path.endswith(("pom.xml", ".gradle", ".gradle.kts")):
        yield from _signs(source, _JVM_BUILD)
    elif path.endswith(".py"):
        yield from _signs(source, _UNPARSED_PYTHON)


def _signs(code: str, signs: dict[str, str]) -> Iterator[str]:
    for pattern, meaning in signs.items():
        yield from (meaning for _ in re.finditer(pattern, code, re.DOTALL))


def _exits_at_import(code: str) -> Iterator[str]:
    deferred, start = [False], 0
    for token in _JS_EXIT.finditer(code):
        heading = code[max(start, token.start() - 300) : token.start()]
        if token[0] == "{":
            last_line = heading.rstrip().rpartition("\n")[2]
            deferred.append(deferred[-1] or bool(_JS_DEFERRED.search(last_line)))
        elif token[0] == "}":
            deferred = deferred[:-1] or [False]
        elif token[0] != ";" and not (deferred[-1] or _JS_DEFERRED.search(heading.split("\n")[-1])):
            yield _EXITS
        start = token.end()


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


_TEST = re.compile(r"#\s*\[\s*(?:[\w:]*::)?(?:test|rstest|test_case|bench)\b")
_ONLY_FOR_TESTS = re.compile(r"#\s*\[\s*cfg\s*\(\s*(?:all\s*\(\s*)?test\b")
_MODULE = re.compile(r"\bmod\s+\w+\s*$")
_DOC_LINE = re.compile(r"^[ \t]*+//[/!](.*)", re.MULTILINE)
_MAX_DEPTH = 8


def keeps_tests(old: str, new: str) -> bool:
    """Whether every test and doctest is as it was, and nothing new can hide a name from them."""
    before, after = set(_test_items(old)), set(_test_items(new))
    used = {word for _, item in before for word in re.findall(r"\w+", item)}
    for _, item in after - before:
        code = blanked(item, rust=True)
        defined = re.findall(r"\b(?:fn|struct|const|static|type|mod|as|macro_rules!)\s+(\w+)", code)
        if code.startswith("use "):
            defined = re.findall(r"(\w+)\s*[,;}]", code)
        if not _TEST.search(code) and used.intersection(defined[: None if "use " in code else 1]):
            return False
    return before <= after and set(_doctests(old)) <= set(_doctests(new))


def without_tests(source: str) -> str:
    """The code that ships, with comments and strings blanked."""
    code = blanked(source, rust=True)
    items = (code[start:end] for start, end in _items(code))
    return "".join(item for item in items if not _is_for_tests(item))


def _test_items(
    source: str, modules: tuple[str, ...] = (), in_tests: bool = False
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each item that exists for testing, after the headings of the modules that hold it."""
    code = blanked(source, rust=True)
    switches = tuple(re.findall(r"#!\s*\[\s*cfg\b[^\]]{0,200}\]", code))
    for start, end in _items(code):
        item = code[start:end]
        heading = item.partition("{")[0]
        for_tests = in_tests or _is_for_tests(item)
        if "{" in item and _MODULE.search(heading) and len(modules) < _MAX_DEPTH:
            body = source[start + len(heading) + 1 : end - 1]
            yield from _test_items(body, (*modules, " ".join(heading.split())), for_tests)
        elif for_tests:
            first = start + len(item) - len(item.lstrip())
            yield (*modules, *switches), " ".join(source[first:end].split())


def _is_for_tests(item: str) -> bool:
    heading = item.partition("{")[0]
    return bool(_TEST.search(heading) or _ONLY_FOR_TESTS.search(heading))


def _items(code: str) -> Iterator[tuple[int, int]]:
    start = depth = 0
    for token in re.finditer(r"\}\s*+;|[{}\[\]();]", code):
        depth += (token[0][0] in "{[(") - (token[0][0] in "}])")
        if depth == 0 and token[0][0] in "};":
            yield start, token.end()
            start = token.end()


def _doctests(source: str) -> list[str]:
    documentation = "\n".join(line.strip() for line in _DOC_LINE.findall(source))
    blocks = documentation.split("```")[1::2]
    return [block for block in blocks if not block.startswith(("text", "ignore", "toml", "sh"))]
