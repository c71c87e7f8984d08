import pytest

from selfmend import UsageError
from selfmend.api.home import open_home
from selfmend.core.change import Change
from selfmend.ledger.changes import Changes


@pytest.fixture
def changes(tmp_path, url):
    with open_home(tmp_path) as home:
        yield Changes(home.ledger)


def rewrite(**fields):
    return Change("rewrite", "plan.py", "It hangs.", "-a\n+b\n", **fields)


def test_a_change_comes_back_as_it_was_stored(changes):
    stored = changes.add(rewrite(run_id="r1", evidence={"failures": 3}, details={"source": "b\0"}))
    changes.add(rewrite(run_id="r2"))

    assert changes.all("rewrite", run_id="r1") == [stored]
    assert changes.all("policy") == []


def test_of_two_decisions_only_the_first_counts(changes):
    change = changes.add(rewrite())
    changes.move(change, "rejected", "No.")

    with pytest.raises(UsageError, match="has just become rejected"):
        changes.move(change, "applied", "Yes.")
    assert changes.find(change.id).result == "No."


def test_a_prefix_must_name_one_change(changes):
    for name in ("ab", "abc1", "abc2"):
        changes.add(rewrite(id=name))

    assert changes.find("AB").id == "ab"
    with pytest.raises(UsageError, match="several"):
        changes.find("abc")
    for unknown in ("", "%", "x"):
        with pytest.raises(UsageError, match="no change"):
            changes.find(unknown)


def test_projects_that_share_a_database_keep_their_changes_apart(tmp_path, url):
    (tmp_path / "other").mkdir()
    with open_home(tmp_path) as ours, open_home(tmp_path / "other") as theirs:
        Changes(ours.ledger).add(rewrite())

        assert Changes(theirs.ledger).all() == []
