"""Applies a block of code to a file: as all of it, or in place of definitions of the same name."""

import re
from collections import defaultdict

from selfmend.code.edits.pending import EditError
from selfmend.code.edits.placeholders import is_elision
from selfmend.code.lines import indent_of, join_lines, reindent, split_lines
from selfmend.code.syntax import is_python, literal_lines, used_names
from selfmend.code.units import Unit, outline

_USAGE = re.compile(r"print\(|assert ")

_EXAMPLE = re.compile(r"(?:test|example|demo)|(?:main|check)$", re.IGNORECASE)
_OWN_MEMBER = re.compile(r"\b(?:self|cls)\.(\w+)\(")
_TAKES_SELF = re.compile(r"\((?:self|cls)\b")


def rewrite(path: str, text: str, code: str, *, may_be_whole: bool, wanted: str = "") -> str:
    """The file's new text. Nothing that the code merely leaves out is lost."""
    if not text.strip():
        return code
    if may_be_whole and _is_whole(path, text, code):
        return _without_usage(path, text, code)
    if (spliced := _Splice(path, text, code, wanted).result()) is None:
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


def with_docstrings_of(path: str, old: str, new: str) -> str:
    """`new`, in which each function has the docstring that it had in `old`, or again has none."""
    before, lines = split_lines(old), split_lines(new)
    namesakes: defaultdict[str, list[Unit]] = defaultdict(list)
    for unit in outline(path, old):
        namesakes[unit.name].append(unit)
    for unit in reversed(outline(path, new)):
        was = namesakes[unit.name].pop() if namesakes[unit.name] else None
        if (
            was
            and unit.kind == "function"
            and unit.header < unit.docstring.start < unit.docstring.stop < unit.end
        ):
            docstring = before[was.docstring.start : was.docstring.stop]
            margins = (indent_of("".join(docstring[:1])), indent_of(lines[unit.docstring.start]))
            lines[unit.docstring.start : unit.docstring.stop] = reindent(docstring, *margins)
    return join_lines(lines)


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


class _Splice:
    """Puts the definitions in `code` into `text`. The name `wanted` breaks ties."""

    def __init__(self, path: str, text: str, code: str, wanted: str) -> None:
        self.path, self.wanted = path, wanted
        self.lines, self.units = split_lines(text), outline(path, text)
        self.new_lines, self.new_units = split_lines(code), outline(path, code)
        self.used = used_names(path, text)
        self.gap = ["", ""] if is_python(path) else [""]
        self.replaced: dict[Unit, list[str]] = {}
        self.inserted: defaultdict[int, list[str]] = defaultdict(list)
        self.new_members: defaultdict[str, list[Unit]] = defaultdict(list)
        for unit in self.new_units:
            self.new_members[unit.owner].append(unit)
        self.namesakes: defaultdict[str, list[Unit]] = defaultdict(list)
        for unit in self.units:
            if unit.defines:
                self.namesakes[unit.short_name].append(unit)

    def result(self) -> str | None:
        classes = {unit.name for unit in self.new_units if unit.kind == "class"}
        offered = [u for u in self.new_units if u.defines and u.owner not in classes]
        targets = {unit: target for unit in offered if (target := self._target(unit))}
        added = self._worth_adding([unit for unit in offered if unit not in targets], targets)
        for unit, target in targets.items():
            self._replace(unit, target)
        self._add_imports([*targets, *added])
        for unit in added:
            self._add(unit, targets)
        if not (targets or self.replaced or self.inserted):
            return None
        lines = self.lines.copy()
        edits = [(old.start, old.end, new) for old, new in self.replaced.items()]
        edits += [(at, at, new) for at, new in self.inserted.items()]
        for start, end, new in sorted(edits, reverse=True):
            lines[start:end] = new
        return join_lines(lines)

    def _target(self, unit: Unit) -> Unit | None:
        namesakes = self.namesakes[unit.short_name]
        matches = [old for old in namesakes if old.name == self.wanted and not unit.owner]
        exact = [old for old in namesakes if old.name == unit.name]
        members = [] if unit.owner else [old for old in namesakes if old.owner]
        if self._is_method(unit):
            matches = matches or members or exact
        else:
            matches = matches or exact or [old for old in members if self._fits_class(unit, old)]
        if len({old.name for old in matches}) > 1:
            raise EditError(
                f"{self.path} defines `{unit.name}` in several classes. "
                "Write the method under its `class` line."
            )
        # A getter and its setter share a name, and differ in their first line.
        opening = self.new_lines[unit.start].strip()
        same = [old for old in matches if self.lines[old.start].strip() == opening]
        return (same or matches)[-1] if matches else None

    def _is_method(self, unit: Unit) -> bool:
        return unit.kind == "function" and bool(_TAKES_SELF.search(self.new_lines[unit.header]))

    def _fits_class(self, unit: Unit, member: Unit) -> bool:
        static = "@staticmethod" in self.lines[member.start]
        return unit.kind == member.kind == "function" and (static or not is_python(self.path))

    def _replace(self, unit: Unit, target: Unit) -> None:
        members = self.new_members[unit.name]
        written = {new.short_name for new in members if not self._is_stub(new)}
        present = {old.short_name for old in self.units if old.owner == target.name}
        if unit.kind == "class" and not present <= written:
            for member in members:
                if existing := self._target(member):
                    self._replace(member, existing)
                else:
                    self._add_member(member, target)
        elif not self._is_stub(unit):
            self.replaced[target] = self._completed(unit, target)

    def _is_stub(self, unit: Unit) -> bool:
        """A definition that the reply lists only to say that it stays as it is."""
        body = [line.strip() for line in self.new_lines[unit.header + 1 : unit.end]]
        if unit.kind != "function" or not body:
            return self.new_lines[unit.header].partition("#")[0].rstrip().endswith(": ...")
        return any(map(is_elision, body)) and all(
            is_elision(line) or line in ("", "pass", "}") for line in body
        )

    def _completed(self, unit: Unit, target: Unit) -> list[str]:
        """The new lines, with the decorators and docstring that models tend to leave out."""
        lines = self._moved(unit, indent_of(self.lines[target.header]))
        if lines == self.lines[target.header : target.end]:
            return lines  # Removing the decorators is the whole edit.
        body = unit.docstring.start - unit.start
        if target.docstring and not unit.docstring and unit.docstring.start > unit.header:
            docstring = self.lines[target.docstring.start : target.docstring.stop]
            lines[body:body] = reindent(docstring, indent_of(docstring[0]), indent_of(lines[body]))
        decorators = self.lines[target.start : target.header] if unit.start == unit.header else []
        return decorators + lines

    def _moved(self, unit: Unit, indent: str) -> list[str]:
        lines = unit.cut(self.new_lines)
        fixed = literal_lines(join_lines(lines)) if is_python(self.path) else set()
        return reindent(lines, indent_of(self.new_lines[unit.header]), indent, fixed)

    def _uses(self, units: list[Unit]) -> set[str]:
        codes = (join_lines(unit.cut(self.new_lines)) for unit in units)
        names = {name for code in codes for name in used_names(self.path, code)}
        return names | set(_OWN_MEMBER.findall(join_lines(self.new_lines)))

    def _worth_adding(self, units: list[Unit], targets: dict[Unit, Unit]) -> list[Unit]:
        """New helpers and the values that they need, without usage examples."""
        # Where one definition was asked for, another is added only if something uses it.
        strict = any(old.name == self.wanted for old in targets.values())
        kept = [u for u in units if not (strict or u.kind == "value" or _EXAMPLE.match(u.name))]
        needed = {self.wanted.rpartition(".")[2], *self._uses([*targets, *kept]), *self.used}
        while more := [u for u in units if u.name in needed and u not in kept]:
            kept += more
            needed |= self._uses(more)
        return sorted(kept, key=lambda unit: unit.start)

    def _add(self, unit: Unit, targets: dict[Unit, Unit]) -> None:
        owners = [self.wanted.rpartition(".")[0], *(old.owner for old in targets.values())]
        classes = [old for old in self.units if old.kind == "class"]
        homes = [old for old in classes if old.name in owners]
        if self._is_method(unit) and (homes or len(classes) == 1):
            self._add_member(unit, (homes or classes)[0])
            return
        roots = {old.name.partition(".")[0] for old in targets.values()}
        user = next((old for old in self.units if old.name in roots and old.defines), None)
        mains = (old for old in self.units if self.lines[old.start].startswith("if __name__"))
        user = user or next(mains, None)
        if user is None:
            self.inserted[len(self.lines)] += [*self.gap, *self._moved(unit, "")]
            return
        at = user.start
        while at and self.lines[at - 1].lstrip().startswith(("#", "//", "/*", "*")):
            at -= 1
        self.inserted[at or user.start] += [*self._moved(unit, ""), *self.gap]

    def _add_member(self, unit: Unit, owner: Unit) -> None:
        siblings = [old for old in self.units if old.owner == owner.name]
        if siblings:
            at, indent = siblings[-1].end, indent_of(self.lines[siblings[-1].header])
        else:
            at = owner.end if is_python(self.path) else owner.end - 1
            indent = indent_of(self.lines[owner.header]) + "    "
        self.inserted[at] += ["", *self._moved(unit, indent)]

    def _add_imports(self, users: list[Unit]) -> None:
        imports = [unit for unit in self.units if unit.kind == "import"]
        present = {line.strip() for line in self.lines}
        bound = {name for unit in imports for name in unit.name.split(",")}
        defined = {unit.name for unit in self.units if unit.defines}
        needed = (self._uses(users) | self.used) - bound - defined
        at = self._after_imports()
        for unit in self.new_units:
            if unit.kind != "import" or {s.strip() for s in unit.cut(self.new_lines)} <= present:
                continue
            names = set(unit.name.split(","))
            outdated = [old for old in imports if old.name and set(old.name.split(",")) <= names]
            submodule = re.match(r"\s*import \w+\.", self.new_lines[unit.start])
            if outdated and not submodule:
                self.replaced[outdated[0]] = self._moved(unit, "")
            elif submodule or not unit.name or names & needed:
                self.inserted[at] += self._moved(unit, "")
        if not imports and self.inserted.get(at) and "".join(self.lines[at : at + 1]).strip():
            self.inserted[at] += self.gap

    def _after_imports(self) -> int:
        at = 0
        while at < len(self.lines) and self.lines[at].startswith(("#!", "# -*-", "package ")):
            at += 1
        for unit in self.units:
            if unit.kind not in ("import", "docstring"):
                break
            at = unit.end
        return at
