"""What the dashboard says of a plan's questions, and of costs that are known in part."""

from selfmend.api.home import open_home
from selfmend.core.usage import Usage, total
from selfmend.ledger.interventions import Interventions
from tests.support.dashboard import run_plan, text_of
from tests.support.verbs import answer, printed


def test_code_in_a_question_keeps_its_backticks_and_a_second_asking_says_why(folder, client):
    code = "```python\nShell('a', 'echo `date`')\n```"
    run = run_plan(folder, f"Approve('go', {code!r} + str(__import__('time').time()))")
    answer("answer", "last", "go", "yes", code=3)

    page = text_of(client.get(f"/runs/{run.run_id}"))

    assert f">{code}" in page
    assert "It is asked again since its text has changed" in page


def test_a_techniques_cost_says_when_it_leaves_out_calls_of_unknown_price(folder, client):
    priced, unpriced = Usage(1, cost_usd=0.25), Usage(1)
    spent = [("fresh_start", [priced]), ("tool_change", [priced, unpriced])]
    spent += [("decomposition", [priced]), ("decomposition", [unpriced])]
    with open_home(folder) as home:
        stored = Interventions(home.ledger, "run", "fix", dict)
        for number, (name, calls) in enumerate(spent, 1):
            columns = {"task_key": "", "technique": name, "kind": "fixed", "trouble": "x"}
            stored.add({"usage": Usage()}, Usage(), agent="a", **columns)
            stored.settle(number, total(calls), progressed=True, verified=True)

    partial = [one["name"] for one in answer("techniques")["techniques"] if one["cost_is_partial"]]

    assert sorted(partial) == ["decomposition", "tool_change"]
    for shown in (text_of(client.get("/techniques")), printed("techniques")):
        assert (shown.count("at least $0.25"), shown.count("at least $0.75")) == (2, 1)
