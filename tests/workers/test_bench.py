"""A bench whose runs go to a worker on the same machine as the user's checkout."""

from selfmend.api import benches
from tests.bench.repository import CHECK, begin, mend, source
from tests.support.projects import writes


async def test_a_benchs_runs_go_to_workers_whose_agents_cannot_see_the_checkout(team, monkeypatch):
    monkeypatch.delenv("SELFMEND_AGENT_STATE")
    team.hire()
    mend(begin(team.project), "double")
    agents = [f"cmd:cp {team.project}/double.py .", f"cmd:{writes(source('double'), 'double.py')}"]
    given, options = {"check": CHECK, "max_attempts": 1}, benches.Options()

    report = await benches.compare(team.project, given, agents, options, team.watcher)

    assert [(one.solved, one.tasks, one.calls) for one in report.agents] == [(0, 1, 1), (1, 1, 1)]
    assert team.said.count("On worker") == 2
