"""A fix that the user undid is not taught to later runs."""

from selfmend import Command, Task, refine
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
    agent = scripted("echo no > answer", "echo yes > answer")
    run_id = refine(task, agent.spec, intervene_after=1).run_id
    assert learnt(root, run_id) == (1, 1, True)

    selfmend("undo", run_id)

    assert learnt(root, run_id) == (0, 0, False)
    selfmend("apply", run_id)
    assert learnt(root, run_id) == (1, 1, True)
