"""Which of the project's own files a file depends on."""

import ast
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from selfmend.code.grammars import SyntaxTree, grammar_for
from selfmend.code.paths import is_code, is_test, language_of
from selfmend.code.sources import ProjectFiles
from selfmend.code.syntax import is_python, parse, words

_READ_CHARACTERS = 100_000
_PYTHON_IMPORT = re.compile(r"^[ \t]*((?:from \S+ )?import [\w., ]+)", re.MULTILINE)
_QUOTED_IMPORT = re.compile(
    r"""\b(?:from|import|require|require_relative|include|source)[ (]{1,2}['"]([^'"\n]{1,200})"""
)
_SCRIPT_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs")
_QUALIFIED_IMPORT = re.compile(r"^[ \t]*(?:pub )?(?:use|mod|import|using) ([^;\n]+)", re.MULTILINE)


@dataclass(frozen=True)
class Import:
    path: str
    names: frozenset[str] = frozenset()
    """The names that are taken from it, where the language says."""


def imports_of(sources: ProjectFiles, path: str) -> list[Import]:
    if is_python(path):
        found = [*_python_imports(sources, path), *map(Import, fixture_files(sources, path))]
    else:
        found = [Import(other) for other in dict.fromkeys(_other_imports(sources, path))]
    return [each for each in found if each.path != path]


def fixture_files(sources: ProjectFiles, path: str) -> list[str]:
    """The files that pytest loads for a test without an import."""
    shared = sources.ending_with("conftest.py") if is_python(path) and is_test(path) else []
    return [other for other in shared if path.startswith(other.removesuffix("conftest.py"))]


def find_module(sources: ProjectFiles, module: str, near: str = "") -> str | None:
    """The file of a dotted Python name, under any root: the project, `src` or beside `near`."""
    stem = module.replace(".", "/")
    for tail in (f"{stem}/__init__.py", f"{stem}.py"):
        for path in sorted(sources.ending_with(tail), key=lambda path: -_shared(path, near)):
            root = path.removesuffix(tail)
            if not root or f"{root}__init__.py" not in sources or near.startswith(root):
                return path
    return None


def _shared(path: str, other: str) -> int:
    return posixpath.commonprefix([path, other]).count("/")


def _import_statements(sources: ProjectFiles, path: str) -> list[ast.AST]:
    text = sources.text(path)
    whole = parse(text)
    trees = [whole] if whole else map(parse, _PYTHON_IMPORT.findall(text[:_READ_CHARACTERS]))
    nodes = (node for tree in trees if tree for node in ast.walk(tree))
    return [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]


def _python_imports(sources: ProjectFiles, path: str) -> Iterator[Import]:
    for node in sources.cached(_import_statements, path):
        if isinstance(node, ast.Import):
            for alias in node.names:
                if found := find_module(sources, alias.name, path):
                    yield Import(found, frozenset([alias.asname or alias.name.partition(".")[0]]))
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}" if node.module else alias.name
                for module in (submodule, node.module or ""):
                    if found := _resolve(sources, path, module, node.level):
                        yield Import(found, frozenset([alias.name, alias.asname or alias.name]))
                        break


def _resolve(sources: ProjectFiles, importer: str, module: str, level: int) -> str | None:
    if not level:
        return find_module(sources, module, importer)
    stem = "/".join([*importer.split("/")[:-level], *filter(None, module.split("."))])
    options = (posixpath.join(stem, "__init__.py"), f"{stem}.py")
    return next((path for path in options if path in sources), None)


def _imported(sources: ProjectFiles, path: str) -> tuple[list[str], list[str]]:
    """The quoted paths that a file imports, and its qualified names such as `app::cart`."""
    text = sources.text(path)[:_READ_CHARACTERS]
    if grammar := grammar_for(path):
        tree = SyntaxTree(grammar, text)
        return [quoted[1:-1] for quoted in tree.captured("file")], tree.captured("names")
    return _QUOTED_IMPORT.findall(text), _QUALIFIED_IMPORT.findall(text)


def _other_imports(sources: ProjectFiles, path: str) -> Iterator[str]:
    quoted, qualified = sources.cached(_imported, path)
    folder, ending = posixpath.dirname(path), posixpath.splitext(path)[1]
    if language_of(path) == "go":
        packages = {folder, *(tail for name in quoted for tail in _tails(name)[1:])}
        for other in sources.paths:
            is_source = other.endswith(".go") and not other.endswith("_test.go")
            if is_source and other.rpartition("/")[0] in packages:
                yield other
        return
    for name in quoted:
        yield from _quoted_file(sources, folder, name, ending)[:1]
    for name in sorted(words(" ".join(qualified))):
        yield from (sources.ending_with(name + ending) or sources.ending_with(f"{name}/mod.rs"))[:2]
    if ending == ".rs":
        yield from sorted(sources.ending_with("src/lib.rs"), key=lambda p: -_shared(p, path))[:1]


def _tails(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _quoted_file(sources: ProjectFiles, folder: str, name: str, ending: str) -> list[str]:
    # TypeScript names a file by what it compiles to.
    stem = re.sub(r"\.[cm]?jsx?$", "", name)
    endings = (ending, *_SCRIPT_ENDINGS)
    tails = [name, *(stem + part + end for part in ("", "/index") for end in endings)]
    beside = [posixpath.normpath(posixpath.join(folder, tail)) for tail in tails]
    if found := [path for path in beside if path in sources]:
        return found
    if ending in _SCRIPT_ENDINGS and not name.startswith(("@/", "~/", "src/")):
        return []
    anywhere = (sources.ending_with(tail.removeprefix("@/").removeprefix("~/")) for tail in tails)
    return [path for paths in anywhere for path in paths if is_code(path)]
