import json
import re
import shlex
import signal
import time
from unittest.mock import Mock

import pytest

from selfmend import Config, RSILoop
from selfmend.cli import changes
from selfmend.cli.verbs import Invocation
from tests.support.tuning import LIMITED, fails, needs_retries, work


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
    assert "`selfmend rollback" in selfmend("reject", change["id"], code=2).stderr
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


def test_improve_every_shows_a_trial_whole_only_as_it_starts_and_ends(
    loop, tmp_path, monkeypatch, capsys
):
    reports, tasks = [], [0, 10, 100]

    def between_cycles(_seconds):
        reports.append(capsys.readouterr().out)
        if not tasks:
            raise KeyboardInterrupt
        work(loop, tasks.pop(0), needs_retries(2))

    work(loop, 5, needs_retries(2))
    monkeypatch.setattr(changes, "time", Mock(wraps=time, sleep=between_cycles))

    assert changes.improve(Invocation(tmp_path, False, {}), every="1h") == 130

    started, idle, going, ended = reports
    assert ["+retries = 2" in report for report in reports] == [True, False, False, True]
    assert [len(report.splitlines()) for report in (idle, going)] == [1, 2]
    assert ("applied" in started, "not decided" in going, "verified" in ended) == (True,) * 3


def test_the_command_that_is_offered_works_from_where_it_was_offered(selfmend, project):
    work(RSILoop(data_dir=project / "agent data"), 3, fails("Connection reset by peer"))
    assert "`--dir`" in selfmend("improve").stdout

    report = selfmend("improve", "--dir", "agent data").stdout
    offered = re.search("`selfmend (approve .*?)`", report)[1]

    assert selfmend.json(*shlex.split(offered))["status"] == "applied"
