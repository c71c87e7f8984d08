"""Decides whether a block of code is a whole file or a part of one, and applies it."""

import re

from selfmend.refinement.edits.encoding import join_lines, split_lines
from selfmend.refinement.edits.errors import EditError
from selfmend.refinement.edits.hazards import is_elision
from selfmend.refinement.edits.indentation import indent_of, reindent
from selfmend.refinement.edits.splice import splice
from selfmend.refinement.edits.syntax import is_python, used_names
from selfmend.refinement.edits.units import Unit, outline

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


def shares_definitions(path: str, text: str, code: str) -> bool:
    names = {unit.short_name for unit in outline(path, text) if unit.defines}
    return any(unit.defines and unit.short_name in names for unit in outline(path, code))


def _is_whole(path: str, text: str, code: str) -> bool:
    old, new = outline(path, text), outline(path, code)
    lines, new_lines = split_lines(text), split_lines(code)
    if any(map(is_elision, set(new_lines) - set(lines))) and any(unit.defines for unit in new):
        return False
    if not any(unit.kind in ("function", "class") for unit in old):
        shared = {line.strip() for line in lines[:3]} & {line.strip() for line in new_lines[:3]}
        is_addition = any(unit.kind in ("function", "class") for unit in new) and not shared
        return not (is_addition and old) and (len(lines) < 6 or 2 * len(new_lines) > len(lines))
    if _loose_lines(old, lines) and not _loose_lines(new, new_lines):
        return False
    lost = _names(old) - _names(new)
    used_before, used_now = used_names(path, text), used_names(path, code)
    if not is_python(path):
        has_imports = [any(unit.kind == "import" for unit in units) for units in (old, new)]
        return not lost and has_imports != [True, False]
    # A file may drop its imports and private helpers. Other files may need anything else.
    imports = _names([unit for unit in old if unit.kind == "import"])
    private = {name for name in lost if re.match(r"_[^_]", name) and name in used_before}
    return not lost & used_now and lost <= imports | private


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
