"""The changes that wait for approval, although their category is safe."""

import pytest

from selfmend.api import changes
from tests.support.tuning import LIMITED, fails, statuses, work

RESET = "ConnectionResetError: connection reset by peer"


def policies(loop, **start):
    return [loop.policy("summarise", **start) for _ in range(60)]


@pytest.mark.parametrize(
    ("errors", "retries", "status"),
    [
        ([LIMITED], 0, "applied"),
        (["HTTP 503 Service Unavailable"], 0, "applied"),
        (["ConnectionRefusedError: [Errno 111] Connection refused"], 0, "applied"),
        ([RESET], 1, "applied"),
        ([RESET], 0, "draft"),
        (["HTTP 500 Internal Server Error"], 0, "draft"),
        (["502 Bad Gateway"], 0, "draft"),
        (["The model returned an empty response"], 0, "draft"),
        ([LIMITED, LIMITED, RESET], 0, "draft"),
    ],
)
def test_a_first_retry_waits_unless_every_passing_error_is_a_refusal(loop, errors, retries, status):
    loop.policy("summarise", retries=retries)
    for error in errors:
        work(loop, 5, fails(error))

    loop.run_cycle()

    assert statuses(loop) == [status]
    assert (max(one.retries for one in policies(loop)) > retries) == (status == "applied")


def test_a_shorter_timeout_waits_says_why_and_goes_on_trial_once_approved(loop):
    work(loop, 20, lambda _: {"duration_ms": 1_000})
    work(loop, 5, fails("slow response", duration_ms=25_000))

    loop.run_cycle()
    loop.run_cycle()

    (change,) = changes.listed(loop.config.data_dir)
    assert "waits for approval, since it shortens the timeout" in change.result
    assert {one.timeout for one in policies(loop)} == {30}
    changes.approve(loop.config.data_dir, change.id)
    assert {one.timeout for one in policies(loop)} == {30, 2}


def use(loop, model, cost):
    for _ in range(12):
        with loop.observer.track("summarise", model=model) as outcome:
            outcome.cost_usd = cost


@pytest.mark.parametrize("listed", [None, ["usual", "cheap"]])
def test_routing_uses_only_models_that_were_listed_or_approved(loop, listed):
    loop.policy("summarise", models=listed)
    for model, cost in [("usual", 0.01), ("usual", 0.01), ("cheap", 0.001)]:
        use(loop, model, cost)

    loop.run_cycle()

    assert statuses(loop) == ["applied" if listed else "draft"]
    if not listed:
        assert {one.model for one in policies(loop)} == {None}
        changes.approve(loop.config.data_dir, loop.fixes()[0].id)
    use(loop, "newcomer", 0.00001)
    named = {model for one in policies(loop, timeout=9) for model in one.ladder}
    assert named == {"usual", "cheap"}
