import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.core.reasoning import without_reasoning

ANSWER = "a.py\n```python\nx = 2\n```\n"
DRAFTS = st.lists(
    st.sampled_from(
        ["Let me see.", "a.py\n```python\nx = 1\n```", '{"a": 1}', "CANNOT: no", "`</think>`?", ""]
    ),
    max_size=5,
).map("\n".join)


@pytest.mark.parametrize(
    "form",
    [
        "<think>%s</think>",
        "\ufeff\n <THINKING>\r\n%s\r\n</THINKING>\r\n",
        "%s\n</think>\n\n",
        "%s\nThat is it.</think>",
        "<think>%s\n</thinking>\n",
        "<think>First.</think>\n<think>%s\n</think>\n",
        "<think>%s\n```python\nnever closed\n</think>\n",
        "<think>%s\n```\n</think>\n```\nStill thinking.\n</think>\n",
        "[THINK]%s[/THINK]",
        "<seed:think>%s</seed:think>",
        "<|channel|>analysis<|message|>%s<|end|><|start|>assistant<|channel|>final<|message|>",
    ],
)
@given(draft=DRAFTS)
def test_reasoning_is_removed_however_its_tags_are_written(form, draft):
    assert without_reasoning(form % f"{draft}\n" + ANSWER) == ANSWER


def test_reasoning_that_is_never_closed_runs_to_the_end():
    assert without_reasoning(f"<think>Perhaps:\n{ANSWER}") == ""
    assert without_reasoning(f"{ANSWER}<think>Or else:\n{ANSWER}") == ANSWER


def test_reasoning_may_follow_some_words():
    assert without_reasoning(f"Sure.\n<think>\nNo.\n</think>\n{ANSWER}") == f"Sure.\n{ANSWER}"


@pytest.mark.parametrize(
    "reply",
    [
        'a.py\n```python\nEND = "</think>"\n```',
        "a.md\n```markdown\nIt writes:\n\n```\n<think>\nHm.\n</think>\n```\n\nMore.\n```",
        '```python\nTEMPLATE = """\n<think>\n',
        'TEMPLATE = """\n<think>\n{}\n</think>\n"""\n',
        "a.txt\n<<<<<<< SEARCH\n<think>\n=======\n</think>\n>>>>>>> REPLACE\n",
        "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-<think>\n+</think>\n </think>\n",
        "text = re.sub(r'<think>.*?</think>', '', text)",
        '{"note": "It leaves </think> in.</think>"}',
        f"{ANSWER}It now drops `</think>`, and all between <think> and </think>",
        f"Done. <think> tags are now dropped, as is </think> alone.\n{ANSWER}",
        "<doc><thought>An element.</thought>\n  <thought>\n  More.\n  </thought></doc>",
    ],
)
def test_a_tag_that_is_only_mentioned_stays(reply):
    assert without_reasoning(reply) == reply
    assert without_reasoning(f"<think>Hm.</think>\n{reply}") == reply
