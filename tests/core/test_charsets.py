import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.core.encodings import charset_of

WORDS = ["timeout", "résumé", "日本語のテスト", "ошибка", "😀", "aB3$%^&*", "€", " ", "\n"]
TEXT = st.lists(st.sampled_from(WORDS), max_size=60).map(lambda words: "task=" + "".join(words))


def decoded(data):
    return data.decode(charset_of(data), "replace")


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@given(TEXT)
def test_unicode_reads_back_however_it_was_saved(encoding, text):
    assert decoded(text.encode(encoding)) == text


@given(st.sampled_from(["", "{"]) | TEXT, st.sampled_from([3, 4, 4096]), TEXT)
def test_zeros_from_a_crash_do_not_turn_utf_8_into_utf_16(before, zeros, after):
    text = before + "\0" * zeros + after

    assert decoded(text.encode()) == text


@given(TEXT)
def test_utf_16_that_is_cut_in_a_character_loses_only_that(text):
    assert decoded(f"{text}x".encode("utf-16")[:-1]) == f"{text}\ufffd"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_alone_is_an_empty_file(encoding):
    assert decoded("".encode(encoding)) == ""


@pytest.mark.parametrize(("text", "encoding"), [("año", "cp1252"), ("ошибка", "cp1251")])
def test_a_legacy_code_page_fails_to_decode_rather_than_being_guessed(text, encoding):
    data = f"task={text}\n".encode(encoding)

    with pytest.raises(UnicodeDecodeError):
        data.decode(charset_of(data))
