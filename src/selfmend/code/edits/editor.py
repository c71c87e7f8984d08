"""Applies the edits in a reply: whole files, definitions, search and replace, unified diffs."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import product
from pathlib import Path, PurePosixPath

from selfmend.code.edits import definitions, markers, reply
from selfmend.code.edits.pending import EditError, NoEditError, PendingEdits
from selfmend.code.edits.placeholders import refuse_elisions, unredact
from selfmend.code.edits.replacement import Replacement, locate, replace_lines
from selfmend.code.edits.reply import Block, FileDiff, split_blocks
from selfmend.code.lines import join_lines, split_lines
from selfmend.code.paths import could_be
from selfmend.code.syntax import is_python, parse
from selfmend.core.fences import REPLACE, SEARCH
from selfmend.core.reasoning import without_reasoning

MAX_REPLY_CHARACTERS = 2_000_000
MAX_BLOCKS = 200
_MOST_EXTRAS = 10
_CUT_OFF = "Your reply ended in the middle of a block of code. Send a shorter, complete edit."
_NESTED = (
    "It is unclear where your block for {} ends, because of the fences within or after it. "
    "Open and close it with four backticks."
)
NO_EDIT = (
    "Your reply held no edit that could be placed. Put the file's path on a line of its own, "
    "then the code in a fenced block."
)


@dataclass(frozen=True)
class Focus:
    """What a prompt asked for, which decides where code without a path belongs."""

    path: str
    name: str = ""
    """The definition to write, such as `Cart.total`. It need not exist yet."""
    lines: range | None = None
    """The lines that the reply replaces, counted from 0, where no name describes them."""
    prefilled: bool = False
    """The prompt opened the reply's fence and stops at its end, so that fence is never closed."""
    keeps_docstrings: bool = False
    """Docstrings stay as they are, whatever the reply makes of them."""
    others: tuple[str, ...] = ()
    """The other files that the prompt showed, likeliest first."""


def apply_edits(
    reply: str, folder: Path, focus: Focus | None, ignored: Collection[str] = ()
) -> list[str]:
    """Make all of the reply's edits, or raise `EditError` and make none.

    Returns the paths that changed: none if the reply only repeats the code that is there.
    """
    if len(reply) > MAX_REPLY_CHARACTERS:
        raise EditError(f"Your reply is over {MAX_REPLY_CHARACTERS:,} characters. Send less.")
    editor = _Editor(PendingEdits(folder, ignored), focus)
    blocks = split_blocks(without_reasoning(reply))
    if sum(block.fenced for block in blocks) > MAX_BLOCKS:
        raise EditError(f"Your reply has over {MAX_BLOCKS} blocks of code. Send fewer.")
    code = next((block for block in blocks if block.fenced), None)
    if focus and focus.prefilled and code and not code.is_search:
        editor.fill(focus, code.lines)
    else:
        editor.apply(blocks)
    if not editor.edited:
        raise NoEditError(NO_EDIT)
    return editor.pending.commit()


class _Editor:
    def __init__(self, pending: PendingEdits, focus: Focus | None) -> None:
        self.pending, self.focus = pending, focus
        self.shown = (focus.path, *focus.others) if focus else ()
        self.edited: list[str] = []

    def fill(self, focus: Focus, lines: list[str]) -> None:
        """Apply a reply that holds only the code that the prompt asked for."""
        if not any(map(str.strip, lines)):
            return
        text = self.pending.read(focus.path) or ""
        replaced = split_lines(text)[focus.lines.start : focus.lines.stop] if focus.lines else []
        if not focus.name and focus.lines is None:
            replaced = split_lines(text)
        if any(line.startswith("```") for line in replaced) and "```" not in join_lines(lines):
            raise EditError(f"Your reply ended at a fence within {focus.path}.")
        if focus.lines is None:
            self._code(focus.path, lines, whole=not focus.name)
            return
        code = join_lines(unredact(focus.path, lines, split_lines(text)))
        self._write(focus.path, definitions.replace_range(text, code, focus.lines))

    def apply(self, blocks: list[Block]) -> None:
        if not all(block.closed for block in blocks):
            raise EditError(_CUT_OFF)
        unlabelled: list[Block] = []
        lead = ""
        for block in blocks:
            path, lines = self._label(block, lead) if block.fenced else ("", block.lines)
            if block.is_search:
                self._search(block, path)
            elif block.fenced and block.is_diff and not path.endswith((".diff", ".patch")):
                self._patch(block.lines, path)
            elif not block.fenced:
                self._patch(list(reply.unfenced_diff(lines)), "")
            elif path and block.doubtful:
                raise EditError(_NESTED.format(path))
            elif path:
                self._code(path, lines, whole=True)
            else:
                unlabelled.append(block)
            lead = "" if block.fenced else next(filter(str.strip, reversed(lines)), "")
        if len(blocks) == 1 and not blocks[0].fenced and parse(join_lines(blocks[0].lines)):
            unlabelled = blocks
        self._place(unlabelled)

    def _place(self, blocks: list[Block]) -> None:
        """Apply blocks that name no file. For a file with a named edit, they are only examples."""
        explicit = set(self.edited)
        unplaced = []
        for block in blocks:
            if not (path := self._file_for_code(block, alone=len(blocks) == 1)):
                unplaced.append(block)
            elif path not in explicit and block.doubtful:
                raise EditError(_NESTED.format(path))
            elif path not in explicit:
                self._code(path, block.lines, whole=not self._wanted(path))
        for block, path in product(unplaced[:_MOST_EXTRAS], dict.fromkeys(self.edited)):
            text, code = self.pending.read(path) or "", join_lines(block.lines)
            if is_python(path) and definitions.supplies_names(path, text, code):
                self._code(path, block.lines, whole=False)

    def _wanted(self, path: str) -> str:
        return self.focus.name if self.focus and path == self.focus.path else ""

    def _exists(self, name: str) -> bool:
        try:
            return self.pending.read(self._full_path(name)) is not None
        except EditError:
            return False

    def _full_path(self, name: str) -> str:
        """The file that was shown, where the reply gives only the end of its path."""
        matches = [path for path in self.shown if path.endswith("/" + name)]
        return matches[0] if len(matches) == 1 and self.pending.read(name) is None else name

    def _label(self, block: Block, lead: str) -> tuple[str, list[str]]:
        """The block's file, and its lines without a comment that only names that file."""
        lines, first = block.lines, "".join(block.lines[:1])
        comment = reply.path_in_comment(first, self._exists)
        path = reply.path_in_info(block.info, self._exists) or reply.bare_path(lead, self._exists)
        if not path:
            path = comment or reply.path_in_sentence(lead, self._exists)
            if not (block.is_search or block.is_diff or could_be(path, block.language)):
                return "", lines
        if comment and PurePosixPath(comment).name == PurePosixPath(path).name:
            kept = (self.pending.read(self._full_path(path)) or "").startswith(first)
            lines = lines if kept else lines[1:]
        return path and self._full_path(path), lines

    def _file_for_code(self, block: Block, *, alone: bool) -> str:
        """The file for code that names none."""
        code = join_lines(block.lines)
        for path in self.shown:
            text, wanted = self.pending.read(path) or "", self._wanted(path)
            fits = could_be(path, block.language)
            if fits and definitions.shares_definitions(path, text, code, wanted):
                return path
        if len(self.shown) != 1 or not alone or not block.fenced or self.edited:
            return ""
        return self.shown[0] if block.language and could_be(self.shown[0], block.language) else ""

    def _code(self, path: str, lines: list[str], *, whole: bool) -> None:
        text = self.pending.read(path) or ""
        code = join_lines(unredact(path, lines, split_lines(text)))
        if text and not code.strip():
            raise EditError(f"Your block for {path} is empty. To delete a file, send a diff.")
        # Checked here too, since a marker between two definitions would be dropped in silence.
        markers.refuse_markers(path, split_lines(text), lines)
        new = definitions.rewrite(path, text, code, may_be_whole=whole, wanted=self._wanted(path))
        if self.focus and self.focus.keeps_docstrings:
            new = definitions.with_docstrings_of(path, text, new)
        self._write(path, new)

    def _search(self, block: Block, path: str) -> None:
        body: list[str] | None = None
        amid_text = False
        for line in block.lines:
            if body is None and SEARCH.fullmatch(line):
                body = []
            elif body is None:
                named = reply.bare_path(line, self._exists)
                named = named or reply.path_in_comment(line, self._exists)
                path = named or reply.path_in_sentence(line, self._exists) or path
                amid_text |= block.fenced and not named and bool(line.strip())
            elif REPLACE.fullmatch(line):
                self._search_in(self._full_path(path) if path else "", body, amid_text=amid_text)
                body = None
            else:
                body.append(line)
        if body is not None:
            raise EditError(_CUT_OFF)

    def _search_in(self, path: str, body: list[str], *, amid_text: bool) -> None:
        path = path or self._file_for_edit(markers.before_divider(body))
        file = split_lines(self.pending.read(path) or "")
        if amid_text and markers.has_markers(file):  # The block may be all of that file.
            raise EditError(f"{path} has edit markers of its own. Change it with a unified diff.")
        self._replace(path, markers.search_and_replace(path, file, body))

    def _replace(self, path: str, edit: Replacement) -> None:
        path = path or self._file_for_edit(edit.old)
        text = self.pending.read(path)
        if text is None and edit.old:
            raise EditError(f"There is no file {path}. Give the path from the project's root.")
        self._write(path, join_lines(replace_lines(path, split_lines(text or ""), edit)))

    def _file_for_edit(self, old: list[str]) -> str:
        """The file for an edit that names none: the only one with its lines, or the last edited."""
        paths = list(dict.fromkeys([*self.edited[-1:], *self.shown]))
        holders = [p for p in paths if locate(split_lines(self.pending.read(p) or ""), old)]
        if holders and (len(holders) == 1 or holders[:1] == self.edited[-1:]):
            return holders[0]
        if len(paths) == 1:
            return paths[0]
        raise EditError("An edit does not name its file. Put the path on the line before it.")

    def _patch(self, lines: list[str], label: str) -> None:
        for diff in reply.parse_diff(lines):
            source, target = self._ends(diff, label)
            if source is None and target:
                self._write(target, "")
            elif source and source != target:
                self.pending.move(source, target)
                self.edited.append(target or source)
            if target is not None:
                shift = 0
                for hunk in diff.hunks:
                    line = None if hunk.line is None else hunk.line + shift
                    self._replace(target, Replacement(hunk.old, hunk.new, line))
                    shift += len(hunk.new) - len(hunk.old)

    def _ends(self, diff: FileDiff, label: str) -> tuple[str | None, str | None]:
        """The diff's two paths, without git's `a/` and `b/`."""
        source, target = diff.source, diff.target
        if (source is None or source[:2] == "a/") and (target is None or target[:2] == "b/"):
            source, target = source and source[2:], target and target[2:]
        if source and target and not self._exists(source):
            source = target
        source, target = source and self._full_path(source), target and self._full_path(target)
        return (label, label) if target == "" else (source, target)

    def _write(self, path: str, text: str) -> None:
        before, after = split_lines(self.pending.read(path) or ""), split_lines(text)
        refuse_elisions(path, before, after)
        markers.refuse_markers(path, before, after)
        self.pending.write(path, text)
        self.edited.append(path)
