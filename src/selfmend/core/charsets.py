"""Finds the encoding of a data file: settings, a plan, a task list, outcomes, a manifest."""

import re

_SAMPLE_BYTES = 256
_UTF_8 = "utf-8-sig"
_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# A byte order mark, or UTF-16's alternating zeros. UTF-8 skips the library, which can misread it.
_MAY_BE_WIDE = re.compile(rb"\A(?:\xff\xfe|\0*\xfe\xff)|\0[^\0]\0")
# The library rejects an encoding if the sample ends in half a character or surrogate pair.
_WHOLE_CHARACTERS = re.compile(rb"(?:.{4})*[^\xd8-\xdb]{4}", re.DOTALL)


def charset_of(data: bytes) -> str:
    """The codec for a file that starts with `data`. It drops any byte order mark.

    Only Unicode encodings are considered, because a guess among the legacy code pages is often
    wrong for a short file. Such a file fails to decode as UTF-8, which the caller can report.
    """
    sample = data[:_SAMPLE_BYTES]
    if not _MAY_BE_WIDE.search(sample):
        return _UTF_8
    from charset_normalizer import from_bytes

    whole = _WHOLE_CHARACTERS.match(sample)
    match = from_bytes(whole[0] if whole else sample, cp_isolation=_UNICODE, threshold=1).best()
    return match.encoding if match and match.encoding != "utf_8" else _UTF_8
