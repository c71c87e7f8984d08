"""Each technique gets a task through that plain retries do not.

The agents are scripts that succeed only when the prompt has really changed in the technique's way.
"""

import json

import pytest

from selfmend import Command, Function, Task, Verdict, refine
from tests.support.files import write_files
from tests.support.projects import PYTEST, calc, reply
from tests.support.verbs import UNITTEST

SAME = reply(0)
DOUBLING = """
    import unittest
    from calc import double

    class Double(unittest.TestCase):
""" + "".join(
    f"""
        def test_{n}(self):
            n = {n}
            assert double(n) == 2 * n
"""
    for n in range(1, 6)
)
WORDS = {
    "words.py": "def shout(text):\n    return text\n\n\ndef whisper(text):\n    return text\n",
    "marks.py": "def exclaim(text):\n    return text\n",
    "test_words.py": """
        import unittest
        from marks import exclaim
        from words import shout, whisper

        class Words(unittest.TestCase):
            def test_shout(self):
                assert shout("a") == "A"

            def test_whisper(self):
                assert whisper("A") == "a"

            def test_exclaim(self):
                assert exclaim("a") == "a!"
    """,
}
MENDED = {
    "shout": "words.py\n```python\ndef shout(text):\n    return text.upper()\n```",
    "whisper": "words.py\n```python\ndef whisper(text):\n    return text.lower()\n```",
    "exclaim": "marks.py\n```python\ndef exclaim(text):\n    return text + '!'\n```",
}


@pytest.fixture
def gets_through(only):
    def run(technique, task, agent, **settings):
        plain = refine(task, agent, interventions=False, max_attempts=2, **settings)
        assert plain.status == "max_iterations_reached"
        only(technique)
        events = []
        result = refine(task, agent, on_event=events.append, **settings)
        assert (result.status, result.history[-1].technique) == ("success", technique)
        return result, events

    return run


@pytest.fixture
def project(tmp_path):
    return write_files(tmp_path / "project", {"calc.py": calc(0), "test_calc.py": DOUBLING})


def fixing(folder, check=UNITTEST):
    """The check runs many times, and unittest starts in a quarter of pytest's time."""
    return Task("", check=Command(check), dir=folder)


def saying(word, task="Say the word."):
    return Task(task, check=Function(lambda said: Verdict(float(said == word), "Not that word.")))


def cued(cue, answer=None, otherwise=SAME):
    return lambda prompt: (answer or reply(5)) if cue(prompt) else otherwise


@pytest.mark.parametrize("planner", ["a model", "the rules"])
def test_decomposition_feeds_an_agent_one_part_at_a_time(gets_through, tmp_path, planner):
    def agent(prompt):
        if "Split it into" in prompt and planner == "a model":
            parts = [(name, f"test_words.Words.test_{name}") for name in MENDED]
            parts = [{"description": f"Mend {name}.", "tests": [test]} for name, test in parts]
            return json.dumps({"subtasks": parts})
        part = prompt.partition("do only this part: ")[2].partition("\n")[0]
        return next((edit for name, edit in MENDED.items() if name in part), "Too much for me.")

    result, events = gets_through("decomposition", fixing(write_files(tmp_path, WORDS)), agent)

    assert [round(attempt.score, 2) for attempt in result.history[3:]] == [0.33, 0.67, 1]
    trees = [event.subtasks for event in events if event.type == "TaskDecomposed"]
    assert [subtask.status for subtask in trees[1]] == ["done", "running", "pending"]
    assert {subtask.status for subtask in trees[-1]} == {"done"}
    assert trees[0][0].description.startswith("Mend" if planner == "a model" else "Make")


def test_tool_change_brings_the_next_agent(only):
    only("tool_change")

    result = refine(saying("yes"), [lambda _: "no", lambda _: "yes"])

    assert [(one.technique, one.passed) for one in result.history] == [
        (None, False),
        (None, False),
        ("tool_change", True),
    ]


def test_tool_change_asks_for_whole_files_when_edits_do_not_apply(gets_through, project):
    botched = "calc.py\n```\n<<<<<<< SEARCH\nno such line\n=======\nx\n>>>>>>> REPLACE\n```"

    gets_through("tool_change", fixing(project), cued(lambda p: "SEARCH\n" not in p, None, botched))


def test_tool_change_steers_away_from_a_missing_library(gets_through, project):
    (project / "calc.py").write_text(source := f"import fastmath\n\n\n{calc(5)}")
    agent = cued(lambda p: "`fastmath` is not available" in p, None, f"calc.py\n```\n{source}```")

    gets_through("tool_change", fixing(project), agent)


def test_prompt_restructure_adds_to_the_original_words(gets_through):
    def agent(prompt):
        if "Restate it" in prompt:
            return '{"task": "The word is the opposite of no."}'
        return "yes" if "Say the word." in prompt and "opposite of no" in prompt else "what?"

    gets_through("prompt_restructure", saying("yes"), agent)


def test_context_pruning_shows_one_failure_and_no_history(gets_through, project):
    def uncluttered(prompt):
        return prompt.count("returned -1") == 1 and "Earlier attempts" not in prompt

    gets_through("context_pruning", fixing(project, PYTEST), cued(uncluttered))


def test_example_injection_shows_cases_and_working_code_nearby(gets_through, project):
    write_files(project, {"scale.py": "def triple(n):\n    return 3 * n\n"})

    def has_examples(prompt):
        examples = prompt.partition("# Examples")[2]
        return "3 * n" in examples and "assert double(n) == 2 * n" in examples

    gets_through("example_injection", fixing(project), cued(has_examples))


def test_example_injection_shows_a_similar_tasks_solution(gets_through):
    refine(saying("Oslo, NO", "Name the capital of Norway."), lambda _: "Oslo, NO")
    agent = cued(lambda prompt: "Oslo, NO" in prompt, "Lima, PE", "Lima")

    gets_through("example_injection", saying("Lima, PE", "Name the capital of Peru."), agent)


def test_constraint_relaxation_puts_off_a_preference_but_not_the_check(gets_through):
    task = saying("yes", "Say the word. Ideally, say it in Latin.")

    gets_through(
        "constraint_relaxation",
        task,
        cued(lambda p: "may wait" in p and "Latin" in p, "yes", "ita"),
    )


def test_constraint_relaxation_aims_at_a_part_first(gets_through, tmp_path):
    def agent(prompt):
        failing = [name for name in MENDED if f".test_{name}" in prompt.partition("# Code")[0]]
        return MENDED[failing[0]] if len(failing) == 1 else "Too much for me."

    gets_through("constraint_relaxation", fixing(write_files(tmp_path, WORDS)), agent)


def test_abstraction_shift_lets_reasoning_come_before_the_answer(gets_through):
    agent = cued(lambda p: "work out a method" in p, "1. Think.\n=== ANSWER ===\nyes", "no")

    result, _ = gets_through("abstraction_shift", saying("yes"), agent)

    assert result.solution == "yes"


def test_abstraction_shift_has_a_failing_input_traced(gets_through, project):
    attempts = iter(range(100))

    def agent(prompt):
        traced = "trace the first failing input" in prompt
        return reply(5) if traced else f"calc.py\n```\n{calc(0, f' - {next(attempts)}')}```"

    gets_through("abstraction_shift", fixing(project), agent)


def test_error_pattern_match_brings_the_fix_of_the_same_failure(gets_through):
    def connects(port):
        def score(setting):
            return Verdict(float("tls=on" in setting), f"HandshakeError: port {port} wants more")

        return Task(f"Configure port {port}.", check=Function(score))

    answers = iter(["plain", "tls=on"])
    refine(connects(443), lambda _: next(answers))

    gets_through(
        "error_pattern_match", connects(8443), cued(lambda p: "tls=on" in p, "tls=on", "x")
    )


def test_a_fresh_start_hides_the_code_that_an_agent_keeps_copying(gets_through, project):
    gets_through("fresh_start", fixing(project), cued(lambda prompt: "else -1" not in prompt))

    assert (project / "calc.py").read_text() == calc(5)


def test_a_fresh_start_hides_it_from_an_agent_with_tools_too(only, project, scripted):
    only("fresh_start")
    mend = "sed -i 's/[.][.][.]/return 2 * n/' calc.py"

    result = refine(fixing(project), scripted(f"echo '# Looks fine.' >> calc.py; {mend}").spec)

    assert (result.status, result.history[-1].technique) == ("success", "fresh_start")


def test_a_hidden_body_that_is_not_rewritten_is_no_candidate(only, project):
    only("fresh_start")

    result = refine(fixing(project), lambda _: "I would rather not.")

    assert (result.status, result.solution) == ("human_needed", "")
