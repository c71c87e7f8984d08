import asyncio

import pytest

from selfmend.api import benches, changes, tuning
from selfmend.api.experiments import Proposal
from selfmend.api.home import open_home
from selfmend.api.launch import Watcher
from selfmend.ledger import nested, solutions
from selfmend.ledger.tables import solutions as stored_fixes
from selfmend.tuning.policies import trials
from tests.bench.repository import CHECK, RIGHT, begin, commit, knowing, mend, source, tests_of
from tests.support.files import write_files
from tests.support.projects import Replies
from tests.support.verbs import InProcess


def tried(project, agent, proposal, **given):
    settings = {"check": CHECK, "sandbox": "off", "max_attempts": 1, **given}
    work = benches.compare(
        project, settings, [agent], benches.Options(), Watcher(), proposal=proposal
    )
    return asyncio.run(work)


def test_a_memory_that_wins_is_kept_and_no_task_sees_its_own_or_a_later_fix(tmp_path, monkeypatch):
    monkeypatch.setattr(trials, "level", lambda _: 0.7)  # One win then makes a proof.
    project = begin(tmp_path / "project")
    for name in ("double", "square"):
        tests = tests_of(name).replace("def test_", "def test_wrong_sum_")
        commit(project, name, {f"{name}.py": source(name), f"test_{name}.py": tests})
    taught, untaught, seen = knowing(*RIGHT), knowing("double"), []

    def agent(prompt):
        seen.append([name for name in RIGHT if f"+    return {RIGHT[name]}" in prompt])
        return (taught if seen[-1] else untaught)(prompt.partition("# Check")[2])

    report = tried(project, agent, Proposal(memory=["example"]))

    assert seen == [[], [], [], ["double"]]
    assert [(one.agent, one.solved) for one in report.agents] == [
        ("without the change", 1),
        ("with the change", 2),
    ]
    (change,) = changes.listed(project)
    assert (change.status, change.run_id) == ("verified", report.run_id)
    assert "won 1 and lost 0" in change.result
    with open_home(project) as home:
        assert not nested.all_nested(home.ledger)
        assert not home.ledger.read(stored_fixes.select())
    assert tuning.policies(project)[0].policy.memory == ("example",)
    changes.rollback(project, change.id)
    assert "example" not in tuning.policies(project)[0].policy.memory


def test_an_unproven_lesson_is_recorded_after_an_outage_and_changes_nothing(tmp_path):
    project = begin(tmp_path / "project")
    mend(project, "double")
    write_files(project, {"selfmend.toml": 'holdout = "true"\n'})
    lesson, knows = tuning.propose(project, "fix", lesson="Add, do not guess."), knowing("double")
    agent = Replies(knows, RuntimeError("429 Too Many Requests"), knows)

    paused = tried(project, agent, Proposal(change=lesson.id), max_wait=0)
    assert (paused.status, len(changes.listed(project))) == ("paused", 1)
    report = tried(project, agent, Proposal(change=lesson.id))

    assert report.run_id == paused.run_id
    assert ["do not guess" in prompt for prompt in knows.prompts] == [False, True]
    assert (report.comparisons, report.ladder) == ((), None)
    assert "does not run your holdout" in report.notes[0]
    assert "Unproven" in report.notes[-1]
    assert [one.status for one in changes.listed(project)] == ["rolled_back", "applied"]
    (now,) = tuning.policies(project)
    assert (now.policy.lessons, now.policy.retries) == ((), 6)
    with open_home(project) as home:
        assert not solutions.precedents(home.ledger)


@pytest.mark.parametrize(
    ("flags", "toml", "said"),
    [
        ("--bench --memory precedents,techniques", "", "so already"),
        ("--bench --memory exampel", "", "memory cannot be"),
        ("--bench", 'memory = "none"', "Your settings choose"),
        ("--bench --lesson Think. --change ab", "", "leave out"),
        ("--bench --replay", "", "takes no --replay"),
        ("--tasks 3", "", "--agent needs --prompt-for or"),
        ("--lessons", "", "--lessons takes no --check"),
    ],
)
def test_a_change_that_could_have_no_effect_is_refused(tmp_path, flags, toml, said):
    command = InProcess(begin(tmp_path / "project", {"selfmend.toml": toml}))
    refused = command("improve", "--check", CHECK, "--agent", "cmd:true", *flags.split(), code=2)
    assert said in " ".join(refused.stderr.split())
