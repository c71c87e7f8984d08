import random
import time

import pytest

from selfmend import Analyzer, Config, Observer, Outcome
from selfmend.api import outcomes as api
from selfmend.ledger import outcomes as stored
from selfmend.ledger.tallies import DAY, HOUR, Tallies, floor, total
from selfmend.tuning.analysis import window
from selfmend.tuning.outcomes.observer import store_of
from selfmend.tuning.outcomes.outcome import iso_time


@pytest.fixture(params=[2_000, 0], ids=["from outcomes", "from tallies"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(window, "MAX_HALVED_EXACTLY", request.param)


def record(observer, count=1, hours_ago=0, task="a", error="", **fields):
    for _ in range(count):
        at = iso_time(time.time() - hours_ago * HOUR)
        fields |= {"success": not error, "error_message": error}
        observer.record(Outcome(timestamp=at, task_type=task, **fields))


def by_issue(analyzer):
    return {(pattern.task_type, pattern.issue): pattern for pattern in analyzer.analyze()}


def test_without_outcomes_health_is_unknown(analyzer):
    assert (analyzer.report().health, analyzer.health_score()) == (None, 1.0)


def test_successes_make_no_pattern(observer, analyzer):
    record(observer, 100)

    assert (analyzer.analyze(), analyzer.health_score()) == ([], 0.6)


@pytest.mark.usefixtures("either_way")
def test_health_patterns_and_impact(observer, analyzer):
    record(observer, 6, quality=5)
    record(observer, error="timed out after 31 s", quality=1, source="x")
    record(observer, hours_ago=50, error="timed out after 7 s", quality=2, source="y")
    record(observer, task="b", error="timed out after 90 s", quality=1)
    record(observer, task="b", error="Empty response", quality=1)
    record(observer, 5, hours_ago=8 * 24, error="timed out")

    patterns = by_issue(analyzer)

    assert analyzer.health_score() == 0.42
    assert [(*key, p.frequency, p.impact_score, p.recurring) for key, p in patterns.items()] == [
        ("mixed", "error_cluster", 3, 1.1, True),
        ("a", "timeout", 2, 0.7, False),
        ("b", "empty_response", 1, 0.4, False),
    ]
    assert patterns["a", "timeout"].sources == ["x", "y"]
    assert patterns["a", "timeout"].sample_errors == ["timed out after 31 s", "timed out after 7 s"]
    assert analyzer.report(days=9).outcomes == 15


def test_analysing_changes_nothing_and_ids_outlast_counts(observer, analyzer):
    record(observer, 2, error="HTTP 429 for request 1234")
    first = analyzer.analyze()
    assert analyzer.analyze() == first

    record(observer, 3, error="HTTP 429 for request 98")

    assert [(p.id, p.frequency) for p in analyzer.analyze()] == [(p.id, 5) for p in first]


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    ("days", "trend"),
    [
        ([(5, 95), (30, 70)], "increasing"),
        ([(30, 70), (5, 95)], "decreasing"),
        ([(10, 90), (100, 900)], "stable"),
        ([(0, 100), (5, 95)], "new"),
    ],
)
def test_a_trend_compares_rates(observer, analyzer, days, trend):
    for hours_ago, (failures, successes) in zip((72, 3), days, strict=True):
        at = iso_time(time.time() - hours_ago * HOUR)
        for failed in [True] * failures + [False] * successes:
            observer.record(Outcome(timestamp=at, success=not failed, issues=["timeout"] * failed))

    assert by_issue(analyzer)["unknown", "timeout"].trend == trend


@pytest.mark.parametrize(
    ("hours_apart", "source", "found"), [(0.9, "y", 1), (1.1, "y", 0), (0.1, "x", 0)]
)
def test_a_correlation_needs_two_sources_close_in_time(
    observer, analyzer, hours_apart, source, found
):
    record(observer, hours_ago=hours_apart, error="session expired", source="x")
    record(observer, error="context lost", source=source)

    expected = {
        "issues": ["context_loss", "session_reset"],
        "correlation": "context_management",
        "sources": ["x", "y"],
    }
    assert analyzer.cross_source_correlations() == [expected] * found


def test_the_tallies_of_any_period_agree_with_its_outcomes(observer):
    chance, end = random.Random(0), floor(time.time(), HOUR)
    times = [end - chance.randrange(5 * DAY) for _ in range(400)]
    for at in times:
        observer.record(Outcome(timestamp=iso_time(at)))

    with store_of(observer).open() as ledger:
        for _ in range(40):
            since, until = sorted(end - HOUR * chance.randrange(130) for _ in "ab")
            counted = total(Tallies(ledger).between("all", since, until).values()).outcomes
            assert counted == sum(since <= at < until for at in times)


def test_old_outcomes_are_forgotten_by_age_and_by_count(observer, monkeypatch):
    for days in (40, 20, 10, 0):
        record(observer, 2, hours_ago=days * 24)
    keeping = Observer(Config(observer.config.data_dir, retention_days=30))

    def counts():
        return Analyzer(observer=keeping).report(99).outcomes, len(keeping.load_outcomes(99))

    assert len(observer.load_outcomes(99)) == 8
    assert counts() == (6, 6)
    monkeypatch.setattr(stored, "MAX_OUTCOMES", 4)
    assert counts() == (4, 4)


def test_health_over_time(tmp_path):
    observer = Observer(Config(project=tmp_path))
    record(observer, 2, hours_ago=48, error="timed out")
    record(observer, 3, quality=5)
    record(observer, hours_ago=24, task="b")

    for days in (7, 90):
        points = api.health_over(tmp_path, days, task_type="a").history
        assert [(p.outcomes, p.failures, p.health) for p in points] == [(2, 2, 0), (3, 0, 1)]


def test_projects_that_share_a_database_are_kept_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("SELFMEND_DB", f"sqlite:///{tmp_path}/shared.db")
    observers = [Observer(Config(project=tmp_path / name)) for name in "ab"]
    for observer, error in zip(observers, ("timed out", "HTTP 429"), strict=True):
        record(observer, error=error, id="same")

    found = [observer.recurrences(1) for observer in observers]

    assert found == [{"timeout": 1}, {"rate_limit": 1}]
