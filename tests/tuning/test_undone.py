"""A fix that the user undid is not taught to later runs."""

from selfmend import Command, Task, refine
from selfmend.api import changes, tuning
from selfmend.api.home import open_home
from selfmend.ledger import interventions, solutions
from selfmend.ledger.outcomes import Outcomes
from tests.support.files import write_files
from tests.support.verbs import InProcess


def learnt(root, run_id):
    """How many precedents and verified interventions there are, and if the run counts as won."""
    with open_home(root) as home:
        results = interventions.results(home.ledger, of_all_projects=False)
        (outcome,) = Outcomes(home.ledger).find([f"{run_id}:fix"]).values()
        verified = sum(row.tally.verified for row in results)
        return len(solutions.precedents(home.ledger)), verified, outcome["success"]


def test_undo_withdraws_what_was_learnt_and_apply_restores_it(tmp_path, scripted):
    root = write_files(tmp_path / "project", {"answer": "?"})
    task, selfmend = Task("", check=Command("grep -q yes answer"), dir=root), InProcess(root)
    for _ in range(3):
        refine(task, scripted("echo no > answer").spec, max_attempts=1)
    agent = scripted("echo no > answer", "echo yes > answer; echo Agreeing.")
    run_id = refine(task, agent.spec, intervene_after=1).run_id
    (lesson,) = tuning.improve(root).changes
    assert lesson.details["learnt_from"] == [run_id]
    changes.approve(root, lesson.id)
    assert learnt(root, run_id) == (1, 1, True)

    selfmend("undo", run_id)

    assert learnt(root, run_id) == (0, 0, False)
    assert changes.find(root, lesson.id).status == "rolled_back"
    assert not any(
        "Agreeing" in one.diff for one in tuning.improve(root).changes if one.id != lesson.id
    )
    selfmend("apply", run_id)
    assert learnt(root, run_id) == (1, 1, True)
