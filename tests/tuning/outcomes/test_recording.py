import asyncio
import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend import Config, Observer, Outcome, UsageError, classify
from selfmend.tuning.grouping import signature
from selfmend.tuning.outcomes import observer as observer_module
from selfmend.tuning.outcomes.issues import MessageCache
from selfmend.tuning.outcomes.observer import store_of


def test_every_field_comes_back_as_it_was_recorded(observer):
    outcome = Outcome(
        source="bot",
        task_type="résumé",
        success=False,
        quality=4,
        error_message="429 Too Many Requests",
        model="small",
        duration_ms=12,
        notes="a\nb",
        tags=["x"],
        metadata={"user": {"ids": [1, 2]}},
        input_tokens=3,
        output_tokens=4,
        cost_usd=0.5,
    )

    assert observer.record(outcome).issues == ["rate_limit"]
    assert observer.load_outcomes() == [outcome] == [Outcome.from_dict(outcome.to_dict())]


def test_an_id_is_recorded_once(observer, analyzer):
    for _ in range(2):
        observer.record(Outcome(id="same"))
        observer.record(Outcome(id="same"))

        assert analyzer.report().outcomes == 1


def test_a_failure_is_capped_at_quality_two_and_keeps_its_policy(observer):
    policy = SimpleNamespace(version=3, trial="t1", arm="new")

    made = observer.record_simple("a", success=False, quality=5, policy=policy)

    assert (made.quality, made.issues) == (2, ["other"])
    assert (made.policy_version, made.trial, made.arm) == (3, "t1", "new")
    assert observer.load_outcomes() == [made]


@pytest.mark.parametrize(
    ("error", "issues"),
    [
        (TimeoutError(), ["timeout"]),
        ("HTTP 401 Unauthorized", ["auth"]),
        ("maximum context length is 8192 tokens", ["context_overflow", "context_loss"]),
        (RuntimeError("Session was reset; context lost"), ["context_loss", "session_reset"]),
        ("Falling back to the small model", ["model_fallback"]),
        ("the moon is full", ["other"]),
    ],
)
def test_issues_are_classified(observer, error, issues):
    assert observer.record_simple("a", False, error).issues == issues


@pytest.mark.parametrize(
    "form",
    ["HTTP {}", "got {} Not Found", "Exit status {}", "[Errno {}] no", "rc={}", "Retry after {} s"],
)
def test_the_cache_of_errors_never_confuses_kinds_or_codes(form):
    def reading(message):
        return classify(message).kind, signature(message).partition(":")[0]

    cached = MessageCache(reading)
    messages = [form.format(number) for number in (1, 2, 137, 401, 404, 429, 503, 7200)]

    assert [*map(cached, messages)] == [*map(reading, messages)]


class Hostile(Exception):  # noqa: N818
    def __str__(self):
        raise ValueError


anything = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(st.characters()) | st.binary(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text() | st.none(), inner),
    max_leaves=4,
) | st.just(Hostile())
ARGUMENTS = ["success", "error", "model", "duration_ms", "quality", "tags", "cost_usd", "metadata"]


def test_no_value_makes_recording_raise_or_lose_the_outcome(observer):
    calls = []

    @given(anything, st.dictionaries(st.sampled_from(ARGUMENTS), anything))
    def record(task, arguments):
        calls.append(observer.record_simple(task, **arguments))

    record()

    assert len(observer.load_outcomes()) == len(calls)


def test_an_unwritable_folder_is_a_warning(tmp_path, caplog):
    (tmp_path / "file").touch()

    Observer(Config(tmp_path / "file" / "data")).record_simple("a")

    assert "not recorded" in caplog.text


def test_outcomes_wait_for_a_broken_ledger(observer):
    observer.record_simple("a")
    ledger = store_of(observer).folder / "ledger.db"
    ledger.write_text("not a database" * 100)
    observer.record_simple("b")

    with pytest.raises(Exception, match="not a database"):
        observer.load_outcomes()
    ledger.unlink()

    assert [outcome.task_type for outcome in observer.load_outcomes()] == ["a", "b"]


def test_secrets_never_reach_the_disk(observer, monkeypatch):
    secret, token = "s3cr3t-v4lue", "ghp_" + "a1" * 18
    monkeypatch.setenv("SERVICE_TOKEN", secret)
    metadata = {"deep": [{secret: token}], "password": "hunter2-hunter2"}
    observer.record_simple(secret, False, OSError(token), tags=[secret], metadata=metadata)

    for _ in ("waiting", "stored"):
        written = b"".join(path.read_bytes() for path in store_of(observer).folder.iterdir())
        assert b"[redacted" in written
        assert not any(text.encode() in written for text in (secret, token, "hunter2"))
        observer.load_outcomes()


def test_large_and_circular_values_are_bounded(observer):
    metadata = {"rows": ["x" * 3_000] * 50, "kept": 1}
    metadata["self"] = metadata

    made = observer.record_simple("a", False, "e" * 10**6, metadata=metadata)

    assert len(made.error_message) == 4_000
    assert made.metadata == {"rows": "[too large]", "kept": 1, "self": "[too deep]"}


def record_many(observer):
    for _ in range(500):
        observer.record_simple("a", False, "timed out")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_forks_lose_and_repeat_nothing(observer, analyzer, monkeypatch):
    monkeypatch.setattr(observer_module, "INBOX_BYTES", 5_000)
    record_many(observer)
    kinds = [threading.Thread, multiprocessing.get_context("fork").Process] * 3
    workers = [kind(target=record_many, args=[observer]) for kind in kinds]

    for worker in workers:
        worker.start()
    record_many(pickle.loads(pickle.dumps(observer)))
    for worker in workers:
        worker.join()

    assert analyzer.report().outcomes == len(observer.load_outcomes()) == 4_000
    assert observer.recurrences() == {"timeout": 4_000}


def test_a_kill_and_a_torn_line_lose_no_recorded_outcome(observer):
    script = (
        "import os, sys, selfmend\n"
        "observer = selfmend.Observer(selfmend.Config(sys.argv[1]))\n"
        "for _ in range(9_000): observer.record_simple('a')\n"
        "os.kill(os.getpid(), 9)"
    )
    killed = subprocess.run([sys.executable, "-c", script, observer.config.data_dir])
    with (store_of(observer).folder / "inbox.jsonl").open("a") as inbox:
        inbox.write('\n{"id": "to')
    observer.record_simple("after")

    assert killed.returncode == -signal.SIGKILL
    assert len(observer.load_outcomes()) == 9_001


def test_a_tracked_block_records_its_failure_and_raises_it_on(observer):
    with pytest.raises(ConnectionRefusedError), observer.track("a", model="m"):
        raise ConnectionRefusedError
    with pytest.raises(KeyboardInterrupt), observer.track("a"):
        raise KeyboardInterrupt
    with observer.track("b") as outcome:
        outcome.quality = 5

    found = [(o.success, o.quality, o.issues, o.model) for o in observer.load_outcomes()]
    assert found == [(False, 2, ["network"], "m"), (True, 5, [], "")]


async def test_a_decorator_times_each_call_to_its_end(observer):
    @observer.track("call")
    async def call(seconds):
        await asyncio.sleep(seconds)
        return seconds

    @observer.track("stream")
    def stream():
        yield 1
        raise TimeoutError

    assert await asyncio.gather(call(0.05), call(0)) == [0.05, 0]
    with pytest.raises(TimeoutError):
        list(stream())

    _, slow, streamed = observer.load_outcomes()
    assert slow.duration_ms >= 49
    assert streamed.issues == ["timeout"]


@pytest.mark.parametrize("days", [0, -1, "7", float("nan"), float("inf")])
def test_a_senseless_window_is_refused(days):
    with pytest.raises(UsageError, match="analysis_window_days"):
        Config(analysis_window_days=days)


@pytest.mark.parametrize(
    ("given", "success"),
    [
        ({}, True),
        ({"error": ""}, True),
        ({"error": TimeoutError()}, False),
        ({"error": "429, then retried", "success": True}, True),
        ({"success": None}, False),
    ],
)
def test_an_error_is_a_failure_unless_it_is_called_a_success(observer, given, success):
    assert observer.record_simple("summarise", **given).success is success


def test_a_quality_of_one_point_nought_never_counts_as_the_worst_unnoticed(observer, caplog):
    observer_module._warn.cache_clear()
    assert observer.record_simple("stars", quality=1).quality == 1
    assert observer.record_simple("stars", success=False, quality=1.0).quality == 1
    assert not caplog.text

    outcome = observer.record_simple("stars", quality=1.0)
    assert (outcome.quality, "counts as the worst" in caplog.text) == (1, True)
    # After a fraction it would rank the best answers below all others.
    assert [observer.record_simple("score", quality=q).quality for q in (0.9, 1.0)] == [3, 3]
    with pytest.raises(UsageError, match=r"give 1 \+ 4 \* score"):
        observer.feedback(outcome.id, quality=1.0)
