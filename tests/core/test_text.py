import pytest

from selfmend.core.text import two_places


@pytest.mark.parametrize(("score", "shown"), [(203 / 204, "0.99"), (1, "1.00"), (2 / 3, "0.67")])
def test_only_a_full_score_is_shown_as_one(score, shown):
    assert two_places(score) == shown
