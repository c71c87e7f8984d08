"""When interventions come, which are chosen, and what is recorded."""

import itertools
import json
from collections import Counter
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfmend import Escalate, Function, Reorder, Retry, Task, UsageError, refine
from selfmend.api.techniques import report
from selfmend.core.evidence import Tally
from selfmend.intervention import choice
from selfmend.intervention.library import techniques
from tests.support.briefs import attempt
from tests.support.projects import Command, Replies

SCORED = Task("Name a score.", check=Function(float))


class Solver(Replies):
    """Plays its script for attempts only, and has nothing to say when it is consulted."""

    consulted = 0

    def __call__(self, prompt):
        if "Reply with JSON only" in prompt:
            self.consulted += 1
            return "No idea."
        return super().__call__(prompt)


class Custom:
    def __init__(self, name, remedy, suitability=0.9):
        self.name, self._remedy, self._suitability = name, remedy, suitability

    def suitability(self, situation):
        return self._suitability

    async def apply(self, situation):
        return self._remedy() if callable(self._remedy) else self._remedy


def novel():
    """An agent whose every answer is new and none better than its first."""
    return Solver("0.5", *(f"0.4{n:02}" for n in range(99)))


def used(result):
    return [one.technique for one in result.history]


@pytest.mark.parametrize(
    ("script", "options", "plain"),
    [
        (["0.4", "0.1", "0.2", "0.3"], {"plateau": 9}, 4),
        (["0.5", "0.1", "0.2", "0.3", "0.4"], {"plateau": 9, "intervene_after": 4}, 5),
        (["0.1", "0.1"], {}, 2),
        (["0.5", "0.4", "0.3"], {"intervene_after": 9}, 3),
    ],
    ids=["three failures", "a setting", "a repeat", "a plateau"],
)
def test_an_intervention_comes_after(script, options, plain):
    result = refine(SCORED, Solver(*script, "1"), **options)

    assert result.status == "success"
    assert [technique is None for technique in used(result)] == [True] * plain + [False]


@pytest.mark.parametrize("seed", range(5))
def test_a_stuck_task_has_twelve_attempts_and_meets_four_techniques(seed):
    result = refine(SCORED, novel(), seed=seed)

    assert (result.status, len(result.history)) == ("max_iterations_reached", 12)
    assert len(set(used(result)) - {None}) >= 4
    assert max(Counter(filter(None, used(result))).values()) <= 3


def test_when_nothing_is_left_a_person_gets_the_diagnosis_and_a_question():
    events, agent = [], Solver("0.5")

    result = refine(SCORED, agent, on_event=events.append)

    tried = list(filter(None, used(result)))
    assert (result.status, result.solution) == ("human_needed", "0.5")
    assert len(tried) == len(set(tried)) >= 4
    for part in ("Diagnosis", "repeats", *tried, "Question:", "another `refine()`"):
        assert part in result.recommendation
    assert result.usage.calls == len(result.history) + agent.consulted
    assert {"InterventionTriggered", "TaskModified", "HumanNeeded"} <= {e.type for e in events}
    numbers = [event.number for event in events if event.type == "InterventionTriggered"]
    assert numbers == list(range(1, len(numbers) + 1))


def test_a_later_run_of_the_same_task_repeats_no_fruitless_technique():
    refine(SCORED, Solver("0.5"))

    assert set(used(refine(SCORED, Solver("0.5")))) == {None}
    assert any(used(refine(Task("Name another.", check=Function(float)), Solver("0.5"))))


def test_a_technique_that_raises_the_score_may_come_again(only):
    only(Custom("nudge", Retry(advice="Higher.")))

    result = refine(SCORED, Solver("0.1", "0.1", "0.2", "0.2", "0.3", "0.3", "1"))

    assert (result.status, used(result).count("nudge")) == ("success", 5)


@pytest.mark.parametrize("rungs", [1, 2])
def test_no_intervention_starts_while_the_score_rises_however_slowly(rungs):
    agent, events = Solver(*(f"0.500{n}" for n in range(1, 10)), "1"), []

    result = refine(SCORED, [agent] * rungs, max_attempts=10, on_event=events.append)

    assert (result.status, result.usage.calls, set(used(result))) == ("success", 10, {None})
    assert "InterventionTriggered" not in {event.type for event in events}


def test_a_technique_goes_on_while_the_score_rises(only):
    only(Custom("nudge", Retry(advice="Higher.")))
    events = []

    result = refine(
        SCORED, Solver("0.1", *(f"0.{n}" for n in range(1, 9)), "1"), on_event=events.append
    )

    assert used(result).count("nudge") == 8
    assert [event.type for event in events].count("InterventionTriggered") == 1


@settings(max_examples=25)
@given(st.integers(1, 4), st.integers(0, 9), st.lists(st.integers(0, 9), min_size=1), st.uuids())
def test_no_run_overspends_or_gives_up_with_an_agent_untried(rungs, spare, scores, name):
    script = itertools.cycle(f"0.{score}" for score in scores)
    ladder = [Solver(lambda _: next(script)) for _ in range(rungs)]
    task = Task(str(name), check=Function(float))

    result = refine(task, ladder, max_attempts=rungs + spare, seed=spare)

    assert result.status in ("max_iterations_reached", "human_needed")
    assert len(result.history) <= rungs + spare
    assert all(agent.prompts for agent in ladder)
    assert result.score == max(one.score for one in result.history)


def test_the_same_seed_makes_the_same_choices(monkeypatch, tmp_path):
    def choices(home):
        monkeypatch.setenv("SELFMEND_HOME", str(tmp_path / home))
        return used(refine(SCORED, novel(), seed=7))

    assert choices("one") == choices("two")


def test_the_technique_that_works_comes_to_be_chosen_first(only):
    only(Custom("useless", Retry(advice="Hm."), 0.8), Custom("useful", Retry(advice="Aha."), 0.5))

    def first_choice(number):
        task = Task(f"Task {number}.", check=Function(float))
        return used(refine(task, Solver(lambda p: "1" if "Aha." in p else "0"), seed=number))[2]

    firsts = [first_choice(number) for number in range(20)]

    assert firsts[0] == "useless"
    assert firsts[10:].count("useful") >= 8


def test_an_unsuitable_technique_is_never_ranked_and_a_dear_one_loses():
    results = {"cheap": Tally(20, 10, 20, 0.2), "dear": Tally(20, 10, 20, 20.0)}
    suitability = {"cheap": 0.5, "dear": 0.5, "unfit": 0.29}

    ranks = {tuple(choice.rank(suitability, results, Random(seed))) for seed in range(50)}

    assert ranks == {("cheap", "dear")}


def test_the_best_candidate_is_built_on_and_among_equals_a_dead_end_is_avoided():
    def share_of_the_best(history):
        return sum(choice.foundation(history, 0, Random(seed)) == 2 for seed in range(200)) / 200

    history = [attempt(1, 0.6), attempt(2, 0.8)]
    dead_ends = [attempt(n, 0.8, "repeat", parent=2) for n in range(3, 12)]

    assert share_of_the_best(history) == share_of_the_best(history + dead_ends) == 1
    assert share_of_the_best([*history, *dead_ends, attempt(12, 0.8)]) < 0.2


def test_a_models_diagnosis_is_asked_for_once_and_reaches_the_prompt(only):
    only(*(Custom(name, Retry()) for name in "abcd"))
    view = {"root_cause": "Too shy.", "issue_type": "clarity", "confidence": 0.9}
    scores, asked = iter(range(500, 0, -1)), []

    def agent(prompt):
        if "Say why" in prompt:
            asked.append(prompt)
            return json.dumps({**view, "suggested_approaches": ["Be bold."]})
        return "0.9" if "Be bold." in prompt else f"0.{next(scores)}"

    assert refine(SCORED, agent).score == 0.9
    assert len(asked) == 1


def test_issuing_is_recorded_apart_from_passing(only):
    only(Custom("nudge", Retry(advice="Aha.")))
    refine(SCORED, Solver(lambda prompt: "1" if "Aha." in prompt else "0"))
    refine(Task("Name another.", check=Function(float)), Solver("0"))

    found = report(Path())
    shown = Command(Path())

    nudge = found.techniques[0]
    assert (nudge.name, nudge.fixed, nudge.verified, nudge.calls) == ("nudge", 2, 1, 2)
    assert (found.total.issued, found.total.escalate, found.total.cost_usd) == (3, 1, None)
    assert shown.json("techniques")["most_effective"] == "nudge"
    assert "50%" in shown("techniques").stdout


@pytest.mark.parametrize("remedy", [lambda: 1 / 0, "advice", Reorder("nowhere")])
def test_a_faulty_technique_is_passed_over_with_a_warning(only, remedy):
    only(Custom("faulty", remedy))
    events = []

    result = refine(SCORED, Solver("0"), on_event=events.append)

    assert result.status == "human_needed"
    assert any("faulty is passed over" in str(event) for event in events)


def test_a_technique_may_put_its_own_question(only):
    only(Custom("ask", Escalate("Which currency?")))

    assert "Question: Which currency?" in refine(SCORED, Solver("0")).recommendation


@pytest.fixture
def installed(tmp_path, monkeypatch):
    def install(target):
        (folder := tmp_path / "extra-1.dist-info").mkdir()
        (folder / "METADATA").write_text("Name: extra\nVersion: 1\n")
        (folder / "entry_points.txt").write_text(f"[selfmend.techniques]\nextra = {target}\n")
        monkeypatch.syspath_prepend(tmp_path)
        techniques.cache_clear()

    yield install
    techniques.cache_clear()


def test_a_package_adds_a_technique_through_an_entry_point(installed, tmp_path):
    (tmp_path / "extra_technique.py").write_text(
        "from selfmend import Retry\n"
        "class Extra:\n"
        "    name = 'extra'\n"
        "    def suitability(self, situation): return 1\n"
        "    async def apply(self, situation): return Retry(advice='Aha.')\n"
    )
    installed("extra_technique:Extra")

    result = refine(SCORED, Solver(lambda prompt: "1" if "Aha." in prompt else "0"))

    assert (result.status, used(result)[-1]) == ("success", "extra")


def test_a_broken_entry_point_is_named_before_any_call(installed):
    installed("no_such_module:Extra")
    agent = Solver("0")

    with pytest.raises(UsageError, match="no_such_module"):
        refine(SCORED, agent)
    assert not agent.prompts


def test_triage_splits_the_most_complex_tasks_at_once():
    task = Task("Name a score. Make it high.", check=Function(float))
    agent = Solver(lambda prompt: "1" if "only this part" in prompt else "0")

    result = refine(
        task, lambda p: '{"complexity": 9}' if "complexity" in p else agent(p), triage=True
    )

    assert used(result) == ["decomposition"]


@pytest.mark.parametrize(("persist", "bases"), [(True, {0, 1}), (False, {0})])
def test_edits_that_gained_nothing_are_built_on_only_by_an_agent_that_persists(persist, bases):
    history = [attempt(1, 0.5), attempt(2, 0.2)]

    assert {choice.foundation(history, 0.5, Random(n), persist=persist) for n in range(30)} == bases
