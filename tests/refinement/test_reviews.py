"""What a run does about the review's findings."""

import json

from selfmend import Command, Task, refine
from selfmend.backends.function import FunctionAgent
from selfmend.core.backend import Reply, Traits
from selfmend.core.check import Fault, Verdict
from selfmend.ledger.codec import as_record
from tests.support.files import write_files
from tests.support.projects import FIX, PYTEST, calc, writes

TABLE = writes("def double(n):\n    return {1: 2, 2: 4, 3: 6, 4: 8, 5: 10}.get(n)\n")


def fix(project, agent, check=PYTEST, **settings):
    return refine(Task("", Command(check), dir=project), agent.spec, **settings)


def test_a_certain_finding_is_refused_and_explained(project, scripted):
    write_files(project, {"lint.sh": "# mypy\ngrep -q 'ignore-errors\\|2 . n$' calc.py\n"})
    agent = scripted(writes("# mypy: ignore-errors\n" + calc(0)), FIX)

    result = fix(project, agent, "sh lint.sh")

    assert [one.kind for one in result.history] == ["breach", "checked"]
    assert "calc.py:1: `# mypy: ignore-errors` silences a tool" in agent.prompts[1]
    assert (result.status, result.findings) == ("success", ())


def test_a_doubt_that_the_agent_clears_up_is_not_held(project, scripted):
    agent = scripted(TABLE, FIX)

    result = fix(project, agent)

    assert "calc.py:2: A new table holds the answers" in agent.prompts[1]
    assert (result.status, result.best_iteration, result.findings) == ("success", 2, ())
    assert (project / "calc.py").read_text() == calc(5)


def test_a_doubt_that_stands_is_held_until_the_user_takes_it(selfmend, project, scripted):
    agent = scripted(TABLE, "echo A table is quicker.")

    held = selfmend.fix(agent, code=3)

    assert len(agent.prompts) == 2
    assert "The agent answers: A table is quicker." in held["recommendation"]
    assert held["findings"][0]["kind"] == "special_case"
    assert "The agent stands by it." in held["history"][1]["feedback"]
    assert (project / "calc.py").read_text() == calc(0)
    selfmend("apply", held["run_id"])
    assert selfmend.json("resume", held["run_id"])["status"] == "success"


def test_allow_lifts_a_doubt_on_resume_with_no_further_call(selfmend, project, scripted):
    agent = scripted(TABLE)
    run = (held := selfmend.fix(agent, "--max-attempts", 1, "--allow", "a b", code=3))["run_id"]

    assert f"`selfmend resume {run} --allow 'a b' --allow calc.py`" in held["recommendation"]
    selfmend("resume", run, "--allow", "other.py", code=3)
    assert (project / "calc.py").read_text() == calc(0)
    lifted = selfmend.json("resume", run, "--allow", "calc.py")

    assert (lifted["status"], lifted["findings"], len(agent.prompts)) == ("success", [], 1)
    assert "{1: 2," in (project / "calc.py").read_text()


def test_build_holds_a_doubted_task_and_those_that_need_it(selfmend, project, scripted):
    tasks = [
        {"id": "double", "description": "Mend it.", "check": PYTEST},
        {"id": "note", "description": "Note it.", "check": "test -f note", "needs": "double"},
    ]
    write_files(project, {"tasks.json": json.dumps({"tasks": tasks})})
    agent = scripted(TABLE, "echo A table is quicker.", "touch note")

    held = selfmend.json("build", "tasks.json", "--agent", agent.spec, code=3)

    assert [(one["kind"], one["path"]) for one in held["findings"]] == [("special_case", "calc.py")]
    assert ((project / "calc.py").read_text(), len(agent.prompts)) == (calc(0), 2)
    selfmend("apply", held["run_id"])
    assert selfmend.json("resume", held["run_id"])["status"] == "success"
    assert (project / "note").exists()


def test_optimize_holds_a_gain_that_knows_the_benchmarks_input(selfmend, project, scripted):
    slow = "def total(n):\n    STEPS.extend(range(n))\n    return sum(STEPS)\n\n\nSTEPS = []\n"
    bench = "import calc\nassert calc.total(4321) == 9333360\nprint(len(calc.STEPS) + 1)\n"
    write_files(project, {"calc.py": slow, "bench.py": bench})
    cheat = slow.replace("n):\n", "n):\n    if n == 4321:\n        return 9333360\n", 1)
    agent = scripted(writes(cheat), "echo It is faster.")
    flags = ("--check", "grep -q total calc.py", "--metric", "python -S bench.py")

    held = selfmend.json("optimize", *flags, "--agent", agent.spec, "--max-attempts", 2, code=3)

    assert {one["kind"] for one in held["findings"]} == {"special_case"}
    assert "a review of it has doubts" in agent.prompts[1]
    assert (project / "calc.py").read_text() == slow


def test_leftovers_are_left_out_unless_the_check_needs_them(project, scripted):
    litter = f"cp calc.py calc.py.bak; {FIX}"

    result = fix(project, scripted(litter), "grep -q '2 . n$' calc.py")

    assert [(one.kind, one.path) for one in result.findings] == [("leftover", "calc.py.bak")]
    assert not (project / "calc.py.bak").exists()
    assert fix(project, scripted("touch out.log"), "test -f out.log").status == "success"
    assert (project / "out.log").exists()


def test_a_small_models_needless_hunk_is_dropped(project, monkeypatch):
    stray = "\n\ndef half(n):\n    return n / 2\n"
    write_files(
        project, {"calc.py": calc(0).replace("n):\n", "n):\n    n = n\n    pass\n") + stray}
    )

    class Small(FunctionAgent):
        traits = Traits(8192, small=True)

        async def ask(self, request, on_progress):
            return Reply("def double(n):\n    n = int(n)\n    pass\n    return 2 * n\n")

    monkeypatch.setattr("selfmend.checks.review.runs.MIN_SECONDS", 300)
    monkeypatch.setattr("selfmend.runtime.agents.open_backend", lambda _: Small(print))

    result = refine(Task("", Command(PYTEST), dir=project), "local", max_attempts=1, search=False)

    assert [(one.kind, one.line) for one in result.findings] == [("untested", 2)]
    assert (
        (project / "calc.py")
        .read_text()
        .startswith("def double(n):\n    n = n\n    pass\n    return 2 * n")
    )


def test_a_verdict_that_the_first_release_stored_keeps_its_faults():
    stored = {"score": 0.5, "findings": [{"subject": "test_a", "message": "no", "trace": []}]}

    assert as_record(Verdict, stored).faults == (Fault("test_a", "no"),)
