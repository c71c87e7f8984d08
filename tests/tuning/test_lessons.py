"""Lessons: what an agent is shown, and which of its answers become a proposal."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend import Config, RSILoop, UsageError
from selfmend.tuning.lessons.vetting import require_general, require_support
from tests.support.projects import Replies
from tests.support.verbs import InProcess

SECRET = "sk-ant-api03-" + "Zq8x" * 12
NOTES = [
    "The reply to Marta left out the refund date for order 88213.",
    f"It left out the refund date again; she pasted {SECRET}.",
    "My landlord needs the money by the end of the week, and you left out the refund date.",
    "我的退款什么时候到账 left out the refund date",
]
LESSON = "When you confirm a refund, say when the money will arrive."


def answer(lesson=LESSON, cited=(1, 2, 3), quote="left out the refund date"):
    evidence = [{"failure": number, "quote": quote} for number in cited]
    return json.dumps({"evidence": evidence, "lesson": lesson})


def fail(loop, notes=NOTES, task_type="support"):
    for note in notes:
        outcome = loop.observer.record_simple(task_type)
        loop.observer.feedback(outcome.id, success=False, notes=note)


@pytest.fixture
def loop(tmp_path):
    return RSILoop(Config(project=tmp_path))


def test_without_an_agent_a_cycle_gives_advice_and_no_lesson(loop):
    fail(loop)
    loop.run_cycle()

    (advice,) = loop.fixes()
    assert "improve --lessons" in advice.description
    assert "lesson =" not in json.dumps(advice.to_dict())
    with pytest.raises(UsageError, match="Name the agent"):
        loop.write_lessons()


@pytest.mark.parametrize(("error", "advice"), [(None, "Record each"), ("Odd.", "Read the sample")])
def test_advice_points_to_sample_errors_only_where_there_are_some(loop, error, advice):
    for _ in range(3):
        loop.observer.record_simple("support", success=False, error=error)
    loop.run_cycle()

    assert any(advice in fix.description for fix in loop.fixes())


def test_a_lesson_is_written_from_several_failures_and_waits_for_approval(loop):
    fail(loop)
    loop.run_cycle()
    agent = Replies(answer())

    (fix,) = loop.write_lessons(agent).fixes

    (prompt,) = agent.prompts
    assert (prompt.count("<failure "), SECRET in prompt) == (4, False)
    assert "Marta" not in json.dumps(fix.to_dict())
    assert [one.status for one in loop.fixes()] == ["rolled_back", "draft"]
    assert (loop.write_lessons(agent).run_id, loop.policy("support").lessons) == (None, ())
    loop.approve(fix)
    assert {loop.policy("support").lessons for _ in range(40)} == {(), (LESSON,)}
    loop.rollback(fix)
    assert loop.write_lessons(agent).run_id is None  # Nothing has failed since.


def test_no_agent_is_paid_for_too_few_failures_for_blank_ones_or_for_outages(loop):
    fail(loop, NOTES[:2])
    for _ in range(5):
        loop.observer.record_simple("blank", success=False)
        loop.observer.record_simple("limited", error="429 Too Many Requests")

    found = loop.write_lessons(Replies(AssertionError()))

    assert (found.fixes, found.usage.calls, "No agent was asked" in found.notes[0]) == ([], 0, True)


def test_a_refused_lesson_gets_one_more_try_and_then_gives_way_to_advice(loop):
    fail(loop)
    agent = Replies(answer("Tell Marta the date."), answer(f"Use {SECRET}."), answer())

    found = loop.write_lessons(agent)

    assert "refused. The lesson holds a name" in agent.prompts[1]
    assert (loop.fixes(), found.usage.calls) == ([], 2)
    assert "holds a secret. Add a lesson to the prompt" in found.notes[0]


def test_a_limit_stops_the_run_and_keeps_the_lessons_so_far(loop):
    fail(loop)
    fail(loop, task_type="billing")

    found = loop.write_lessons(Replies(answer() + " " * 9_000 + "word " * 9_000), max_tokens=3_000)

    assert (found.status, len(found.fixes), found.usage.calls) == ("budget_exhausted", 1, 1)
    assert "selfmend resume" not in found.notes[0]


def test_the_command_shows_the_lesson_and_how_to_approve_it(loop, tmp_path, scripted):
    fail(loop)
    selfmend = InProcess(tmp_path)

    shown = selfmend("improve", "--lessons", "--agent", scripted(f"echo '{answer()}'").spec).stdout

    assert f"selfmend approve {loop.fixes()[0].id}" in shown
    assert "say when the money" in shown


@pytest.mark.parametrize(
    ("lesson", "fault"),
    [
        ("Never forget: my LANDLORD needs -- the money!", "repeats words"),
        ("别写 退款什么时候", "repeats words"),
        ("Marta should get a date.", "a name"),
        ("Give marta a date.", "a name"),
        ("Give a date for 88213.", "a name"),
        ("Ask the Billing team.", "a name"),
        ("Call get_refund first.", "a name"),
        ("Write to help@example.com.", "an address"),
        ("Give a date, because the cache is stale.", "gives a cause"),
        ("A stale cache caused this. Give a date.", "gives a cause"),
        ("Give a date.\x1b[2J", "one line"),
        ("Give a date. " * 30, "one line"),
    ],
)
def test_a_lesson_may_not_quote_name_or_explain(lesson, fault):
    with pytest.raises(ValueError, match=fault):
        require_general(lesson, NOTES, "")


def test_a_lesson_may_use_common_words_formats_and_the_prompts_own_names():
    private = [*NOTES, "KeyError: 'eta' for Acme"]
    lesson = "Put a date at the end of each Acme reply. Use JSON with 2 keys, and catch KeyError."

    require_general(lesson, private, prompt="You answer for Acme.")
    with pytest.raises(ValueError, match="a name"):
        require_general(lesson, private, prompt="")


@pytest.mark.parametrize(
    "evidence",
    [
        [(1, "refund date"), (2, "refund date"), (3, "stale cache")],
        [(1, "refund date"), (1, "left out"), (2, "refund date")],
        [(1, "refund date"), (2, "refund date"), (0, "refund date")],
        [(1, "the"), (2, "the"), (3, "the")],
        [(1, ""), (2, "..."), (3, " ")],
    ],
)
def test_evidence_must_be_found_in_three_different_failures(evidence):
    shown = [{"notes": note} for note in NOTES]
    assert require_support([(n, "Refund date") for n in (1, 2, 4)], shown) == 3
    with pytest.raises(ValueError, match="ailure"):
        require_support(evidence, shown)


@given(st.lists(st.from_regex(r"[a-z]{4,8}", fullmatch=True), min_size=4, max_size=9), st.text())
def test_no_run_of_a_users_words_gets_through(words, other):
    with pytest.raises(ValueError, match="The lesson"):
        require_general(f"Note: {', '.join(words[-4:]).upper()}.", [other, " ".join(words)], "")
    with suppress(ValueError):
        require_general(other, [other], other)
