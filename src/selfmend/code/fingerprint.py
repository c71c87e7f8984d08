"""Recognises a candidate that was tried before."""

import ast
import hashlib
from collections.abc import Mapping

from selfmend.code.syntax import is_python, parse


def fingerprint(files: Mapping[str, bytes | None]) -> str:
    """Equal where Python files differ only in comments and layout, and others not at all.

    Whitespace matters in too many languages to ignore, and a false match would hide a fix.
    """
    digest = hashlib.sha256()
    for path, content in sorted(files.items()):
        digest.update(repr((path, _essence(path, content))).encode(errors="backslashreplace"))
    return digest.hexdigest()[:32]


def _essence(path: str, content: bytes | None) -> bytes | str | None:
    tree = parse(content) if content and is_python(path) else None
    try:
        return content if tree is None else ast.dump(tree)
    except (RecursionError, ValueError):
        return content
