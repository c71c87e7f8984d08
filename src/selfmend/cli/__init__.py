"""The command line: parse, call, render. Verbs import the API late, so that `--help` is quick."""

import sys

from selfmend.core.windows import USE_WSL

if sys.platform == "win32":  # Before the import of anything that only Unix has.
    print(USE_WSL, file=sys.stderr)
    sys.exit(2)
