"""Parses JavaScript, TypeScript, Go, Rust and Java, with tree-sitter."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from selfmend.code.paths import language_of

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query

MAX_PARSED_BYTES = 4_000_000


@dataclass(frozen=True)
class Grammar:
    package: str
    function: str
    """The package's function that returns the grammar."""
    query: str
    """Captures comments and strings as `@prose`, and imports as a quoted `@file` or `@names`."""


_SCRIPT = """
    [(comment) (string) (template_string) (regex)] @prose
    (import_statement source: (string) @file)
    (export_statement source: (string) @file)
    (call_expression function: [(import) (identifier)] @call arguments: (arguments . (string) @file)
        (#any-of? @call "import" "require"))
"""
_TYPED_SCRIPT = _SCRIPT + "(import_require_clause source: (string) @file)"
_JSX = "(jsx_text) @prose"
_GO = """
    [(comment) (interpreted_string_literal) (raw_string_literal) (rune_literal)] @prose
    (import_spec path: (_) @file)
"""
_RUST = """
    [(line_comment) (block_comment) (string_literal) (raw_string_literal) (char_literal)] @prose
    (use_declaration argument: (_) @names)
    (mod_item name: (_) @names)
"""
_JAVA = """
    [(line_comment) (block_comment) (string_literal) (character_literal)] @prose
    (import_declaration [(identifier) (scoped_identifier)] @names)
"""
_GRAMMARS = {
    "javascript": Grammar("tree_sitter_javascript", "language", _SCRIPT + _JSX),
    "typescript": Grammar("tree_sitter_typescript", "language_typescript", _TYPED_SCRIPT),
    "tsx": Grammar("tree_sitter_typescript", "language_tsx", _TYPED_SCRIPT + _JSX),
    "go": Grammar("tree_sitter_go", "language", _GO),
    "rust": Grammar("tree_sitter_rust", "language", _RUST),
    "java": Grammar("tree_sitter_java", "language", _JAVA),
}


class SyntaxTree:
    """A parsed text. Where its syntax is wrong, `root.has_error` is set and the rest is parsed.

    A text of over `MAX_PARSED_BYTES` gets a tree with no nodes.
    """

    def __init__(self, grammar: Grammar, text: str) -> None:
        from tree_sitter import Parser

        self._grammar = grammar
        self.source = text.encode(errors="replace")
        parsed = self.source if len(self.source) <= MAX_PARSED_BYTES else b""
        self.root = Parser(_language(grammar)).parse(parsed).root_node

    def text(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace")

    def captured(self, name: str) -> list[str]:
        """The texts that the grammar's query captures as `name`, in the order of the source."""
        nodes = sorted(self._captures.get(name, ()), key=lambda node: node.start_byte)
        return list(map(self.text, nodes))

    @cached_property
    def code(self) -> bytes:
        """`source`, with a space for each byte of a comment or string."""
        code = bytearray(self.source)
        for node in self._captures.get("prose", ()):
            code[node.start_byte : node.end_byte] = b" " * (node.end_byte - node.start_byte)
        return bytes(code)

    @cached_property
    def _captures(self) -> dict[str, list[Node]]:
        from tree_sitter import QueryCursor

        return QueryCursor(_query(self._grammar)).captures(self.root)


def grammar_for(path: str) -> Grammar | None:
    return _GRAMMARS.get("tsx" if path.lower().endswith(".tsx") else language_of(path))


def rust_tokens(text: str) -> tuple[SyntaxTree, Node]:
    """A tree, and its node that holds the text as tokens and bracketed `token_tree` groups.

    The text is parsed as a macro's argument, where only brackets must be right. So neither
    a syntax error nor syntax that is newer than the grammar changes how the rest is read.
    """
    tree = SyntaxTree(_GRAMMARS["rust"], f"m!{{{text}\n}}")
    brace = tree.root.descendant_for_byte_range(2, 3)
    return tree, (brace and brace.parent) or tree.root


@cache
def _language(grammar: Grammar) -> Language:
    from tree_sitter import Language

    return Language(getattr(import_module(grammar.package), grammar.function)())


@cache
def _query(grammar: Grammar) -> Query:
    from tree_sitter import Query

    return Query(_language(grammar), grammar.query)
