"""Reads a file of any known language into the shared tree."""

from contextlib import suppress

from selfmend.code import syntax
from selfmend.code.grammars import SyntaxTree, grammar_for
from selfmend.code.trees import others, python
from selfmend.code.trees.nodes import Node


def has_grammar(path: str) -> bool:
    return syntax.is_python(path) or grammar_for(path) is not None


def tree_of(path: str, text: str) -> Node | None:
    """`None` for another language, invalid Python, and code that is too large or too deep."""
    with suppress(RecursionError):
        if syntax.is_python(path):
            module = syntax.parse(text)
            return python.convert(module) if module else None
        if (grammar := grammar_for(path)) and len(text) <= syntax.MAX_PARSED_CHARACTERS:
            return others.convert(SyntaxTree(grammar, text).root)
    return None
