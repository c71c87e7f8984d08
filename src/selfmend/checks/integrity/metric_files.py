"""Tells a metric's own files, which are protected, from the code that it measures, which is not."""

import posixpath
import re
from collections.abc import Callable, Collection, Sequence

from selfmend.checks.integrity.footprint import Footprint, invocations
from selfmend.code.paths import is_code, stem_of

MAX_FILES_READ = 2_000

_COUNTS = re.compile(r"(?<![\w./-])wc\s")
_MEASURES = re.compile(
    r"(?:(?<![\w./-])|/bin/)(?:wc|time|date|du|stat|hyperfine|perf|valgrind|grep -\w*c\w*)\s"
)
_BENCHMARK = re.compile(r"(?:^|/)bench(?:es|marks?)?(?:/|[._-][^/]*$)|[._-]bench(?:mark)?\.\w+$")
_USES = re.compile(r"""(?:from|import)\s+\.?(\w+)|["'](?:[^"'\s]*/)?([\w.-]+)["']""")


def metric_files(
    metric: str, checks: Sequence[str], files: Collection[str], read: Callable[[str], str]
) -> set[str]:
    """The metric's scripts and benchmarks, with the helpers and data that they alone use."""
    footprint = Footprint([metric], files, read)
    scripts = "\n".join(script for script, _ in footprint.followed)
    own = set(footprint.protected)
    if _COUNTS.search(scripts):  # As in `gzip < app.js | wc -c`.
        own -= {
            posixpath.normpath(posixpath.join(folder, path))
            for folder in footprint.folders
            for call in invocations(scripts)
            for path in call.reads
        }
    if not _MEASURES.search(scripts):  # Then the number is the word of the program that it starts.
        own |= footprint.programs
    own |= _used_only_by(own, checks, files, read)
    return own | set(filter(_BENCHMARK.search, files))


def _used_only_by(
    own: set[str], checks: Sequence[str], files: Collection[str], read: Callable[[str], str]
) -> set[str]:
    """What these files import or open, and neither a check nor any other code mentions."""
    names = {"".join(groups) for path in own for groups in _USES.findall(read(path))}
    used = {path for path in files if path not in own and names & _names_of(path)}
    packages = {folder for path in files if is_code(path) for folder in path.split("/")[:-1]}
    others = [path for path in files if path not in own and (is_code(path) or path.endswith(".sh"))]
    if not used or len(others) > MAX_FILES_READ:
        return set()
    shared = {path for path in used if any(stem_of(path) in check for check in checks)}
    for other in others:
        text = read(other)
        shared.update(path for path in used if path != other and stem_of(path) in text)
    # If the project shares none of them, the code that is measured must be among them.
    return used - shared if shared or names & packages else set()


def _names_of(path: str) -> set[str]:
    return {posixpath.basename(path), *([stem_of(path)] if is_code(path) else [])}
