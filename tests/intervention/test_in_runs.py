"""Interventions in task lists, and across answers and resumptions."""

import json

from tests.support.files import write_files
from tests.support.projects import Command

# Does one named part when asked for just that, and only once the table exists.
AGENT = """
prompt=$(cat)
[ "$SELFMEND_ROLE" = solve ] || exit 0
case "$prompt" in
  *"Write rates.txt"*) echo 5 > rates.txt ;;
  *"only this part: Add a header"*) echo header > report.txt ;;
  *"only this part: Add a footer"*) echo footer >> report.txt ;;
  *"Quote the price"*) cp rates.txt quote.txt 2>/dev/null ;;
  *"The user adds: It is 42"*) echo 42 > answer.txt ;;
esac
echo Done.
"""


def prepared(tmp_path, files):
    (tmp_path / "agent.sh").write_text(AGENT)
    folder = write_files(tmp_path / "project", {"notes.txt": "Notes.\n", **files})
    return Command(folder), f"cmd:sh {tmp_path}/agent.sh"


def techniques_of(result, node):
    return [one["technique"] for one in result["history"] if one["node"] == node]


def test_a_list_with_a_wrong_order_and_a_task_that_is_too_large_finishes(tmp_path):
    tasks = [
        ("quote", "Quote the price.", "diff rates.txt quote.txt"),
        ("report", "Add a header. Add a footer.", "grep -c er report.txt 2>&1 | grep -qx 2"),
        ("rates", "Write rates.txt.", "test -s rates.txt"),
    ]
    listed = [dict(zip(("id", "description", "check"), task, strict=True)) for task in tasks]
    selfmend, agent = prepared(tmp_path, {"tasks.json": json.dumps({"limit": 1, "tasks": listed})})

    result = selfmend.json("build", "tasks.json", "--agent", agent)

    assert result["status"] == "success"
    assert techniques_of(result, "report")[-2:] == ["decomposition"] * 2
    verified = {one["name"] for one in selfmend.json("techniques")["techniques"] if one["verified"]}
    assert verified == {"decomposition", "dependency_reordering"}
    assert "Add a footer" in selfmend("show", "last").stdout


def test_without_reordering_the_task_in_the_wrong_place_fails(tmp_path):
    listed = [
        {"id": "quote", "description": "Quote the price.", "check": "diff rates.txt quote.txt"},
        {"id": "rates", "description": "Write rates.txt.", "check": "test -s rates.txt"},
    ]
    selfmend, agent = prepared(tmp_path, {"tasks.json": json.dumps({"limit": 1, "tasks": listed})})

    result = selfmend.json("build", "tasks.json", "--agent", agent, "--no-interventions", code=1)

    assert result["status"] == "plateau_detected"


def test_a_resumed_task_repeats_no_technique_and_an_answer_gets_it_through(tmp_path):
    selfmend, agent = prepared(tmp_path, {})
    fix = ("fix", "Find the number.", "--check", "grep -qs 42 answer.txt", "--agent", agent)
    selfmend.json(*fix, "--max-attempts", 5, code=1)

    stuck = selfmend.json("resume", "last", "--max-attempts", 20, code=3)
    answered = selfmend.json("answer", "last", "fix", "It is 42")

    tried = list(filter(None, techniques_of(stuck, "fix")))
    assert len(tried) == len(set(tried)) >= 4
    assert (stuck["status"], answered["status"]) == ("human_needed", "success")
    assert len(answered["history"]) == len(stuck["history"]) + 1
