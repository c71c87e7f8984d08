import pytest

from selfmend import Config, Function, Observer, Task, Verdict, refine
from selfmend.api.home import open_home
from selfmend.core.policy import Policy
from selfmend.core.settings import Settings
from selfmend.runtime.context import RunContext
from selfmend.tuning.outcomes.runs import record_run
from tests.support.projects import FIX, Replies


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Observer().load_outcomes


def attempt(*replies, feedback="no"):
    check = Function(lambda reply: Verdict(float(reply == "yes"), feedback))
    return refine(Task("Say yes.", check=check), agent=Replies(*replies), max_attempts=2)


def test_each_run_records_one_outcome_unasked(recorded):
    runs = [attempt("yes"), attempt("no", "yes"), attempt("no", "never")]

    assert [(o.task_type, o.success, o.quality, o.issues) for o in recorded()] == [
        ("fix", True, 5, []),
        ("fix", True, 4, []),
        ("fix", False, 1, ["wrong_output"]),
    ]
    assert [o.metadata["run_id"] for o in recorded()] == [run.run_id for run in runs]


def test_what_a_check_prints_is_no_outage(recorded):
    attempt("no", "never", feedback="429 Too Many Requests")

    assert recorded()[0].issues == ["wrong_output"]


def test_an_outcome_names_the_policy_in_the_journal(recorded):
    result = attempt("yes")
    with open_home(".") as home:
        log = home.log(result.run_id)
        log.journal.put("policy:fix", Policy("fix", version=2, trial="t", arm="new"))
        record_run(RunContext(log, Settings(), home.redactor, lambda: home.project), "success")

    assert [(o.policy_version, o.trial, o.arm) for o in recorded()] == [(2, "t", "new")]


def test_an_outage_counts_in_health_and_a_resumed_task_counts_once(selfmend, scripted, project):
    agent = scripted("echo 'Error: 429 Too Many Requests' >&2; exit 1", FIX)
    observer = Observer(Config(project=project))

    check = "grep -qx '    return 2 . n' calc.py"
    selfmend("fix", "--check", check, "--agent", agent.spec, "--max-wait", "0", code=3)
    assert [(o.success, o.issues) for o in observer.load_outcomes()] == [(False, ["rate_limit"])]

    selfmend("resume", "last")
    report = selfmend.json("analyze")
    assert (report["outcomes"], report["health"]) == (1, 0.8)
    assert observer.recurrences(1) == {"rate_limit": 1}
