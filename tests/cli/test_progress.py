from selfmend.cli.progress import progress
from selfmend.core.events import InterventionTriggered


def test_the_cause_of_being_stuck_is_given_only_when_it_changes(capsys):
    with progress(stderr=False) as show:
        for cause in ("It crashes.", "It crashes.", "It hangs."):
            show(InterventionTriggered("fix", 1, "3 attempts failed", cause))

    assert [line.rpartition(". ")[2] for line in capsys.readouterr().out.splitlines()] == [
        "It crashes.",
        "It hangs.",
    ]
