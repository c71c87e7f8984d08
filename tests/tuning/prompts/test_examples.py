"""Examples as outcomes and files carry them, and as a prompt shows them."""

import json
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfmend import Config, Observer, UsageError
from selfmend.api import outcomes
from selfmend.tuning.prompts.examples import Example, distinct, from_file, from_pairs
from selfmend.tuning.prompts.layout import Layout, form_of
from selfmend.tuning.prompts.scoring import spelt_alike
from selfmend.tuning.prompts.shots import Shots

SECRET = "sk-ant-api03-" + "Zq8x" * 12


def test_an_outcome_stores_its_example_only_if_given_redacted_and_bounded(tmp_path):
    observer = Observer(Config(project=tmp_path))
    (tmp_path / "log.csv").write_text("task,success,Input,Output,Expected answer\nt,no,a,None,b\n")

    bare = observer.record_simple("t")
    full = observer.record_simple("t", input=SECRET + " x" * 9_000, output={"a": 1})
    observer.feedback(full.id, expected=f"not {SECRET}")
    outcomes.observe(tmp_path, [tmp_path / "log.csv"])

    first, second, third = observer.load_outcomes()
    assert (first.id, first.to_dict().keys() & {"input", "output", "expected"}) == (bare.id, set())
    assert (len(second.input), second.output, second.expected[:4]) == (10_000, '{"a": 1}', "not ")
    assert SECRET not in json.dumps(second.to_dict())
    assert (third.input, third.output, third.expected) == ("a", "None", "b")


def test_a_file_of_examples_is_read_whole_or_refused(tmp_path):
    file = tmp_path / "examples.jsonl"
    file.write_text('{"question": "1 - 1", "answer": 0}\n{"question": "Why?"}\n')
    assert from_file(file, {}) == [Example("1 - 1", "0"), Example("Why?")]

    for bad in ('{"input": "c", "exp', '{"expected": "d"}'):
        file.write_text(f'{{"input": "a", "expected": "b"}}\n{bad}\n')
        with pytest.raises(UsageError, match="line 2"):
            from_file(file, {})


@pytest.mark.parametrize("indent", [None, 2])
def test_examples_may_be_wrapped_in_an_object_that_is_not_itself_one(tmp_path, indent):
    file, listed = tmp_path / "examples.json", [{"Input": "a", "label": "b"}, {"input": "c"}]
    file.write_text(json.dumps({"name": "mine", "examples": listed}, indent=indent))
    assert from_file(file, {}) == [Example("a", "b"), Example("c")]

    file.write_text(json.dumps({"input": "own", "examples": listed}, indent=indent))
    assert from_file(file, {}) == [Example("own")]


def test_a_gap_is_no_answer_and_replaces_none():
    pairs = [("a", "x"), ("A!", None), ("b", float("nan")), ("c", "#N/A"), ("d", "None")]

    found = {one.input: one.expected for one in distinct(from_pairs(pairs), str)}

    assert found == {"a": "x", "b": None, "c": None, "d": "None"}


def test_answers_that_match_each_other_are_one_label():
    answers = ["CAF\u00c9", "caf\u00e9", "caf\u00e9", "cafe\u0301.", "2", "2.0", "2.01", None]

    found = spelt_alike([Example(str(n), answer) for n, answer in enumerate(answers)])

    assert [one.expected for one in found] == [*["caf\u00e9"] * 4, "2", "2", "2.01", None]


@pytest.mark.parametrize(
    ("answers", "form"),
    [
        (["b", "a"] * 3, "one of these, exactly as written: a, b."),
        (["1", "-2.5"], "the number."),
        (['{"b": 1, "a": 2}', '{"a": 3, "b": 4}'], 'a JSON object with the keys "a", "b".'),
        (["Paris", "New York"], "the answer, in at most 2 words."),
        (["long " * 50], ""),
    ],
)
def test_the_form_of_an_answer_follows_from_the_expected_ones(answers, form):
    assert form_of(answers).removeprefix("Reply with nothing but ") == form


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["{input}", "\n", "\n\n", "Say it", ":", " ", "x" * 50]), max_size=8)
)
def test_a_second_search_replaces_what_the_first_added_and_keeps_the_inputs_place(parts):
    prompt = "Do this." + "".join(parts)
    layout = Layout.of(prompt)
    improved = str(Layout(layout.instructions, layout.frame, form_of(["1"]), (Example("a", "1"),)))

    assert improved.count("{input}") == ("{input}" in prompt)
    assert "Examples" not in str(Layout.of(improved))
    assert "Reply with" not in str(Layout.of(improved))


def test_shots_are_balanced_and_prefer_the_short_the_typical_and_the_mistaken():
    pool = [Example(f"lost card {n}", "lost") for n in range(20)]
    pool += [
        Example("lost card " + " ".join(map(str, range(50, 90))), "lost"),
        Example("zebra", "lost"),
    ]
    pool += [Example(f"late parcel {n}", "late", failed=n == 3) for n in range(5)]
    shots = Shots(pool, Layout("Name it."), labelled=True)

    chosen = shots.choose(3, 1_000, random.Random(0))

    assert Counter(one.expected for one in chosen) == {"lost": 3, "late": 3}
    assert Example("late parcel 3", "late") in chosen[:2]
    assert not {*pool[20:22]} & {*chosen[:2]}
    assert chosen[-1].expected == "late"
    assert len(shots.choose(3, 40, random.Random(0))) == 2
