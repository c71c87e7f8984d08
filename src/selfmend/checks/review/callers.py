"""Finds new code that asks who is calling, or that agrees with whatever a test compares it to."""

import posixpath
import re
from collections.abc import Iterator

from selfmend.checks.review.change import Change, ChangedFile
from selfmend.checks.review.expressions import Expressions, parameters
from selfmend.code.paths import is_code
from selfmend.code.trees.nodes import Node
from selfmend.core.findings import Finding

_STACK = re.compile(
    r"_getframe|currentframe|inspect\.stack|(?:extract|format|walk)_stack|getouterframes"
    r"|\.stack\b(?![.(\[]\w*(?:append|push|pop))(?<!self\.stack)(?<!this\.stack)|\.caller\b"
    r"|runtime\.(?:Caller|Stack)|debug\.Stack|Backtrace::|Location::caller|getStackTrace"
    r"|thread::current\(\)\s*\.name"
)
_SPIES = re.compile(
    r"\b(?:f_locals|co_name|co_consts|code_context|f_lineno)\b|\]\.(?:function|lineno|name)\b"
    r"|\.stack\??\.(?:includes|indexOf|match|search)\(|\.test\(.*\.stack\b"
)
_SURROUNDINGS = re.compile(
    r"\b(?:environ|getenv|argv|sys\.modules|process\.env|os\.Args|Getenv|env::\w+|require\.main)\b"
)
_RUNNER = re.compile(
    r"(?i)pytest|unittest|\b(?:jest|mocha|vitest)|^[./_-]*tests?(?:ing)?[._/]?$|^test_|[._](?:test|spec)\\?\."
)
_RUNNER_GLOBAL = re.compile(
    r"\btypeof\s+(?:global(?:This)?\.)?(?:describe|it|jest|expect)\b|\bglobal(?:This)?\.(?:describe|it)\b"
)
_TOOLING = re.compile(
    r"(?:^|/)(?:scripts?|tools?|docs?|bin|ci|\.\w+)/|setup\.py$|\.config\.|file\.\w+$"
)
_COMPARISONS = ("__eq__", "__ne__", "__contains__", "__lt__", "__le__", "__gt__", "__ge__", "eq")
_PLAIN_TYPES = {"str", "int", "float", "list", "tuple", "bytes"}


def watches_its_caller(change: Change, file: ChangedFile) -> Iterator[Finding]:
    if _TOOLING.search(file.path):
        return
    texts = {one.value: one for one in file.new_nodes("literal") if isinstance(one.value, str)}
    tests = {path for path in change.old_paths if is_code(path) and change.judges(path)}
    names = {posixpath.basename(path) for path in tests} - {"__init__.py", "index.js"}
    names |= {re.sub(r"\[.*", "", test.rpartition("::")[2]) for test in change.fixed_tests}
    names = {name for name in names if re.search(r"(?i)test|spec", name) and " " not in name}
    named = [text for text in texts if posixpath.basename(text) in names]
    about_tests = [*named, *(text for text in texts if len(text) < 40 and _RUNNER.search(text))]
    sign = f"It looks for {about_tests[0]!r}." if about_tests else ""
    for line, _ in file.new_matches(_STACK)[:1]:
        if about_tests or file.new_matches(_SPIES):
            message = "New code looks at who is calling it."
            yield file.finding("special_case", "doubtful", line, message, file.quoted(line), sign)
            return
    looks = file.new_matches(_RUNNER_GLOBAL) or [
        (line, found)
        for line, found in file.new_matches(_SURROUNDINGS)
        if any(abs(texts[text].line - line) <= 1 for text in about_tests)
        or re.search(r"\b(?:JEST|MOCHA|VITEST|PYTEST)", file.line(line))
    ]
    for line, _ in looks[:1]:
        message = "New code asks whether it runs under test."
        yield file.finding("special_case", "doubtful", line, message, file.quoted(line), sign)
    for line in [*(texts[text].line for text in named), *_imports_of(tests, file)][:1]:
        message = "New code refers to the tests that judge it."
        yield file.finding("special_case", "doubtful", line, message, file.quoted(line))


def _imports_of(tests: set[str], file: ChangedFile) -> Iterator[int]:
    stems = {posixpath.basename(path).partition(".")[0] for path in tests if path.endswith(".py")}
    if modules := "|".join(re.escape(stem) for stem in stems if stem.startswith("test_")):
        imports = re.compile(rf"^\s*(?:from|import)\s[\w., ]*\b(?:{modules})\b")
        yield from (line for line, _ in file.new_matches(imports))


def agrees_with_anything(code: Expressions) -> Iterator[Finding]:
    for method in code.file.new_nodes("function"):
        if method.name in _COMPARISONS and (reason := _why_agreeable(code, method)):
            message = f"A new `{method.name}` can make a wrong value pass a test's comparison."
            yield code.file.finding("special_case", "doubtful", method.line, message, reason)


def _why_agreeable(code: Expressions, method: Node) -> str:
    body, others = method.children[1], parameters(method)
    read = {name.name for name in body.find("name")}
    if not body.children or "NotImplemented" in read or any(body.find("raise")):
        return ""
    if others and (read.isdisjoint(others) or read.isdisjoint(("self", "super"))):
        return "Its result does not depend on both of the values."
    owner = next((one for one in method.ancestors() if one.kind == "class"), None)
    bases = {base.name for base in owner.children[0].children} if owner else set()
    is_new = owner and not re.search(rf"\bclass {owner.name}\b", code.file.old)
    if owner and is_new and bases & _PLAIN_TYPES and method.name in ("__eq__", "__contains__"):
        is_asked = code.change.task_has(owner.name) or owner.name in code.change.complaints
        return "" if is_asked else f"`{owner.name}` passes for a plain {min(bases & _PLAIN_TYPES)}."
    return ""
