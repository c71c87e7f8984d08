"""The rules' candidates, and the narrow questions. The model is a script."""

from pathlib import Path

import pytest

from benchmarks.healing import broken_plans, measure
from selfmend.api import demo
from selfmend.backends.function import FunctionAgent
from selfmend.core.backend import Reply, Traits
from selfmend.rewriting.authoring import rules
from selfmend.rewriting.authoring.faulty_plan import FaultyPlan
from selfmend.rewriting.records import PlanMetrics, Trouble
from selfmend.rewriting.sources import PlanSources
from selfmend.rewriting.validation.survey import SurveyedNode

PLANS = {broken.name: broken for broken in broken_plans("basic")}
EXAMPLE = Path(__file__).parents[2] / "examples/self_healing.py"


@pytest.fixture
def small_model(monkeypatch):
    """Makes the agent `local` give this reply, and returns the list of its requests."""

    def script(reply):
        class Small(FunctionAgent):
            traits = Traits(8192, small=True)

            async def ask(self, request, on_progress):
                requests.append(request)
                return Reply(request.prefill + reply)

        requests = []
        monkeypatch.setattr("selfmend.runtime.agents.open_backend", lambda _: Small(print))
        return requests

    return script


@pytest.mark.parametrize(
    "name", ["wrong_command", "missing_folder", "wrong_order", "omitted_format", "two_faults"]
)
async def test_rules_heal_without_any_agent(site, name):
    row = await measure(PLANS[name], "rules", "", 0, site.folder)

    assert (row.healed, row.by, row.repeated_an_effect) == (True, "rule", False)


@pytest.mark.parametrize("remark", ["", "  # first"])
async def test_a_small_model_is_asked_once_for_one_command(site, small_model, remark):
    requests = small_model(f"python3 fetch_prices.py{remark}\npython3 total.py > total.txt\n")

    row = await measure(PLANS["missing_step"], "model", "local", 0, site.folder)

    (request,) = requests
    assert (row.healed, row.by, request.role) == (True, "model", "rewrite")
    assert "fetch_prices.py may make prices.json" in request.prompt
    assert len(request.prompt) < 600


async def test_a_guess_at_a_failed_goal_spares_finished_effects(site, small_model):
    small_model("touch made")
    site.write('Shell("a", "true", repeatable=True), Shell("once", "echo x >> effects")')

    assert ((await site.run(agent="local")).status, site.effects) == ("success", 1)


async def test_the_demo_is_the_example_and_a_new_function_heals_it(site, small_model):
    body = 'return sum(map(int, open("orders.txt").read().split()))'
    small_model(f"def add_up(ctx):\n    {body}\nprint(1 / 0)")
    folder = demo.make_project(workflow=True)
    assert (folder / EXAMPLE.name).read_text() == EXAMPLE.read_text()

    result = await demo.heal(folder, {}, demo.Watcher())

    assert (result.status, result.rewrites[0].status) == ("success", "verified")


@pytest.mark.parametrize(
    ("commands", "grouped"),
    [
        (["sh r.sh a.txt", "sh r.sh b.txt"], True),
        (["sort a.txt > b.txt", "wc b.txt"], False),
        (["make", "make install"], False),
    ],
)
def test_only_commands_that_share_no_file_are_run_side_by_side(tmp_path, commands, grouped):
    site = (str(tmp_path / "p.py"), 2)
    entries = [SurveyedNode(one, "Shell", one, "", site, one, False, ()) for one in commands]
    text = f"from selfmend import Shell\n[{', '.join(f'Shell({c!r}, {c!r})' for c in commands)}]"
    sources, slow = PlanSources(None, tmp_path, ["p.py"]), Trouble("time", "", PlanMetrics())
    scene = FaultyPlan(slow, sources, {"p.py": text}, entries, tmp_path, [])

    found = [texts["p.py"] for _, texts in rules.side_by_side(scene)]

    assert [
        eval(new.partition("\n")[2], {"Shell": max, "Parallel": lambda *a: a[1:]}) for new in found
    ] == ([[tuple(commands)]] if grouped else [])
