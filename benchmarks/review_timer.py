"""The `selfmend` command, which also prints how long each review takes."""

import sys
import time

from selfmend.cli.app import main
from selfmend.refinement import reviews

_reviewed = reviews.reviewed


async def timed(*arguments):
    began = time.monotonic()
    try:
        return await _reviewed(*arguments)
    finally:
        print(f"Reviewed in {time.monotonic() - began:.2f} s", file=sys.stderr)


if __name__ == "__main__":
    reviews.reviewed = timed
    main()
