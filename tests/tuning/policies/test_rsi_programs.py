import json
import threading

import pytest

from selfmend import Config, Fix, Fixer, Pattern, RSILoop, UsageError
from selfmend.api import changes, outcomes


def pattern(issue):
    return Pattern(id=f"api-{issue}", task_type="api", issue=issue, frequency=5)


def test_a_fixer_alone_proposes_then_applies(tmp_path):
    fixer = Fixer(Config(data_dir=str(tmp_path)))

    fix = fixer.propose(pattern("rate_limit"))
    assert (fix.type, fix.status, fix.safe_category) == ("auto", "proposed", "retry_logic")
    assert fixer.load_proposals() == []

    assert fixer.apply_if_safe(fix)
    assert fixer.propose_and_apply(pattern("rate_limit")) == fix
    assert fixer.load_proposals() == [Fix.from_dict(fix.to_dict())]
    assert RSILoop(fixer.config).policy("api").trial == fix.id


def test_what_changes_nothing_is_never_called_applied(tmp_path):
    fixer = Fixer(Config(tmp_path))
    words_alone = Fix(safe_category="retry_logic", description="Retry more")

    assert not fixer.apply_if_safe(words_alone)
    assert fixer.propose_and_apply(pattern("session_reset")).status == "draft"
    with pytest.raises(UsageError, match="advice for a person"):
        changes.approve(tmp_path, words_alone.id)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_old_proposals_are_picked_up_once_and_exported(tmp_path, encoding, caplog):
    folder = tmp_path / "rsi_data/proposals"
    folder.mkdir(parents=True)
    old = {"id": "abc12345", "pattern_id": "api-5", "status": "applied", "description": "Café"}
    (folder / "abc12345.json").write_text(json.dumps(old, ensure_ascii=False), encoding)
    (folder / "torn.json").write_text('{"id": "de')
    (folder / "astray.json").write_text('{"id": "../astray"}')

    for _ in range(2):
        (change,) = changes.listed(tmp_path)
    outcomes.export(tmp_path, tmp_path / "out")

    assert (change.id, change.status, change.reason) == ("abc12345", "proposed", "Café")
    assert "torn.json was left out" in caplog.text
    exported = json.loads((tmp_path / "out/proposals/abc12345.json").read_text())
    assert exported.items() >= (old | {"status": "draft"}).items()


def test_one_cycle_finds_patterns_in_both_ways_and_applies_only_the_safe_fix(tmp_path):
    loop = RSILoop(Config(tmp_path / "data", recurrence_threshold=2))
    errors = [f"429 Too Many Requests (req_{n}a7f3b9c)" for n in range(3)]
    for task, error in zip(["api", "api", "search"], errors, strict=True):
        loop.observer.record_simple(task, success=False, error=error)
    loop.observer.record_simple("chat", success=False, error="The session was reset")

    patterns = loop.run_cycle()
    outcomes.export(tmp_path / "data", tmp_path / "out")

    assert len({loop.observer.normalize_error(error) for error in errors}) == 1
    assert [(one.task_type, one.issue, one.recurring) for one in patterns] == [
        ("mixed", "error_cluster", True),
        ("api", "rate_limit", True),
        ("chat", "session_reset", False),
    ]
    assert [Pattern.from_dict(one.to_dict()) for one in patterns] == patterns
    saved = [json.loads(path.read_text()) for path in (tmp_path / "out/proposals").iterdir()]
    assert {fix["pattern_id"]: fix["status"] for fix in saved} == {
        patterns[1].id: "applied",
        patterns[2].id: "draft",
    }


def test_the_background_loop_does_not_keep_a_program_alive(tmp_path):
    loop, before = RSILoop(data_dir=tmp_path), set(threading.enumerate())

    loop.start_background(3_600)
    loop.start_background(3_600)
    (thread,) = set(threading.enumerate()) - before
    loop.stop_background()

    assert (thread.daemon, thread.is_alive()) == (True, False)
