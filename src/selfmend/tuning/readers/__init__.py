"""Streams the records of an outcome file, however it was saved."""

import re
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path

from selfmend.core.errors import UsageError
from selfmend.tuning.readers import traces, transcripts
from selfmend.tuning.readers.json_files import is_document, read_document, read_json_lines
from selfmend.tuning.readers.rows import RawRow, TextWindow
from selfmend.tuning.readers.tables import read_table

__all__ = ["RawRow", "read_rows"]

_LINE = attrgetter("line")
_JSON = re.compile(
    r'[\s\0]*+(?:\{|\[\s*+(?:[{\[\]"]|\Z))'
    # After a title or a torn line. Inside a CSV cell, the quote would be doubled.
    r'|(?:.*+\n\s*+){1,5}?(?:\[\s*+)?\{\s*+"[^",;\t\n]'
)


def read_rows(path: Path) -> Iterator[RawRow]:
    """Each record of JSON Lines, JSON, CSV, a trace or a transcript. Else a `UsageError`."""
    try:
        with path.open("rb") as file:
            window = TextWindow(file)
            if traces.STARTS.match(window.ahead()):
                yield from sorted(traces.read_traces(window.whole()), key=_LINE)
            elif transcripts.SIGN.search(window.ahead()):
                yield from sorted(transcripts.read_transcript(window.whole()), key=_LINE)
            elif not _JSON.match(window.ahead()):
                yield from read_table(window)
            elif is_document(window.ahead()):
                yield from read_document(window)
            else:
                yield from read_json_lines(window)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from error
    except UsageError as error:
        raise UsageError(f"{path} {error}") from None
