"""A job's options bind a task list, and a resumed run, as they do `fix`."""

import json

import pytest

from selfmend.api.settings import amend_settings
from selfmend.core.settings import JobOptions
from tests.support.files import write_files
from tests.support.verbs import answer, command

TASKS = "tasks: [{id: a, description: Say yes., check: 'sh tests/run.sh'}]"
RUNNER = "for test in tests/test_*.sh; do sh $test || exit 1; done"


@pytest.fixture
def build(tmp_path, monkeypatch):
    files = {"tasks.yaml": TASKS, "tests/run.sh": RUNNER, "tests/test_a.sh": "grep -q yes answer"}
    monkeypatch.chdir(write_files(tmp_path, files))

    def run(agent, *flags, code):
        limit = ("--max-attempts", 1)
        return answer("build", "tasks.yaml", "--agent", agent.spec, *limit, *flags, code=code)

    return run


def flags_of(verb):
    return {option.name for option in command().commands[verb].params}


@pytest.mark.parametrize("verb", ["build", "run", "resume", "answer"])
def test_every_working_verb_takes_the_flags_of_fix(verb):
    assert flags_of("fix") - flags_of(verb) <= {"check", "task"}
    assert JobOptions.model_fields.keys() - flags_of(verb) == {
        *(
            "history",
            "intervene_after",
            "plateau",
            "seed",
        )  # These have no flag anywhere.
    }


def test_a_holdout_binds_a_task(build, scripted, tmp_path):
    result = build(scripted("echo yes > answer"), "--holdout", "grep -q please answer", code=1)
    assert "a hidden one fails" in result["history"][0]["feedback"]
    assert not (tmp_path / "answer").exists()


def test_a_judge_binds_a_task(build, scripted):
    judge = scripted("echo Unsure.")
    build(scripted("echo yes > answer"), "--judge", judge.spec, code=1)
    assert "Say yes." in judge.prompts[0]


def test_a_task_can_have_its_tests_written_first(build, scripted, tmp_path):
    (tmp_path / "answer").write_text("yes")
    agent = scripted("echo 'grep -q please answer' > tests/test_b.sh", "echo please >> answer")
    result = build(agent, "--tests-first", code=0)
    assert [attempt["node"] for attempt in result["history"]] == ["a:tests", "a"]
    assert (tmp_path / "tests/test_b.sh").exists()


def test_a_holdout_that_resume_adds_binds_the_next_attempt(build, scripted):
    build(scripted("echo no > answer", "echo yes > answer"), code=1)
    result = answer("resume", "last", "--holdout", "false", "--max-attempts", 2, code=1)
    assert "a hidden one fails" in json.dumps(result["history"][-1])


@pytest.mark.parametrize(
    ("spec", "chosen"),
    [
        ({"settings": {"agent_timeout": 1200.0}}, False),
        ({"settings": {"agent_timeout": 1200.0}, "chosen": ["agent_timeout"]}, True),
        ({"settings": {"agent_timeout": 60.0}}, True),
    ],
)
def test_a_resumed_run_knows_whether_its_timeout_was_chosen(spec, chosen):
    options = amend_settings(spec, {}).for_job()
    assert ("agent_timeout" in options.model_fields_set) == chosen
    assert options.agent_timeout == spec["settings"]["agent_timeout"]
