import csv
import random
import re
import runpy
from pathlib import Path

from selfmend import RSILoop

EXAMPLE = Path(__file__).parents[2] / "examples/tuning"


def test_the_classifier_learns_refuses_a_worse_prompt_and_rolls_back(tmp_path, monkeypatch):
    monkeypatch.setattr(random, "SystemRandom", lambda: random.Random(0))
    teams, calls = dict(csv.reader((EXAMPLE / "messages.csv").read_text().splitlines())), []

    def scripted(prompt):
        calls.append(prompt)
        team = teams[re.findall("Message: (.*)", prompt)[-1]]
        return team if f"Team: {team}" in prompt else "The support team."

    example = runpy.run_path(str(EXAMPLE / "agent.py"))
    example["main"](tmp_path, scripted)

    loop = RSILoop(data_dir=tmp_path)
    found, worse = (fix for fix in loop.fixes() if fix.changes)
    assert (found.result, found._change.evidence["verdict"]) == (
        "Taken back by the user.",
        "better",
    )
    assert worse.result.startswith("It did harm")
    assert loop.policy("route").prompt == example["FIRST"]
    assert len(calls) <= 400
