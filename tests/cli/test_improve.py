import json
import signal

import pytest

from selfmend import Config, RSILoop
from tests.support.tuning import LIMITED, fails, work


def test_a_change_is_proposed_approved_and_rolled_back(selfmend, project):
    (project / "selfmend.toml").write_text("safe_categories = []")
    work(RSILoop(Config(project=project)), 3, fails(LIMITED), "[bold]api\x1b[2J")

    (change,) = selfmend.json("improve")["changes"]
    listing = selfmend("changes").stdout
    assert "[bold]api" in listing
    assert "\x1b" not in listing
    assert "+retries = 2" in listing
    assert "can be rolled back" in selfmend("rollback", change["id"], code=2).stderr

    assert selfmend.json("approve", change["id"][:5])["status"] == "applied"
    assert f"{change['id']}: retries = 2" in selfmend("policy").stdout
    assert selfmend.json("rollback", change["id"])["status"] == "rolled_back"
    assert selfmend.json("policy")["policies"][0]["trials"] == []


def test_improve_every_outlives_a_failing_cycle(selfmend, project):
    process = selfmend.start("improve", "--every", "0.1s", "--json")
    try:
        assert "next cycle" in process.stderr.readline()
        (project / "selfmend.toml").write_text("not TOML")
        next(line for line in process.stderr if "This cycle failed" in line)
        next(line for line in process.stderr if "This cycle failed" in line)
    finally:
        process.send_signal(signal.SIGINT)
        stdout, _ = process.communicate()

    assert (process.returncode, json.loads(stdout)["health"]) == (130, None)


@pytest.mark.parametrize("interval", ["soon", "0"])
def test_a_wrong_interval_is_refused(selfmend, interval):
    assert "--every cannot be" in selfmend("improve", "--every", interval, code=2).stderr
