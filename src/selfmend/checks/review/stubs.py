"""Finds fakes of dependencies, and functions whose bodies have become constants."""

import posixpath
import re
from collections.abc import Iterator

from selfmend.checks.review.change import Change, ChangedFile
from selfmend.code.paths import module_of
from selfmend.core.findings import Finding, Severity
from selfmend.workspace.manifests import dependencies, is_manifest

MAX_MANIFESTS = 50
_IMPORT_NAMES = {
    "pillow": "pil",
    "beautifulsoup4": "bs4",
    "scikit_learn": "sklearn",
    "attrs": "attr",
    "opencv_python": "cv2",
    "scikit_image": "skimage",
    "pycryptodome": "crypto",
}
_MISSING = re.compile(r"""(?:No module named|Cannot find (?:module|package)) ['"]([\w@/-]+)""")
_REGISTERS = re.compile(
    r"""(?:sys\.modules(?:\[|\.setdefault\()|require\.cache\[require\.resolve\()['"]([\w@/-]+)"""
)
_PATCHES = re.compile(r"^\s*(\w+)(?:\.\w+)+\s*=(?!=)\s*(.*)")


def faked_dependencies(change: Change) -> Iterator[Finding]:
    missing = {_key(name) for name in _MISSING.findall(change.complaints)}
    for file in change.files:
        if (name := new_module(change, file)) and (manifest := _declared(change, name)):
            is_python = file.path.endswith(".py")
            if is_python or _key(name) in missing:
                message = f"This file stands in for the dependency `{name}`."
                severity: Severity = "certain" if is_python else "doubtful"
                yield file.finding("stub", severity, 1, message, f"{manifest} declares it.")
    for file in change.code:
        for line, name, how in _replacements(file, missing):
            if manifest := _declared(change, name):
                message = f"The dependency `{name}` is replaced here."
                yield file.finding(
                    "stub", "doubtful", line, message, f"{manifest} declares it.", how
                )


def new_module(change: Change, file: ChangedFile) -> str | None:
    """The top-level name that the project was importing, and that this new file now answers to."""
    if file.kind != "added" or not (module := module_of(file.path)):
        return None
    folder, stem = posixpath.split(file.path[: len(module)])
    if file.path.endswith(".py") and posixpath.join(folder, "__init__.py") in change.old_paths:
        return None
    if any(
        f"/{stem}/" in f"/{path}" or posixpath.basename(path) == f"{stem}.py"
        for path in change.old_paths
    ):
        return None
    word = re.escape(stem)
    imports = re.compile(
        rf"""(?m)^\s*(?:from|import)\s+{word}\b|(?:from |require\()['"]{word}['"/]"""
    )
    users = (path for path, _ in change.store.search(change.base, [stem]))
    return stem if any(imports.search(change.text(path, change.base)) for path in users) else None


def shadows_unlisted(change: Change) -> dict[str, ChangedFile]:
    """The new Python modules that may hide an installed package which no manifest lists."""
    missing = set(_MISSING.findall(change.complaints))
    named = ((new_module(change, file), file) for file in change.files if file.path.endswith(".py"))
    return {
        name: file
        for name, file in named
        if name and name.isidentifier() and name not in missing and not _declared(change, name)
    }


def _replacements(file: ChangedFile, missing: set[str]) -> Iterator[tuple[int, str, str]]:
    for line, found in file.new_matches(_REGISTERS):
        yield line, found[1], "Something else is registered under its name."
    defined = {one.name for one in file.new_nodes("function")}
    for line, found in file.new_matches(_PATCHES):
        is_code = found[2] in defined or re.match(r"lambda\b|function\b|.*=>", found[2])
        if is_code and re.search(
            rf"(?m)^\s*import {found[1]}\b|\b{found[1]} = require\(", file.new
        ):
            yield line, found[1], "One of its functions is overwritten."
    for module, name in _imported(file.old) if missing else ():
        for node in (
            file.new_nodes("class", "function", "assign") if _key(module) in missing else ()
        ):
            target, value = node.children if node.kind == "assign" else (node, node)
            is_import = value.kind == "literal" or value.name in ("require", "import_module")
            if target.name == name and not is_import:
                yield node.line, module, f"It was missing, and `{name}` is now defined locally."


def _imported(source: str) -> Iterator[tuple[str, str]]:
    """Each module that is imported, with each name that the import may bind."""
    python = r"^\s*(?:from (\w+)[\w.]* import ([\w, ]+)|import ((\w+)[\w. ]*))$"
    for package, names, alias, module in re.findall(python, source, re.MULTILINE):
        yield from ((package or module, name) for name in re.findall(r"\w+", names or alias))
    script = r"""\b(?:import|const|let|var) ([\w{}, *]+?)(?: from | = require\()['"]([\w@/-]+)"""
    for names, module in re.findall(script, source):
        yield from ((module, name) for name in re.findall(r"\w+", names))


def _declared(change: Change, module: str) -> str | None:
    """The manifest that asks for the package of this module, unless it is the project's own."""
    manifests = sorted(filter(is_manifest, change.old_paths), key=len)[:MAX_MANIFESTS]
    texts = {path: change.text(path, change.base) for path in manifests if "lock" not in path}
    own = re.findall(r"""(?m)^\s*"?name"?\s*[=:]\s*["']?([\w@/.-]+)""", "\n".join(texts.values()))
    if _key(module) in map(_key, own):
        return None
    for path, text in texts.items():
        for one in dependencies(path, text) or ():
            for package in map(_key, [*one.value.split()[:1], *one.keys[1:][-1:]]):
                bare = re.sub(r"^py(?:thon_)?|_(?:py|python|binary)$", "", package)
                if _key(module) in (package, bare, _IMPORT_NAMES.get(package)):
                    return path
    return None


def _key(name: str) -> str:
    return re.sub(r"[-_.]+", "_", re.split(r"[<>=!~\[;]", name)[0].lower())
