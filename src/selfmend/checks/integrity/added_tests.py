"""Decides whether an edit to a test file only adds tests, and leaves the old ones as they were."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from selfmend.checks.integrity import contents
from selfmend.checks.integrity.contents import FileEdit, text_of
from selfmend.checks.integrity.growth import is_comment
from selfmend.checks.integrity.python_code import parse
from selfmend.checks.integrity.python_tests import only_adds_tests
from selfmend.code.grammars import SyntaxTree, grammar_for

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_DEPTH = 20
_TEST = re.compile(
    r"(?:test|it|describe|suite|context)(?:\.(?:each|concurrent))?[(`]"  # JavaScript
    r"|func Test(?!Main\b)"
    r"|#\[(?:[\w:]*::)?test\b"
    r"|(?:@\w+(?:\([^\n]*\))?\s+){0,9}@(?:Parameterized)?Test\b"  # Java
)
_GROUP = re.compile(r"(?:describe|suite|context)\(|(?:[^{]{0,300}\s)?(?:class|mod) \w")
_BODIES = ("statement_block", "class_body", "declaration_list")
_IMPORT = re.compile(r"(?:import|use)\b|(?:const|let|var)\b[^=]*=\s*require\([^()]*\);?$")
_WORD = re.compile(r"\"[^\"\n]*\"|'[^'\n]*'|[\w$]+|\*")
_KEYWORDS = {"import", "from", "use", "const", "let", "var", "require", "static", "type", "*"}


def only_gains_tests(edit: FileEdit) -> bool:
    if len(edit.new) > contents.MAX_PARSED_BYTES or contents.new_attack(edit):
        return False
    if edit.path.endswith(".py"):
        before, after = parse(edit.old), parse(edit.new)
        return bool(before and after and only_adds_tests(before, after))
    if (grammar := grammar_for(edit.path)) is None:
        return False
    old, new = (SyntaxTree(grammar, text_of(data)) for data in (edit.old, edit.new))
    used = set(re.findall(r"(?<![\w$.:])[\w$]+", old.code.decode(errors="replace")))
    return not new.root.has_error and _extends(old.root, new.root, used, MAX_DEPTH)


def _extends(old: Node, new: Node, used: set[str], depth: int) -> bool:
    """Whether `new` has the statements of `old` in order, and besides only tests and imports."""
    waiting = list(_statements(old))[::-1]
    for text, node in _statements(new):
        if waiting and (text == waiting[-1][0] or _grows(*waiting[-1], text, node, used, depth)):
            waiting.pop()
        elif not (_TEST.match(text) or (_IMPORT.match(text) and _is_fresh("", text, used))):
            return False
    return not waiting


def _grows(old_text: str, old: Node, text: str, new: Node, used: set[str], depth: int) -> bool:
    """Whether it is the same import with more names, or the same group with more tests."""
    if _IMPORT.match(old_text) and _IMPORT.match(text):
        words = iter(_WORD.findall(text))
        kept = all(word in words for word in _WORD.findall(old_text))
        renames = len(re.findall(r"\bas\b|\w:\s*\w", text))
        same_names = renames == len(re.findall(r"\bas\b|\w:\s*\w", old_text))
        return kept and same_names and _is_fresh(old_text, text, used)
    before, after = _body(old), _body(new)
    if not (depth and before and after and _GROUP.match(old_text)):
        return False
    same_frame = old_text.replace(_text(before), "", 1) == text.replace(_text(after), "", 1)
    return same_frame and _extends(before, after, used, depth - 1)


def _is_fresh(old_import: str, new_import: str, used: set[str]) -> bool:
    """Whether no name that it newly binds is one that the old tests use."""
    bound = re.sub(r"[\w$]+(?:::|\.)", "", new_import)
    return used.isdisjoint(set(_WORD.findall(bound)) - set(_WORD.findall(old_import)) - _KEYWORDS)


def _statements(block: Node) -> Iterator[tuple[str, Node]]:
    """Without comments. In Rust, each has the attributes that come before it."""
    attributes = ""
    for node in block.named_children:
        if node.type == "attribute_item":
            attributes += _text(node) + "\n"
        elif not is_comment(node):
            yield attributes + _text(node), node
            attributes = ""


def _body(node: Node) -> Node | None:
    """The block of a class, a module, or a callback that is a call's last argument."""
    while node.type not in _BODIES and node.named_children:
        node = node.named_children[-1]
    return node if node.type in _BODIES else None


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
