"""How a check is judged on a merge of edits with the user's later changes."""

from dataclasses import replace

from selfmend.checks.reports.report import LOADING, NOT_RUN, PATCHED
from selfmend.checks.targets import is_whole_runner, plain_id
from selfmend.checks.waiving import is_target
from selfmend.core.check import Verdict
from selfmend.core.text import first_line, some_of
from selfmend.core.waivers import Waivers

MAX_NAMED = 10


def tolerating(waivers: Waivers, current: Verdict) -> Waivers:
    """With targets, any other test that fails on the user's `current` files may go on failing."""
    if not waivers.targets:
        return waivers
    red = [
        test
        for test in current.tests_that("failed")
        if not (is_target(test, waivers) or is_whole_runner(test))
        if not test.endswith((NOT_RUN, PATCHED))
    ]
    unloaded = (plain_id(test) for test in red if test.endswith(LOADING))
    return replace(
        waivers, failing=(*waivers.failing, *red), unloaded=(*waivers.unloaded, *unloaded)
    )


def what_fails(verdict: Verdict) -> str:
    if failed := verdict.tests_that("failed"):
        return f"{some_of(failed, MAX_NAMED)} did not pass."
    return first_line(verdict.feedback, 200)
