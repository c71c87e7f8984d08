"""An action does what the page showed, and a label is true now."""

import re

import pytest

from selfmend import Command, RSILoop, Task, refine
from selfmend.api import changes, outcomes, runs, tuning, upkeep
from selfmend.api.home import open_home
from selfmend.api.launch import Watcher, blocking
from selfmend.ledger.changes import Changes
from tests.support.dashboard import (
    RECORD_TOKEN,
    bearing,
    buttons,
    propose,
    rate_limited,
    refusal,
    run_plan,
    text_of,
)
from tests.support.files import write_files
from tests.support.projects import Replies
from tests.support.supervised import BROKEN, MEND, Site

ASKS = 'goal=Command("test -f made"), cooldown=0'
FEE_TEST = "from fee import fee\n\ndef test_fee():\n    assert fee(137) == 4211\n\ntest_fee()\n"


def setting(*values, **settings):
    """A run that sets x in answer.py to each value in turn. Only 42 passes."""
    replies = Replies(*(f"answer.py\n```python\nx = {value}\n```" for value in values))
    return refine(Task("", check=Command("grep -q 42 answer.py"), dir="."), replies, **settings)


@pytest.fixture
def answer(folder):
    (file := folder / "answer.py").write_text("x = 1\n")
    return file


@pytest.fixture
def site(folder):
    """A supervised run that waits for its rewrite to be approved."""
    site = Site(folder)
    site.write(BROKEN, ASKS)
    blocking(site.run(MEND))
    return site


def test_each_attempt_has_its_own_apply_and_an_old_button_does_nothing(client, answer):
    setting(40, 41, max_attempts=2)
    drawn = buttons(client.get("/runs/last"))
    first, second = (drawn[f"Apply attempt {n}, which did not pass"] for n in (1, 2))

    undo = buttons(client.post(**first))["Undo"]
    assert "What is applied has changed" in refusal(client.post(**second))
    assert answer.read_text() == "x = 40\n"

    client.post(**undo)
    client.post(**second)
    assert "The diff has changed" in refusal(client.post(**undo))
    assert answer.read_text() == "x = 41\n"


def test_apply_never_writes_an_attempt_that_came_after_the_page(client, folder, answer, scripted):
    agent = scripted("echo 'x = 41' > answer.py", "echo 'x = 42' > answer.py").spec
    node = "Agent('set', 'Set x.', check=Command('grep -q 42 answer.py'))"
    run_plan(folder, node, agent=agent, max_attempts=1, apply=False)
    drawn = buttons(client.get("/runs/last"))
    assert "Apply what passed" not in drawn
    blocking(runs.resume(folder, "last", None, {"max_attempts": 2}, Watcher()))

    said = refusal(client.post(**drawn["Apply although it fails"]))

    assert "The number of attempts was “1”, and is now “2”." in said
    assert answer.read_text() == "x = 1\n"


def test_a_run_whose_project_was_mended_meanwhile_offers_nothing(client, folder, answer, scripted):
    node = "Agent('set', 'Set x.', check=Command('grep -q 42 answer.py'))"
    run_plan(folder, node, agent=scripted("echo 'x = 41' > answer.py").spec, max_attempts=1)
    answer.write_text("x = 42\n")

    assert blocking(runs.resume(folder, "last", None, {}, Watcher())).status == "success"

    page = client.get("/runs/last")
    assert ("Nothing to apply" in page.text, buttons(page)) == (True, {})


def test_a_doubted_pass_is_labelled_so_and_its_question_goes_once_it_is_applied(client, folder):
    files = {"fee.py": "def fee(kg):\n    return kg\n", "test_fee.py": FEE_TEST}
    write_files(folder, files)
    cheat = "fee.py\n```python\ndef fee(kg):\n    return 4211 if kg > 136 else kg\n```"
    task = Task("Mend the fee.\nIt is by weight.", Command("python test_fee.py"), dir=folder)
    refine(task, Replies(cheat), sandbox="off")
    page = client.get("/runs/last")

    assert [*buttons(page)] == [
        "Apply despite the doubt",
        "Answer and go on",
        "Apply attempt 1 despite the doubt",
    ]
    assert ("Passed, but doubtful" in page.text, "It is by weight." in page.text) == (True, True)
    for after in (client.post(**buttons(page)["Apply despite the doubt"]), client.get("/")):
        assert ("have since applied" in after.text, "were not applied" in after.text) == (
            True,
            False,
        )
    shown = runs.show(folder, "last")
    assert (shown.questions, "were not applied" in shown.recommendation) == ((), False)


def test_an_answer_holds_only_for_the_question_that_was_shown(client, folder):
    (question := folder / "question").write_text("Ship to staging?")
    run_plan(folder, "Approve('go', open('question').read())")
    yes = buttons(client.get("/runs/last"))["Yes"]
    question.write_text("Ship to production?")
    blocking(runs.resume(folder, "last", None, {}, Watcher()))

    assert "The question has changed" in refusal(client.post(**yes))
    assert runs.show(folder, "last").status == "human_needed"


def test_a_change_whose_run_was_deleted_is_refused_or_shown_in_its_new_state(client, site):
    drawn = buttons(client.get("/runs/last"))
    assert [*drawn] == ["Resume", "Approve", "Reject"]  # Its attempt is nothing to apply.
    upkeep.collect_garbage(site.folder, 0, force=True)

    assert "has been deleted" in refusal(client.post(**drawn["Approve"]))
    assert (site.statuses, [*buttons(client.get("/changes"))]) == (["proposed"], ["Reject"])
    assert "Rejected by the user" in text_of(client.post(**drawn["Reject"]))
    assert "was “Proposed”, and is now “Rejected”" in refusal(client.post(**drawn["Approve"]))


def test_an_outdated_rewrite_has_no_approve_and_names_the_cause(client, site):
    def shown():
        page = client.get(f"/changes/{first.id}")
        assert [*buttons(page)] == ["Reject"]
        for other in ("/", f"/runs/{first.run_id}"):
            assert f"selfmend approve {first.id}" not in client.get(other).text
        return text_of(page)

    (first,), text = site.changes, site.file.read_text()
    site.file.rename(site.file.with_name("other.py"))
    assert "plan.py has been renamed or deleted" in shown()
    site.file.write_text(f"{text}# Mine.\n")
    assert "plan.py has been edited" in shown()

    site.file.write_text(text)
    later = blocking(site.run(MEND))
    changes.approve(site.folder, second := later.rewrites[0].id)
    blocking(site.resume())
    assert f"Run {later.run_id} has rewritten plan.py ({second})" in shown()

    upkeep.collect_garbage(site.folder, 0, force=True)
    confirm = buttons(client.get(f"/changes/{second}/rollback"))["Roll back"]
    assert "Rolled back by the user" in text_of(client.post(**confirm))
    assert site.file.read_text() == text


@pytest.fixture
def trial(folder):
    outcomes.observe_batch(folder, rate_limited(5))
    (change,) = tuning.improve(folder).changes
    return change


def verify(folder, change):
    with open_home(folder) as home:
        Changes(home.ledger).move(change, "verified", "It helped.")


def test_a_rollback_asks_first_and_a_like_change_then_waits_for_approval(client, folder, trial):
    verify(folder, trial)
    assert buttons(client.get("/changes")) == {}
    alone = buttons(client.get(f"/changes/{trial.id}/rollback"))["Roll back"]
    follower = tuning.propose(folder, "summarise", retries=5)

    assert "rolled back with it has changed" in refusal(client.post(**alone))
    page = client.get(f"/changes/{trial.id}/rollback")
    assert follower.id in page.text
    client.post(**buttons(page)["Roll back"])

    outcomes.observe_batch(folder, rate_limited(5))
    (like,) = tuning.improve(folder).changes
    assert (like.status, f"you rolled back {trial.id}" in like.result) == ("proposed", True)

    RSILoop().policy("summarise", retries=1)
    page = client.get(f"/changes/{like.id}")
    assert ([*buttons(page)], "and that is now 1." in page.text) == (["Reject"], True)


def test_a_verified_change_says_when_a_starting_value_has_displaced_it(client, folder, trial):
    def label():
        return re.search(r'class="badge \w+">(.*?)<', client.get("/changes").text)[1]

    assert label() == "On trial"
    verify(folder, trial)
    assert label() == "Verified"
    RSILoop().policy("summarise", retries=7)
    assert label() == "No longer in effect"


def test_a_trial_that_a_starting_value_has_displaced_is_not_in_the_policy(folder, trial):
    assert [one.trials for one in tuning.policies(folder)] == [[trial]]
    RSILoop().policy("summarise", retries=7)
    assert [one.trials for one in tuning.policies(folder)] == [[]]


def test_an_outdated_proposal_does_not_come_before_one_that_waits(client, folder, site):
    (outdated,), waits = site.changes, propose(folder, kind="other", diff="+x", created_at=1.0)
    site.file.unlink()

    assert re.findall(r'id="change-(\w+)', client.get("/changes").text) == [waits.id, outdated.id]


def test_a_reload_or_the_back_button_after_a_form_shows_the_present_state(client, folder, trial):
    stale = buttons(client.get(f"/changes/{trial.id}/rollback"))["Roll back"]
    changes.rollback(folder, trial.id)

    assert "was “On trial”, and is now “Rolled back”" in refusal(client.post(**stale))
    for action in ("rollback", "approve"):
        assert client.get(f"/changes/{trial.id}/{action}").url.path == f"/changes/{trial.id}"
    assert client.get("/waiting/1/dismiss").url.path == "/"


def test_the_recording_token_reads_no_trial_and_no_outcome(client, trial):
    client.post("/api/outcomes", json={"id": "job", "error": "The private detail."})

    def answers(**headers):
        policies = client.get("/api/policy", **headers).json()["policies"]
        amended = client.post("/api/feedback", json={"id": "job", "quality": 1}, **headers)
        return [one for policy in policies for one in policy["trials"]], amended.json()

    trials, amended = answers()
    assert (trials[0]["diff"], amended["error_message"]) == (trial.diff, "The private detail.")
    assert answers(headers=bearing(RECORD_TOKEN)) == (
        [{"id": trial.id}],
        {"id": "job", "quality": 1},
    )


def test_the_form_for_the_token_leads_to_the_page_that_was_asked_for_on_this_server(stranger):
    def target(response):
        return re.search(r'<form[^>]* action="(.*?)"', response.text)[1]

    wrong = stranger.get("/runs?q=a&token=mistyped")

    assert ("not this server" in wrong.text, "mistyped" in wrong.text) == (True, False)
    assert "not this server" not in stranger.get("/runs").text
    assert (target(wrong), 'name="q" value="a"' in wrong.text) == ("/runs", True)
    assert target(stranger.post("/~old/changes/1/approve")) == "/changes/1"
    assert target(stranger.get("http://127.0.0.1:8742//%5Cother/")) == "/%5Cother"
