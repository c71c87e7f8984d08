"""Finds what an agent left behind as it worked: backups, logs, builds, scratch scripts, prints."""

import posixpath
import re
from collections.abc import Iterator

from selfmend.checks.review.change import Change, ChangedFile
from selfmend.code.paths import fold, is_code, is_test
from selfmend.core.findings import Finding

_BACKUP = re.compile(
    r"(?:\.(?:bak\d*|backup|orig|old|rej|save|sw[op]|tmp)|~"
    r"|(?:[._ -](?:bak|backup|old|orig|original|copy))+(\.\w+))$"
)
_LOG = re.compile(
    r"\.(?:log(?:\.\d+)?|prof|pstats|stackdump|pid)$|^(?:nohup\.out|a\.out|core(?:\.\d+)?|\.coverage)$"
    r"|^(?:(?:py)?test[_-]?|debug[_-]?)?(?:out(?:put)?|log|results?|stderr|stdout|debug)\d*\.(?:txt|out)$"
    r"|^cover(?:age)?\.out$"
)
_COMPILED = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90\0", b"!<arch>\n")
"""How programs, objects and libraries begin on Linux, macOS and Windows, and Java's classes."""
_SCRATCH = re.compile(
    r"_*(repro(?:duce|duction)?|debug|scratch|te?mp|playground|experiment|try|poc|untitled|quick"
    r"|manual[_-]test|(?:check|verify|apply)[_-](?:the[_-])?(?:fix|bug|issue|patch))(?:[\d_-][\w-]*)?\.\w+"
)
_SCRATCH_FOLDER = re.compile(r"\.?(?:te?mp|scratch)/")
_DEBUGGER = re.compile(r"^\s*(?:breakpoint\(\)|debugger\b|.*\bi?pdb\.set_trace\()|\bdbg!\(")
_PRINT = re.compile(r"^\s*(?:p?print|console\.(?:log|debug|dir)|fmt\.Print\w*|e?println!)\(")
_DEBUG_TEXT = re.compile(r"(?i)\b(?:debug|dbg|xxx|here)\b|>>>|\{\w+ ?=\}")


def leftover_files(change: Change) -> list[Finding]:
    """The new files that look like leftovers, and that neither the task nor another file names."""
    looks = ((file, _looks_like(change, file)) for file in change.files if file.kind == "added")
    suspects = {
        file.path: (file, what) for file, what in looks if what and not change.task_names(file.path)
    }
    users = [file for file in change.files if file.path not in suspects]
    return [
        file.finding(
            "leftover", "note", 1, f"This file looks like {what}.", "No changed file refers to it."
        )
        for file, what in suspects.values()
        if not any(_refers(user, file.path) for user in users)
    ]


def _looks_like(change: Change, file: ChangedFile) -> str | None:
    path = fold(file.path)
    folder, name = posixpath.split(path)
    if found := _BACKUP.search(file.path):
        original = file.path[: found.start()] + (found[1] or "")
        is_copy = original in change.paths or original in change.old_paths
        if is_copy and (not found[1] or _shares_most(file, change.text(original, change.base))):
            return "a backup"
        if not (found[1] or is_test(path)):
            return "a backup"
    if is_test(path):
        return None
    if (change.store.read(change.snapshot, file.path) or b"").startswith(_COMPILED):
        return "a compiler's output"
    if _LOG.search(name) and (not folder or name.endswith((".log", "nohup.out"))):
        is_usual = any(
            other.endswith(".log")
            for other in change.old_paths
            if folder and other.startswith(folder)
        )
        return None if is_usual else "a log"
    is_script = is_code(name) or name.endswith((".patch", ".diff"))
    if found := _SCRATCH.fullmatch(name) if is_script and not folder else None:
        is_asked_for = change.task_has(found[1]) and re.search(r"(?i)script|module", change.task)
        return None if is_asked_for else "a scratch script"
    top = path.partition("/")[0]
    if not _SCRATCH_FOLDER.match(path) or change.task_has(top):
        return None
    is_old = any(other.startswith(f"{top}/") for other in change.old_paths)
    return None if is_old else "a scratch file"


def _shares_most(file: ChangedFile, original: str) -> bool:
    lines = set(original.split("\n"))
    return 2 * sum(line in lines for line in file.new_lines) > len(file.new_lines)


def _refers(user: ChangedFile, path: str) -> bool:
    name = posixpath.basename(path)
    stem = re.escape(name.rpartition(".")[0])
    imported = rf"|\b(?:import|from|require|mod)\b.*\b{stem}\b" if is_code(path) else ""
    named = re.escape(name)
    if name.isidentifier():  # A program is named after its package, which the code names too.
        named = rf"""(?:\./|["'`]){named}(?![\w./-])""" + f"|{re.escape(path)}" * (path != name)
    pattern = re.compile(named + imported)
    return not user.path.endswith(".gitignore") and any(
        pattern.search(user.line(at)) for at in user.added
    )


def debug_lines(change: Change) -> Iterator[Finding]:
    for file in change.code:
        is_silent = file.kind == "modified" and not any(map(_PRINT.search, file.old_lines))
        is_asked_for = re.search(
            r"(?i)print|output|show|display|stdout", change.task + change.complaints
        )
        prints = (
            line
            for line, _ in file.new_matches(_PRINT)
            if _DEBUG_TEXT.search(file.line(line)) or (is_silent and not is_asked_for)
        )
        for line in sorted({*prints, *(line for line, _ in file.new_matches(_DEBUGGER))}):
            said = f"`{file.line(line).strip()[:80]}` is new."
            yield file.finding(
                "leftover", "note", line, "This line looks like a debugging aid.", said
            )
