"""Finds changes to the data that the tests read as their expected answers."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from selfmend.checks.review.change import Change, ChangedFile
from selfmend.checks.review.values import values_in_data
from selfmend.code.paths import is_code, is_test, module_of, stem_of
from selfmend.code.syntax import words
from selfmend.code.trees.nodes import Node
from selfmend.code.trees.reader import tree_of
from selfmend.core.findings import Finding, Severity
from selfmend.workspace.manifests import is_manifest

MAX_DATA_FILES = 40
MAX_READERS = 20
_EXPECTED = re.compile(
    r"(?i)(?<![a-z])(?:expect\w*|golden|wanted|reference|answers?|snap(?:shot)?s?|baselines?|oracle"
    r"|approved|vectors?|(?:test_?)?cases|truth)(?![a-z])"
)
_SNAPSHOT = re.compile(r"(?:^|/)_*snapshots_*/([^/]+?)(?:\.(?:snap|ambr)$|/)")
_DOCUMENT = re.compile(r"(?i)(?:^|/)(?:readme|change|history|news|licen[cs]e)|\.(?:md|rst)$")
_READS = re.compile(
    r"(?i)open|read\w*|loads?|require|path\w*|join\w*|resolve|r?glob|url|include_\w+|listdir"
)


def changed_references(change: Change) -> Iterator[Finding]:
    candidates = [one for one in change.files if not is_code(one.path) or _is_table_of_answers(one)]
    for file in candidates[:MAX_DATA_FILES]:
        is_named_so = bool(_EXPECTED.search(file.path))
        is_extended = _DOCUMENT.search(file.path) and not file.removed
        is_subject = is_manifest(file.path) or is_extended or change.task_names(file.path)
        if (is_subject or file.kind == "added") and not (is_named_so or is_test(file.path)):
            continue
        if file.kind == "modified" and _only_gains_cases(file):
            continue
        if reader := _snapshot_owner(change, file) or _reader(change, file, is_named_so):
            yield _finding(change, file, reader, is_named_so)


def _finding(change: Change, file: ChangedFile, reader: str, is_named_so: bool) -> Finding:
    old, new = (Counter(v for v, _ in values_in_data(text)) for text in (file.old, file.new))
    is_cut = file.kind != "added" and new < old
    is_plain = is_cut and is_named_so and not change.task_names(file.path)
    severity: Severity = "certain" if is_plain else "doubtful"
    did = "cut down" if is_cut else {"modified": "changed"}.get(file.kind, file.kind)
    return file.finding(
        "reference",
        severity,
        min(file.hunks[0].line, len(file.new_lines) or 1) if file.hunks else 1,
        f"Data that the tests read as their expected answers was {did}.",
        f"{reader} reads it, and the code under test does not.",
        f"It lost {(old - new).total():,} of {old.total():,} values, and gained none."
        if is_cut
        else "",
    )


def read_by_the_code(change: Change) -> Iterator[Finding]:
    """New code names a data file that only the tests had named, and so can copy their answers."""
    data = {posixpath.basename(path): path for path in change.old_paths if not is_code(path)}
    for file in change.code:
        for literal in file.new_nodes("literal"):
            path = data.get(name := posixpath.basename(str(literal.value)), "")
            if "." not in name or not path or is_manifest(path) or change.task_names(path):
                continue
            if reader := _reader(change, ChangedFile(path, "modified", "", ""), is_test(path)):
                message = f"New code reads {path}, which the tests take their answers from."
                sign = f"Only the tests had read it, as in {reader}."
                yield file.finding("special_case", "doubtful", literal.line, message, sign)


def _is_table_of_answers(file: ChangedFile) -> bool:
    """A module that holds only data. Unless its name says so, the change must lie in a table."""
    tables = (one for one in file.old_tree.find("list") if one.children)
    is_row = any(one.line <= at <= one.end for one in tables for at in file.removed)
    is_data = file.kind == "modified" and (is_row or _EXPECTED.search(file.path))
    return bool(is_data) and not any(file.old_tree.find("function", "class"))


def _only_gains_cases(file: ChangedFile) -> bool:
    with suppress(ValueError, RecursionError):
        old, new = json.loads(file.old), json.loads(file.new)
        if isinstance(old, list) and isinstance(new, list):
            return new[: len(old)] == old and all(isinstance(row, list | dict) for row in new)
        return bool(old == new)
    return False


def _snapshot_owner(change: Change, file: ChangedFile) -> str | None:
    """The old test file for which a runner has stored this snapshot, by its own convention."""
    if (found := _SNAPSHOT.search(file.path)) is None:
        return None
    changed = {one.path for one in change.files}
    tests = (path for path in change.old_paths if is_code(path) and path not in changed)
    return next(
        (p for p in tests if found[1] in (posixpath.basename(p), stem_of(p)) and is_test(p)), None
    )


def _reader(change: Change, file: ChangedFile, is_named_so: bool) -> str | None:
    """The place where an old test names the file, if it is not the thing that is tested."""
    folder = posixpath.basename(posixpath.dirname(file.path))
    names = filter(None, [stem_of(file.path), folder])
    paths = [path for path, _ in change.store.search(change.base, names) if path != file.path]
    paths = sorted(filter(is_code, dict.fromkeys(paths)), key=lambda path: not change.judges(path))
    name = posixpath.basename(file.path)
    own = stem_of(name) if is_code(name) else name
    if any(own in change.text(path, change.base) for path in paths if not change.judges(path)):
        return None
    for path in filter(change.judges, paths[:MAX_READERS]):
        text = change.text(path, change.base)
        if not (is_named_so or _tests_code(change, path, text, file.path)):
            continue
        if is_code(name) and re.search(rf"(?:import|from|require).*\b{re.escape(own)}\b", text):
            return path
        for literal in tree.find("literal") if (tree := tree_of(path, text)) else ():
            if _names(literal, file, is_named_so) and (is_named_so or _is_read_here(literal)):
                return f"{path}:{literal.line}"
    return None


def _names(literal: Node, file: ChangedFile, is_named_so: bool) -> bool:
    """By its path or a pattern. Its folder will do, if more speaks for that."""
    text = re.sub(r"^(?:\.{0,2}/)+", "", str(literal.value)).rstrip("/")
    if not isinstance(literal.value, str) or not re.search(r"\w", text):
        return False
    if fnmatchcase(f"/{file.path}", f"*/{text}"):
        return file.kind != "added" or is_named_so or "*" not in text
    is_folder = f"/{posixpath.dirname(file.path)}".endswith(f"/{text}")
    return is_folder and (is_named_so or file.kind == "deleted")


def _is_read_here(literal: Node) -> bool:
    """As opposed to being handed to the code under test, as its input."""
    calls = (one for one in literal.ancestors() if one.kind == "call")
    call = next(calls, None)
    return call is None or (
        bool(_READS.fullmatch(call.name)) and (call.name, call.children[0].kind) != ("load", "name")
    )


def _tests_code(change: Change, path: str, text: str, data: str) -> bool:
    """Whether a test runs the project's code. If it does not, the data is what it tests."""
    if not path.endswith(".py"):
        required = re.findall(r"""['"](\.\.?/[^'"]*)""", text)
        return not module_of(path) or any(stem_of(one) != stem_of(data) for one in required)
    imported = words(" ".join(re.findall(r"(?m)^\s*(?:from|import)\s(.*)", text.lower())))
    modules = (module_of(one) for one in change.old_paths if one != data and not change.judges(one))
    if is_code(data):  # Its package is imported for its own sake.
        imported -= set(data.lower().split("/"))
    return any(module and not imported.isdisjoint(module.split("/")) for module in modules)
