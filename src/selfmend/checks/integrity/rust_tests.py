"""The tests that live inside Rust source files."""

import re
from collections.abc import Iterator

from selfmend.checks.integrity.syntax import blanked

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
