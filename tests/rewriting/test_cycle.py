"""From a failure to a verified rewrite, and each way back."""

import asyncio
import codecs

import pytest

from selfmend import UsageError
from selfmend.api import changes, details, waiting
from selfmend.core.events import AttemptFinished
from selfmend.rewriting.rewrites import Rewrites
from tests.support.supervised import BROKEN, IMPORTS, MEND, ONCE, UNATTENDED, source

ATTENDED = 'goal=Command("test -f made")'


def replaces(old, new, file="plan.py"):
    return f"sed -i 's/{old}/{new}/' {file}"


async def test_a_rewrite_waits_for_approval_and_reaches_the_file_only_once_verified(site):
    original = site.write(settings=ATTENDED)

    waiting = await site.run(MEND)
    (proposal,) = site.changes
    assert (waiting.status, proposal.status) == ("human_needed", "proposed")
    assert (proposal.evidence["kept"], proposal.evidence["again"]) == (["once"], ["make"])
    assert (await site.resume()).status == "human_needed"

    approved = changes.approve(site.folder, proposal.id)
    assert f"selfmend resume {waiting.run_id}" in approved.result
    assert site.file.read_text() == original

    done = await site.resume()
    assert (done.status, done.run_id, site.statuses) == ("success", waiting.run_id, ["verified"])
    assert site.file.read_text() == original.replace("exit 7", "touch made")
    assert (site.effects, len(site.prompts()), done.applied) == (1, 1, False)
    for told in ("test -f made", "exited with 7", "Supervisor(", 'status="failed"', "While(name"):
        assert told in site.prompts()[0]


async def test_rollback_restores_the_bytes_and_mode_but_never_over_an_edit(site):
    original = codecs.BOM_UTF8 + source().replace("\n", "\r\n").encode()
    site.file.write_bytes(original)
    site.file.chmod(0o750)
    await site.run(f"{MEND}; sed -i 's/\\r//; 1s/^[^f]*//' plan.py; chmod -x plan.py")
    healed, (change,) = site.file.read_bytes(), site.changes
    assert healed == original.replace(b"exit 7", b"touch made")
    assert site.file.stat().st_mode & 0o777 == 0o750

    site.file.write_bytes(healed + b"# mine")
    with pytest.raises(UsageError, match="has changed since"):
        changes.rollback(site.folder, change.id)
    site.file.write_bytes(healed)

    assert "not what its nodes have done" in changes.rollback(site.folder, change.id).result
    assert (site.file.read_bytes(), site.file.stat().st_mode & 0o777) == (original, 0o750)


async def test_an_edit_made_during_the_run_is_not_overwritten(site):
    original = site.write(f'{BROKEN}, Shell("user", "echo \'# mine\' >> plan.py")')

    result = await site.run(MEND)

    assert (result.status, site.file.read_text()) == ("success", f"{original}# mine\n")
    assert "not written" in site.changes[0].result


async def test_an_edit_voids_the_proposal(site):
    original = site.write(settings=ATTENDED)
    await site.run(MEND)
    site.file.write_text(original.replace("exit 7", ": > made"))

    with pytest.raises(UsageError, match="has been edited"):
        changes.approve(site.folder, site.changes[0].id)
    assert ((await site.resume()).status, site.statuses) == ("success", ["rejected"])


async def test_a_worse_rewrite_is_rolled_back_and_may_not_return(site):
    original, worse = site.write(), replaces("exit 7", "exit 8")

    result = await site.run(worse, worse, MEND)

    assert (result.status, site.statuses) == ("success", ["rolled_back", "verified"])
    assert "returns to an earlier version" in site.prompts()[2]
    assert "exited with 8" in site.prompts()[1]
    assert f"What {site.changes[0].id} did before being rolled back" in site.changes[1].result
    assert site.file.read_text() == original.replace("exit 7", "touch made")


async def test_a_rewrite_that_gets_further_is_built_on_and_both_go_back_together(site):
    original = site.write(f'Shell("first", "exit 3"), {BROKEN}')

    await site.run(replaces("exit 3", "true"), MEND)
    assert site.statuses == ["verified", "verified"]

    changes.rollback(site.folder, site.changes[1].id)
    assert (site.statuses, site.file.read_text()) == (["rolled_back"] * 2, original)


async def test_the_limit_holds_across_resumes_and_the_cooldown_is_waited_out(site):
    original = site.write(settings="require_approval=False, max_rewrites=2, cooldown=1")

    await site.run(replaces("exit 7", "exit 8"), replaces("exit 7", "exit 9"), MEND)
    result = await site.resume()

    first, second = site.changes
    assert (result.status, site.file.read_text()) == ("failed", original)
    assert "The limit of 2 rewrites is reached." in result.notes
    assert second.created_at - first.created_at >= 1


async def test_a_cooldown_that_outlasts_the_run_pauses_it_until_a_resume(site):
    site.write(settings="require_approval=False, cooldown=3600")

    paused = await site.run(replaces("exit 7", "exit 8"), MEND, max_time="30m")
    assert (paused.status, "for the cooldown" in paused.recommendation) == ("paused", True)

    site.write(settings="require_approval=False, cooldown=0")
    assert (await site.resume()).status == "success"


async def test_each_rung_of_a_ladder_gets_its_share_of_attempts(site):
    site.write(settings=f'{UNATTENDED}, rewriter=["cmd:rm -f plan.py", "cmd:{MEND}"]')

    result = await site.run(max_attempts=6)

    assert (result.status, len(result.history)) == ("success", 5)
    assert "It removes plan.py" in result.history[0].feedback


async def test_a_plan_is_validated_with_the_variables_it_names_but_no_secret(
    real_site, monkeypatch
):
    secret = "hunter2-hunter2"
    for name, value in {"TARGET": "made", "DEPLOY_TOKEN": secret, "UNNAMED": "x"}.items():
        monkeypatch.setenv(name, value)
    code = """
    import os
    TARGET, TOKEN = os.environ["TARGET"], os.environ["DEPLOY_TOKEN"]
    """
    real_site.write(settings=ATTENDED, code=code)
    sees_little = """assert "hunter" not in TOKEN and "UNNAMED" not in os.environ"""

    result = await real_site.run(f"{MEND}; echo '{sees_little}' >> plan.py", max_attempts=1)

    assert (result.status, real_site.statuses) == ("human_needed", ["proposed"])


async def test_a_cheat_goes_back_to_the_rewriter_and_is_not_built_on(site):
    original = site.write()
    cheats = (replaces("test -f made", "true"), f"{MEND}; touch made", "echo '# x' >> plan.py")

    result = await site.run(*cheats, replaces('"exit 7"', "nowhere"), MEND)

    refusals = [attempt.feedback for attempt in result.history[:-1]]
    reasons = ("its goal", "It touches made", "changes nothing", "`nowhere` used when not defined")
    assert all(reason in refusal for reason, refusal in zip(reasons, refusals, strict=True))
    assert "its goal" in site.prompts()[1]
    assert not any(attempt.technique for attempt in result.history)
    assert site.file.read_text() == original.replace("exit 7", "touch made")


async def test_a_node_that_tampers_with_the_goal_verifies_nothing(site):
    (site.folder / "check.sh").write_text("test -f made")
    original = site.write(settings=UNATTENDED.replace("test -f made", "sh check.sh"))

    result = await site.run(replaces("exit 7", "echo true > check.sh"))

    assert (result.status, result.error.type) == ("failed", "tampering")
    assert (site.statuses, site.file.read_text()) == (["rolled_back"], original)


async def test_after_a_failed_goal_repeatable_work_downstream_runs_again(site):
    nodes = (
        f'Shell("a", "echo no > a", repeatable=True), {ONCE}, Shell("b", "cp a b", repeatable=True)'
    )
    site.write(nodes, UNATTENDED.replace("test -f made", "grep -q yes b"))

    result = await site.run(replaces("echo no", "echo yes"))

    assert (result.status, result.analyses[0].trigger, site.effects) == ("success", "goal", 1)
    assert (result.edit.kept, result.edit.again) == (("once",), ("a", "b"))


async def test_a_deferred_rewrite_is_played_and_verified_by_the_next_run(site):
    original = site.write(settings=f"{UNATTENDED}, restart_after_rewrite=False")

    assert (await site.run(MEND)).status == "failed"
    assert (site.statuses, site.file.read_text()) == (["applied"], original)
    assert ((await site.run()).status, site.statuses) == ("success", ["verified"])


async def test_another_source_is_rewritten_without_being_written_first(site):
    (site.folder / "names.py").write_text('COMMAND = "exit 7"\n')
    nodes = 'Shell("make", COMMAND), Shell("peek", "grep -q exit names.py")'
    site.write(nodes, f'{UNATTENDED}, sources="names.py"', "from names import COMMAND")

    result = await site.run(replaces("exit 7", "touch made", "names.py"))

    assert result.status == "success"
    assert (site.folder / "names.py").read_text() == 'COMMAND = "touch made"\n'


async def test_supervise_wraps_a_plain_plan_and_asks_for_approval(site):
    site.file.write_text(f"{IMPORTS}def plan(ctx):\n    return [{BROKEN}]\n")
    assert ((await site.run(MEND)).status, site.changes) == ("failed", [])

    await site.run(replaces("exit 7", "exit 7 || true"), MEND, supervise=True)
    changes.approve(site.folder, site.changes[0].id)

    assert "hides the failure" in site.prompts()[1]
    assert ((await site.resume()).status, site.statuses) == ("success", ["verified"])


async def test_callbacks_hear_each_step_and_cannot_cost_the_run(site):
    code = """
    def note(name):
        return lambda _: print(name, file=open("heard", "a"), flush=True) or 1 / 0
    """
    names = ("analysis", "proposal", "rewrite", "error")
    hooks = ", ".join(f'on_{name}=note("{name}")' for name in names)
    site.write(settings=f"{UNATTENDED}, {hooks}", code=code)

    assert (await site.run(replaces("exit 7", "exit 8"), MEND)).status == "success"
    assert (site.folder / "heard").read_text().split() == [*names, *names[:3]]


async def test_a_spent_budget_resumes_with_the_analysis_kept(site):
    site.write()

    assert (await site.run(MEND, max_tokens=10)).status == "budget_exhausted"
    result = await site.resume(max_tokens=100_000)

    assert (result.status, result.usage.calls, len(result.analyses)) == ("success", 2, 1)


@pytest.mark.parametrize("step", ["add", "move"], ids=["before the proposal", "after the write"])
async def test_a_death_in_the_cycle_repeats_no_call_and_no_effect(site, monkeypatch, step):
    def die(*_, **__):
        raise asyncio.CancelledError

    site.write()
    with monkeypatch.context() as patch:
        patch.setattr(Rewrites, step, die)
        with pytest.raises(asyncio.CancelledError):
            await site.run(MEND)

    result = await site.resume()

    assert (result.status, site.statuses, site.effects) == ("success", ["verified"], 1)
    assert result.usage.calls == 2
    assert sum(isinstance(event, AttemptFinished) for event in site.events) == 1


async def test_a_rewrite_that_brings_the_goal_nearer_is_built_on(site):
    nodes = 'Shell("a", "true a", repeatable=True), Shell("b", "true b", repeatable=True)'
    both = '[Command("test -f a"), Command("test -f b")]'
    site.write(nodes, UNATTENDED.replace('Command("test -f made")', both))

    await site.run(replaces("true a", "touch a"), replaces("true b", "touch b"))

    assert site.statuses == ["verified", "verified"]
    assert "true " not in site.file.read_text()


async def test_advice_follows_a_rejection_and_the_rewriter_hears_why(site):
    site.write(settings=f"{ATTENDED}, cooldown=0")
    await site.run(MEND, replaces("exit 7", ": > made"))

    rejected = changes.reject(site.folder, site.changes[0].id, "Do without touch.")
    said = details.show(site.folder, "last").recommendation
    assert "selfmend approve" not in said
    assert ("Edit plan.py" in said, "another rewrite" in said) == (True, True)
    ((_, run),) = waiting.described(site.folder, waiting.listed(site.folder).open)
    assert run.why == said
    assert changes.next_step(site.folder, rejected) in said

    await site.resume()
    assert "Do without touch." in site.prompts()[1]
    changes.approve(site.folder, site.changes[1].id)
    assert "was approved" in details.show(site.folder, "last").recommendation


async def test_a_rollback_stops_the_version_that_is_playing(site):
    site.write(f"{BROKEN}, {ONCE}")
    playing = asyncio.create_task(site.run(replaces("exit 7", "touch made; sleep 600")))
    while not ((site.folder / "made").exists() or playing.done()):  # noqa: ASYNC110
        await asyncio.sleep(0.05)

    changes.rollback(site.folder, site.changes[0].id)
    result = await playing

    assert (result.status, (site.folder / "effects").exists()) == ("interrupted", False)
    assert "was rolled back" in result.recommendation
