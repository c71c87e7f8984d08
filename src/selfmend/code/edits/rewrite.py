"""Decides whether a block of code is a whole file or a part of one, and applies it."""

import re

from selfmend.code.edits.errors import EditError
from selfmend.code.edits.hazards import is_elision
from selfmend.code.edits.splice import splice
from selfmend.code.encoding import join_lines, split_lines
from selfmend.code.indentation import indent_of, reindent
from selfmend.code.syntax import is_python, used_names
from selfmend.code.units import Unit, outline

_USAGE = re.compile(r"print\(|assert ")


def rewrite(path: str, text: str, code: str, *, may_be_whole: bool, wanted: str = "") -> str:
    """The file's new text. Nothing that the code merely leaves out is lost."""
    if not text.strip():
        return code
    if may_be_whole and _is_whole(path, text, code):
        return _without_usage(path, text, code)
    if (spliced := splice(path, text, code, wanted)) is None:
        raise EditError(
            f"Your code is neither all of {path} nor a complete definition in it. "
            "Write the whole function, from its first line to its last."
        )
    return spliced


def replace_range(text: str, code: str, lines: range) -> str:
    old, new = split_lines(text), split_lines(code.strip("\n"))
    depth = next((indent_of(line) for line in old[lines.start : lines.stop] if line.strip()), "")
    old[lines.start : lines.stop] = reindent(new, indent_of(new[0]), depth)
    return join_lines(old)


def shares_definitions(path: str, text: str, code: str, wanted: str = "") -> bool:
    names = {unit.short_name for unit in outline(path, text) if unit.defines}
    names.add(wanted.rpartition(".")[2])
    return any(unit.defines and unit.short_name in names for unit in outline(path, code))


def supplies_names(path: str, text: str, code: str) -> bool:
    """Whether the code defines or imports something that the file uses and lacks."""
    lacking = used_names(path, text) - _names(outline(path, text))
    return not lacking.isdisjoint(_names(outline(path, code)))


def _is_whole(path: str, text: str, code: str) -> bool:
    old, new = outline(path, text), outline(path, code)
    lines, new_lines = split_lines(text), split_lines(code)
    only_units = bool(new) and not _loose_lines(new, new_lines)
    if any(map(is_elision, set(new_lines) - set(lines))) and any(unit.defines for unit in new):
        return False
    if only_units and _loose_lines(old, lines) and not _opens_alike(new, lines, new_lines):
        return False
    dropped = {unit.kind for unit in old} - {unit.kind for unit in new}
    if new and dropped & {"statement", "docstring"} and not _opens_alike(new, lines, new_lines):
        return False
    if not only_units and not any(unit.kind in ("function", "class") for unit in old):
        # Data, prose or a script: only its size can show that it is a fragment.
        return len(lines) < 6 or 2 * len(new_lines) > len(lines)
    lost = _names(old) - _names(new)
    imports = [unit for unit in old if unit.kind == "import"]
    if not is_python(path):
        return not lost and (not imports or any(unit.kind == "import" for unit in new))
    # A file may drop its imports and private helpers. Other files may need anything else.
    private = {name for name in lost & used_names(path, text) if name.startswith("_")}
    return not lost & used_names(path, code) and lost <= _names(imports) | private


def _opens_alike(new: list[Unit], lines: list[str], new_lines: list[str]) -> bool:
    """Repeating the file's own docstring or heading shows that the whole file is meant."""
    return lines[0] == new_lines[0] and (new[0].start > 0 or new[0].kind == "docstring")


def _names(units: list[Unit]) -> set[str]:
    return {name for unit in units for name in unit.name.split(",") if name}


def _loose_lines(units: list[Unit], lines: list[str]) -> bool:
    """Whether there is anything but definitions and imports: a header, a script's body."""
    covered = {
        n
        for unit in units
        if unit.name or unit.kind == "import"
        for n in range(unit.start, unit.end)
    }
    return any(line.strip() and n not in covered for n, line in enumerate(lines))


def _without_usage(path: str, text: str, code: str) -> str:
    """Drops the calls that show off a module's functions, unless it is a script."""
    old, lines = outline(path, text), split_lines(code)
    if any(unit.kind == "statement" for unit in old) or not any(unit.defines for unit in old):
        return code
    units = outline(path, code)
    end = max((unit.end for unit in units if unit.kind in ("function", "class")), default=None)
    after = [unit for unit in units if end and unit.start >= end]
    if any(_USAGE.match(lines[unit.start]) for unit in after) and not _names(after) & _names(old):
        return join_lines(lines[:end])
    return code
