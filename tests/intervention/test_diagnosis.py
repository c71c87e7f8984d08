"""From a failure to its diagnosis, from that to a technique, and on to what the agent is told."""

import json
from pathlib import Path

import pytest

from selfmend import Function, Situation, Task, Verdict, refine
from selfmend.api.techniques import report
from selfmend.intervention import diagnosis
from selfmend.intervention.library import BUILT_IN
from tests.support.briefs import attempt, failing

BROAD = "Add users. Add roles. Add sessions. Add resets. Add an audit log."


@pytest.mark.parametrize(
    ("task", "verdict", "issue_type", "technique"),
    [
        (BROAD, failing("assert 1 == 2"), "complexity", "decomposition"),
        ("Improve it.", Verdict(0.0, "Not like that."), "clarity", "prompt_restructure"),
        ("Sum it.", failing("No module named 'fastmath'"), "environment", "tool_change"),
        ("Sum it.", failing("assert 1 == 2"), "unknown", "fresh_start"),
    ],
    ids=["too large", "unclear", "a missing library", "just wrong"],
)
def test_each_type_of_issue_is_recognised_and_suits_its_own_technique(
    task, verdict, issue_type, technique
):
    history = (attempt(1), attempt(2), attempt(3))
    situation = Situation(
        task=task,
        diagnosis=diagnosis.by_rules(task, verdict, history),
        verdict=verdict,
        history=history,
        improved=False,
        has_files=False,
        small_agent=False,
        agents_above=0,
        attempts_left=9,
        other_tasks={},
        precedents=(),
        ask=None,
    )

    assert situation.diagnosis.issue_type == issue_type
    assert max(BUILT_IN, key=lambda one: one.suitability(situation)).name == technique


def test_a_model_that_diagnoses_sees_the_task_the_failure_and_what_was_tried():
    history = [
        attempt(1, approach="Used a loop."),
        attempt(2, approach="Used a table.", technique="fresh_start"),
    ]

    prompt = diagnosis.prompt("Sum it.", failing("assert 1 == 2"), history)

    for part in ("Sum it.", "assert 1 == 2", "Used a loop.", "Used a table.", "fresh_start"):
        assert part in prompt


def splitting_into(count):
    """An agent that proposes so many subtasks, and passes once it is given any subtask."""
    parts = [{"description": f"Part {n}.", "criteria": f"gate {n} opens"} for n in range(count)]

    def agent(prompt):
        agent.prompts.append(prompt)
        if "Split it into" in prompt:
            return json.dumps({"subtasks": parts})
        return "1" if "only this part" in prompt else "0"

    agent.prompts = []
    return agent


def test_a_subtask_comes_with_its_criteria_and_is_announced_and_counted(only):
    only("decomposition")
    agent, events = splitting_into(3), []

    result = refine(Task(BROAD, check=Function(float)), agent, on_event=events.append)

    assert result.status == "success"
    assert "Part 0.\nIt is done when: gate 0 opens" in agent.prompts[-1]
    told = [event.type for event in events if event.type.startswith(("Intervention", "Task"))]
    assert told[:3] == ["InterventionTriggered", "TaskModified", "TaskDecomposed"]
    record = report(Path()).techniques[0]
    assert (record.name, record.decomposed, record.verified) == ("decomposition", 1, 1)


@pytest.mark.parametrize("count", [1, 6])
def test_a_split_into_too_few_or_too_many_gives_way_to_the_rule(only, count):
    only("decomposition")
    agent = splitting_into(count)

    refine(Task(BROAD, check=Function(float)), agent)

    assert "only this part: Add users." in agent.prompts[-1]
