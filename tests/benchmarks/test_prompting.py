from functools import partial

import pytest

from benchmarks.prompting import ARMS, Contest, compare, read_data, read_intent, shuffled, stand_in
from tests.support.classifier import WORDS, texts


@pytest.mark.parametrize(
    ("reply", "intent"),
    [
        ('I think the intent is "Card Lost", not refund.', "card_lost"),
        ("refund_not_seen", "Refund_not_seen"),
        ("cards_lost\nBecause", "card_lost"),
        ("I cannot tell.", None),
    ],
)
def test_a_reply_is_read_as_the_first_intent_that_it_names(reply, intent):
    assert read_intent(reply, ["card_lost", "refund", "Refund_not_seen"]) == intent


def test_arms_are_compared_on_unseen_rows_and_a_second_run_repeats_nothing(tmp_path):
    rows = [f"{'test' if n < 20 else 'train'},{t},{c}" for n, (t, c) in enumerate(texts(160))]
    (tmp_path / "data.csv").write_text("\n".join(["split,text,category", *rows]))
    training, dev = read_data(tmp_path / "data.csv", dev=True)
    contest = Contest(training, partial(stand_in, [*WORDS]), 160, 0, 2)

    report = compare(contest, [*ARMS], dev, tmp_path)

    assert not {*dev} & {*training, *read_data(tmp_path / "data.csv", dev=False)[1]}
    assert "| selfmend | 100.0% | 35 of 35" in report
    assert "| first | 100.0%" not in report
    assert compare(Contest(training, None, 160, 0, 2), [*ARMS], dev, tmp_path) == report
    assert "proposed in 0 of 1" in shuffled(contest, 1, tmp_path)
