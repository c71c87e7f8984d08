"""Scripts that stand on PATH before a program, and start it with what selfmend needs of it.

A check may replace NODE_OPTIONS or GOFLAGS at any depth: in a script, a Makefile or a package
script that another one runs. A shim comes after all of those, just before the program itself.
"""

import re
import shlex
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from selfmend.checks.integrity import makefiles
from selfmend.checks.reports.files import read_bounded

READERS = {"NODE_OPTIONS": "node", "GOFLAGS": "go"}

# A version manager's own shim may hand back to this one, so no folder is tried twice in a process.
_START = """
case ${SELFMEND_TRIED-} in "$$:"*) ;; *) SELFMEND_TRIED="$$:" ;; esac
set -f
IFS=:
for folder in $PATH; do
    case $SELFMEND_TRIED$own: in *":$folder:"*) continue ;; esac
    if [ -f "$folder/$program" ] && [ -x "$folder/$program" ]; then
        export SELFMEND_TRIED="$SELFMEND_TRIED$folder:"
        exec "$folder/$program" "$@"
    fi
done
echo "sh: $program: not found" >&2
exit 127
"""
_KEEP = """case ${{{name}-}} in
    *{addition}*) ;;
    *) export {name}={addition}"${{{name}:+ ${name}}}" ;;
esac"""
_FILTER = """case " $* " in
    *" test "*" -- "* | *" test -- "*) set -- "$@" {names} ;;
    " test "* | " +"*" test "*) set -- "$@" -- {names} ;;
esac"""


def install(
    folder: Path, path: str, additions: Mapping[str, str], only: Collection[str]
) -> set[str]:
    """Write a shim for each program that needs one and is on `path`. Returns their names."""
    steps = {
        program: _KEEP.format(name=name, addition=shlex.quote(additions[name]))
        for name, program in READERS.items()
    }
    if rust := sorted(test.partition(")::")[2] for test in only if ")::" in test):
        steps["cargo"] = _FILTER.format(names=shlex.join(rust))
    found = {program for program in steps if shutil.which(program, path=path)}
    folder.mkdir()
    for program in found:
        heading = f"#!/bin/sh\nown={shlex.quote(str(folder))} program={program}\n"
        (folder / program).write_text(heading + steps[program] + _START, errors="surrogateescape")
        (folder / program).chmod(0o755)
    return found


def go_flags(only: Collection[str]) -> str:
    """Verbose output, and of the tests in `only`, if any are Go's."""
    names = (re.match(r"[^:]+::((?:Test|Example|Fuzz)\w*)(?:/|$)", test) for test in only)
    pattern = "|".join(sorted({name[1] for name in names if name}))
    return "-test.v=true" + (f" -test.run=^({pattern})$" if pattern else "")


def used_by_make(project: Path) -> set[str]:
    """The variables that the Makefile has a use for. Set from outside, they would defeat a `?=`."""
    text = b"".join(read_bounded(project / name) for name in makefiles.NAMES)
    return {name for name in READERS if name.encode() in text}
