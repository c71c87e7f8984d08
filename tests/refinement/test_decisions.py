from hypothesis import given
from hypothesis import strategies as st

from selfmend.core.attempt import Attempt
from selfmend.core.check import Verdict
from selfmend.refinement import decisions
from selfmend.refinement.decisions import AttemptLimits

outcomes = st.tuples(
    st.sampled_from(["checked", "repeat", "unusable", "breach"]),
    st.sampled_from([0.0, 0.2, 0.5, 0.8, 1.0]),
)
allowances = st.builds(AttemptLimits, st.integers(1, 12), st.integers(1, 4), st.integers(1, 4))


def attempt(iteration, kind, score, rung=0):
    verdict = Verdict(score, passed=kind == "checked" and score == 1)
    return Attempt("fix", iteration, "agent", kind, verdict, fingerprint=str(iteration), rung=rung)


def play(script, allowance):
    history = []
    while not (status := decisions.conclusion(history, allowance)):
        rung = decisions.next_rung(history, allowance)
        history.append(attempt(len(history) + 1, *script[len(history)], rung))
    return status, history


@given(st.lists(outcomes, min_size=12), allowances)
def test_only_a_passing_check_is_a_success(script, allowance):
    status, history = play(script, allowance)

    assert (status == "success") == (script[len(history) - 1] == ("checked", 1.0))
    assert len(history) <= allowance.attempts


@given(st.lists(outcomes, min_size=12), allowances)
def test_no_run_gives_up_with_a_rung_untried(script, allowance):
    status, history = play(script, allowance)

    if status != "success":
        assert len({one.rung for one in history}) == min(allowance.rungs, allowance.attempts)


@given(st.lists(outcomes))
def test_the_best_is_the_earliest_checked_attempt_with_the_top_score(script):
    history = [attempt(number, *outcome) for number, outcome in enumerate(script, 1)]
    checked = [one for one in history if one.kind == "checked"]

    assert decisions.best(history) == max(checked, key=lambda one: one.score, default=None)


def test_work_that_scores_below_the_baseline_is_never_built_on():
    assert decisions.foundation([attempt(1, "checked", 0.2)], 0.5, persist=True) is None


def test_work_that_ties_is_kept_only_when_persisting():
    history = [attempt(1, "checked", 0.0), attempt(2, "checked", 0.0)]

    assert decisions.foundation(history, 0.0, persist=True) == history[1]
    assert decisions.foundation(history, 0.0, persist=False) is None
