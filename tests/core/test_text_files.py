import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.core.encodings import TextFile

PIECES = [b"a", b"\r\n", b"\n", b"\r", b"\xe9", b"\x81", b"\xc3", "é\U000f00e9".encode()]
STARTS = [b"", b"\xef\xbb\xbf", b"# coding: latin-1\n", b"# coding: unknown\n", b"# coding: hex\n"]


@given(st.sampled_from(STARTS), st.lists(st.sampled_from(PIECES) | st.binary(max_size=3)))
def test_a_file_comes_back_byte_for_byte_and_shows_no_surrogate(start, pieces):
    data = start + b"".join(pieces)
    if file := TextFile.decode(data):
        assert file.encode(file.text.encode().decode()) == data
    else:
        assert min(data) < 32 or data.startswith((b"\xff\xfe", b"\xfe\xff"))


def test_a_new_character_is_written_only_in_a_known_encoding():
    declared = b"# coding: latin-1\n\xe9"
    file = TextFile.decode(declared)
    assert file.encode(file.text + "ü") == declared + b"\xfc"
    with pytest.raises(UnicodeEncodeError):
        TextFile.decode(b"\xe9").encode("éü")
