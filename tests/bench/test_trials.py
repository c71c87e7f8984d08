import subprocess
import sys
import tomllib

import pytest
from fastapi.testclient import TestClient

import selfmend
from selfmend.api import bench_reports, runs
from selfmend.api.home import open_home
from selfmend.api.upkeep import collect_garbage
from selfmend.backends.function import FunctionAgent
from selfmend.core.backend import Reply, Traits
from selfmend.core.usage import Usage
from selfmend.ledger import nested, solutions
from selfmend.tuning.policies.history import History
from selfmend.web.guard import ServerAccess
from selfmend.web.server import create_app
from selfmend.web.site import ServedProject
from tests.bench.repository import CHECK, begin, commit, knowing, mend, source
from tests.support.dashboard import HOSTILE, ORIGIN, RECORD_TOKEN, TOKEN, bearing, text_of
from tests.support.files import write_files
from tests.support.projects import Command, eventually, writes
from tests.support.repositories import contents, git
from tests.support.verbs import InProcess


@pytest.fixture
def project(tmp_path):
    folder = begin(tmp_path / "project")
    mend(folder, "double", f"Mend it {HOSTILE}")
    return folder


def bench(project, *agents, **options):
    return selfmend.bench(CHECK, agents, dir=project, sandbox="off", max_attempts=1, **options)


def test_each_agent_runs_each_task_and_the_project_is_left_alone(project):
    commit(project, "Leave a test red", {"test_red.py": "raise ImportError\n"})
    mend(project, "square", "Multiply n by itself")
    write_files(project, {"double.py": "unsaved = True\n"})
    before, both, one = contents(project, None), knowing("double", "square"), knowing("square")

    report = bench(project, one, both)

    assert report.status == "success"
    assert [(one.agent, one.solved, one.tasks) for one in report.agents] == [
        ("square", 1, 2),
        ("double+square", 2, 2),
    ]
    assert [(pair.first, pair.only_first, pair.proven) for pair in report.comparisons] == [
        ("double+square", 1, False)
    ]
    assert "could read your checkout" in report.notes[0]
    assert not any("n * n" in prompt or "Multiply" in prompt for prompt in both.prompts)
    assert contents(project, None) == before
    with open_home(project) as home:
        assert [run.kind for run in home.ledger.recent()] == ["bench"]
        assert not nested.all_nested(home.ledger)
        assert not solutions.precedents(home.ledger)
        records = History.read(home.ledger, "fix").with_recent(home.ledger).records
        assert {name: one.successes for name, one in records.items()} == {
            "square": 1,
            "double+square": 2,
        }
    command = InProcess(project)
    shown = command.json("show", report.run_id)
    assert [one["node"] for one in shown["history"]] == [one.node for one in report.trials]
    assert "no change to apply" in command("apply", report.run_id, code=1).stderr
    printed = command("bench", "--report", "last").stdout
    assert "2 of 2" in printed
    assert "is unproven" in printed
    ladder = next(row for row in printed.splitlines() if row.startswith("agent = "))
    assert "double+square" in tomllib.loads(ladder)["agent"]

    app = create_app(ServedProject(project), ServerAccess(TOKEN, RECORD_TOKEN))
    client = TestClient(app, ORIGIN, headers=bearing(TOKEN))
    page = client.get("/bench")
    assert "2 of 2" in text_of(page)
    assert "<img src=x" not in page.text
    attempt = {"node": report.trials[-1].node, "iteration": 1}
    assert "n + n" in text_of(client.get(f"/runs/{report.run_id}/attempt", params=attempt))
    page = text_of(client.get(f"/runs/{report.run_id}"))
    assert ("/bench?run=" in page, "/apply" in page) == (True, False)


def test_an_agent_finds_no_trace_of_the_fix(project, mechanism, tmp_path):
    fix, site = source("double"), "lib/python{}.{}/site-packages".format(*sys.version_info)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    write_files(project, {"dist/double.py": fix, f".venv/{site}/double.py": fix})
    write_files(project, {f".venv/{site}/dependency.py": "print('has dependencies')\n"})
    git(project, "tag", "v2")
    git(project, "worktree", "add", "-q", tmp_path / "other")
    git(tmp_path, "clone", "-q", "--bare", project, "origin.git")
    git(project, "remote", "add", "origin", tmp_path / "origin.git")
    dump = "cat-file --batch-all-objects --batch"
    look = f"""
        python -c 'import dependency'; {project}/.venv/bin/python -c 'import dependency'
        git log --all --format=%s; git tag; git {dump}
        for one in {project}/.git {tmp_path}/origin.git; do git --git-dir=$one {dump}; done
        for one in $(find $SELFMEND_HOME -name store); do GIT_DIR=$one git {dump}; done
        grep -rah 'n [+] n' . {tmp_path} $SELFMEND_HOME
    """
    snoop = write_files(tmp_path, {"snoop.sh": f"({look}) 2>/dev/null | tr -cd '[:print:]\\n'"})
    agents = [
        knowing("double"),
        f"cmd:sh {snoop}/snoop.sh | grep -a 'n [+] n\\|Mend\\|v2\\|has dep'",
    ]

    report = selfmend.bench(CHECK, agents, dir=project, max_attempts=1)

    assert [one.solved for one in report.agents] == [1, 0]
    assert {trial.sandbox for trial in report.trials} == {mechanism}
    with open_home(project) as home:
        (attempt,) = home.log(report.run_id).attempts.of(report.trials[1].node)
    assert attempt.reply.splitlines() == ["has dependencies"] * 2


def test_an_outage_is_no_loss_and_the_same_call_goes_on(project):
    steady, knows, is_back = knowing("double"), knowing("double"), False

    def flaky(prompt):
        if not is_back:
            raise RuntimeError("429 Too Many Requests")
        return knows(prompt)

    paused = bench(project, flaky, steady, max_wait=0)
    assert paused.status == "paused"
    assert [(one.solved, one.tasks) for one in paused.agents] == [(0, 0), (1, 1)]
    assert f"selfmend resume {paused.run_id}" in paused.recommendation

    is_back = True
    report = bench(project, flaky, steady)
    assert (report.run_id, report.status) == (paused.run_id, "success")
    assert [one.solved for one in report.agents] == [1, 1]
    assert len(steady.prompts) == 1


def test_a_run_starts_only_if_its_limit_fits_the_budget_and_keeps_no_session(project, monkeypatch):
    conversations = []

    async def ask(self, request, on_progress):
        conversations.append(request.conversation)
        return Reply("No idea.", Usage(1, cost_usd=0.75))

    monkeypatch.setattr(FunctionAgent, "ask", ask)
    monkeypatch.setattr(FunctionAgent, "traits", Traits(100_000, priced=True, converses=True))
    agents = [knowing() for _ in range(3)]
    short = bench(project, *agents, max_cost=1, budget=2, jobs=3)
    assert (short.status, short.usage.cost_usd) == ("budget_exhausted", 1.5)
    assert [one.cost_usd for one in short.agents] == [0.75, 0.75, None]
    more = bench(project, *agents, max_cost=1, budget=3)
    assert (more.run_id, more.status, more.usage.cost_usd) == (short.run_id, "success", 2.25)
    assert conversations == [None] * 3


def test_a_killed_bench_resumes_with_no_finished_run_repeated(project, scripted):
    fix = writes(source("double"), "double.py")
    first, second = scripted(fix), scripted("sleep 600", fix)
    agents = ("--agent", first.spec, "--agent", second.spec)
    with Command(project).start("bench", "--check", CHECK, *agents, "--sandbox", "off") as process:
        eventually(lambda: second.prompts)
        process.kill()
        assert process.stdout.readline() == "Up to 20 tasks for 2 agents.\n"
    command = InProcess(project)
    killed = eventually(
        lambda: (r := bench_reports.report(project, "last")).status != "running" and r
    )
    assert (killed.status, killed.usage.calls) == ("crashed", 2)
    assert runs.show(project, "last").usage.calls == 2
    assert "keeps its agents" in command("resume", "last", "--max-attempts", 3, code=2).stderr
    git(project, "checkout", "-qb", "elsewhere", "HEAD^")

    command("resume", killed.run_id)

    document = command.json("bench", "--report", killed.run_id)
    assert [(one["agent"], one["solved"]) for one in document["agents"]] == [
        (first.spec, 1),
        (second.spec, 1),
    ]
    assert (len(first.prompts), document["usage"]["calls"]) == (1, 3)


def test_gc_takes_a_benchs_unfinished_runs_with_it(project):
    def down(prompt):
        raise RuntimeError("401 Unauthorized")

    report = bench(project, down)
    with open_home(project) as home:
        assert nested.all_nested(home.ledger)
        collect_garbage(project, 0, force=True)
        assert not nested.all_nested(home.ledger)
        assert not (home.ledger.folder / "bench" / report.run_id).exists()


def test_the_function_keeps_its_name_once_the_subpackage_is_imported():
    code = "import selfmend.bench.tasks; from selfmend import bench; assert callable(bench)"
    subprocess.run([sys.executable, "-c", code], check=True)
