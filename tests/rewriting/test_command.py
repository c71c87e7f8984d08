"""The whole cycle through the real command, with a real kill."""

from tests.support.projects import Command, eventually
from tests.support.supervised import MEND
from tests.support.verbs import answer, printed


def test_a_kill_while_rewriting_resumes_to_a_proposal_that_can_be_approved(
    site, scripted, monkeypatch
):
    monkeypatch.chdir(site.folder)
    site.write(settings='goal=Command("test -f made")')
    agent = scripted("true", "sleep 600", MEND)

    process = Command(site.folder).start("run", "plan.py", "--agent", agent.spec)
    eventually(lambda: len(agent.prompts) == 2)
    process.kill()
    process.communicate()
    waiting = printed("resume", "last", code=3)
    (proposal,) = site.changes
    printed("approve", proposal.id)
    done = answer("resume", "last")

    assert f"selfmend approve {proposal.id}" in waiting
    assert proposal.diff.splitlines()[-1] in waiting
    assert (done["usage"]["calls"], done["rewrites"][0]["status"], site.effects) == (
        3,
        "verified",
        1,
    )
