import re
import subprocess
import sys
from pathlib import Path

from selfmend.api import changes, tuning

AGENT = Path(__file__).parents[2] / "examples/tuning/agent.py"


def test_the_outside_agent_gets_healthier_and_is_saved_from_a_harmful_change(tmp_path):
    ran = subprocess.run([sys.executable, AGENT, tmp_path], capture_output=True, text=True)

    assert ran.returncode == 0, ran.stderr
    health = [float(score) for score in re.findall(r"health so far (\S+)", ran.stdout)]
    passed = [int(share) for share in re.findall(r"summarise (\d+)%", ran.stdout)]
    assert health[-1] > health[0], ran.stdout
    assert passed[-1] > passed[0] + 20, ran.stdout
    summarise, translate = (one.policy for one in tuning.policies(tmp_path))
    assert summarise.retries >= 2
    harmful = next(one for one in changes.listed(tmp_path)[::-1] if one.subject == "translate")
    assert (harmful.status, harmful.evidence["verdict"]) == ("rolled_back", "worse")
    assert translate.timeout == 5
