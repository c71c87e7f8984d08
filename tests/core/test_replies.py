import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.core.replies import json_in

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@pytest.mark.parametrize(
    "form",
    [
        "\ufeff%s\n",
        "Here it is:\r\n```json\r\n%s\r\n```\r\nDone [1].",
        "```python\nx = {}\n```\n```\n%s```",
        '```json\n{"draft": 1}\n```\nOn reflection:\n```json\n%s',
        "For {x} in [0, 1), [as the notes above say at great length], it is %s, I think.",
        '<think>{"a much longer draft than the answer": 1}</think>%s',
    ],
)
@given(value=VALUES)
def test_the_value_is_found_however_it_is_wrapped(form, value):
    assert json_in(form % json.dumps({"a": value})) == {"a": value}


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("I cannot say.", "no JSON"),
        ("Not yet. To do:\n- [ ] the bound", "no JSON"),
        ("Not yet, since it returns: []", "no JSON"),
        ("Not yet. It returns\n```\n{}\n```\nfor any input.", "no JSON"),
        ('It fails [1] at row["id"] and at f({"a": 1}).', "no JSON"),
        ('Not yet:\n```python\n{"a": 1}\n```', "no JSON"),
        ('<think>Perhaps {"a": 1}', "no JSON"),
        ('{"scores": {"a": 1}, "note": "cut o', "not valid"),
        ("{'scores': [1, 2]}", "not valid"),
        ('{"a": NaN}', "finite"),
        ('{"a": 1e999}', "finite"),
        ("[" * 100_000, "nested"),
        ("x" * 1_000_001, "longer"),
    ],
    ids=lambda text: text[:12],
)
def test_an_unusable_reply_is_explained_and_no_fragment_is_taken(reply, reason):
    with pytest.raises(ValueError, match=reason):
        json_in(reply)


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("Nothing blocks it.\n\n[]", []),
        ("```\n[]\n```\nNothing blocks it.", []),
        ('- [ ] one\n- [x] two\nThe blockers: ["one"].', ["one"]),
        ('It logs {"a much longer object": 1} here.\n{"a": 2}\nSee [1].', {"a": 2}),
    ],
)
def test_the_answer_is_told_from_the_brackets_in_prose(reply, value):
    assert json_in(reply) == value


def test_half_a_surrogate_pair_is_replaced_and_a_whole_one_kept():
    assert json_in(r'{"\ud800": ["a\udc00", "\ud83d\ude00"]}') == {"?": ["a?", "\U0001f600"]}
