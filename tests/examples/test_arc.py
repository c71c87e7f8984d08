import json
from pathlib import Path

import pytest

from examples.arc.solve import scorer, solve

PUZZLE = json.loads((Path(__file__).parents[2] / "examples/arc/mirror.json").read_text())


def program(expression):
    return f"Here it is:\n```python\ndef transform(grid):\n    return {expression}\n```"


def test_the_score_counts_cells_and_the_feedback_pictures_the_wrong_ones():
    verdict = scorer(PUZZLE)(program("grid"))

    assert verdict.score == pytest.approx(1 / 3)
    assert "1/0 0 0/1" in verdict.feedback


def test_a_program_that_crashes_scores_nothing():
    verdict = scorer(PUZZLE)(program("grid[9]"))

    assert (verdict.score, "IndexError" in verdict.feedback) == (0, True)


def test_the_vote_goes_to_the_prediction_that_most_experts_make():
    overfitted = program("[[r[2], r[1], r[0]] for r in grid]")
    general = [program("[r[::-1] for r in grid]"), program("[list(reversed(r)) for r in grid]")]
    replies = iter([overfitted, *general])

    result = solve(PUZZLE, lambda _: next(replies))

    assert [attempt.passed for attempt in result.history] == [True] * 3
    assert result.solution in general
