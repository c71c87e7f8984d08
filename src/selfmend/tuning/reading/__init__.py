"""Streams the records of an outcome file, however it was saved."""

import re
from collections.abc import Iterator
from pathlib import Path

from selfmend.core.errors import UsageError
from selfmend.tuning.reading.json_documents import is_document, read_document
from selfmend.tuning.reading.json_lines import read_json_lines
from selfmend.tuning.reading.rows import Row
from selfmend.tuning.reading.source import Source
from selfmend.tuning.reading.tables import read_table

__all__ = ["Row", "read_rows"]

_JSON = re.compile(
    r'[\s\0]*+(?:\{|\[\s*+(?:[{\[\]"]|\Z))'
    # After a title or a torn line. Inside a CSV cell, the quote would be doubled.
    r'|(?:.*+\n\s*+){1,5}?(?:\[\s*+)?\{\s*+"[^",;\t\n]'
)


def read_rows(path: Path) -> Iterator[Row]:
    """Each record of a JSON Lines, JSON or CSV file. A file that is none is a `UsageError`."""
    try:
        with path.open("rb") as file:
            source = Source(file)
            if not _JSON.match(source.ahead()):
                yield from read_table(source)
            elif is_document(source.ahead()):
                yield from read_document(source)
            else:
                yield from read_json_lines(source)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from error
    except UsageError as error:
        raise UsageError(f"{path} {error}") from None
