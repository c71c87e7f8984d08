import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from selfmend.core.markup import code, fenced, inert, inline, one_line

PIECES = [*"`*_[]()<>!#&|\\-+=.1 \na", "```", "~~", "@bob", "<img src=x>", "http://a.b", "&amp;"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def pieces_of(markdown):
    _, paragraph, _ = blocks = PARSER.parse(markdown)
    assert blocks[0].type == "paragraph_open"
    return paragraph.children


@quick
@given(TEXTS.filter(str.strip))
def test_a_code_span_shows_exactly_its_text(text):
    assert [(one.type, one.content) for one in pieces_of(code(text))] == [
        ("code_inline", one_line(text))
    ]


@quick
@given(TEXTS)
def test_no_text_ends_its_fence(text):
    assert [block.type for block in PARSER.parse(fenced(text))] == ["fence"]


@quick
@given(TEXTS.filter(lambda text: text.strip("` \n")))
def test_a_line_has_no_markup_but_code_and_mentions_nobody(text):
    pieces = pieces_of(inline(text))

    assert {one.type for one in pieces} <= {"text", "code_inline"}
    assert not any("@bob" in one.content for one in pieces if one.type == "text")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("fixes #12 [skip ci]", "fixes # 12 (skip ci)"),
        ("a\nCo-authored-by: @bob\x1b[2J\0", "a Co-authored-by: @ bob\ufffd"),
        ("test_mail[a@b.org]", "test_mail[a@b.org]"),
    ],
)
def test_a_line_of_a_commit_message_sets_nothing_off(text, shown):
    assert inert(text) == shown
