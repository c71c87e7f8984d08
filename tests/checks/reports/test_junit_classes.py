"""Entries that speak for a failing class, as Gradle, Surefire and Ant write them."""

import pytest

from selfmend.checks.comparison import compare
from selfmend.checks.reports.junit import read_junit

OTHER = '<testcase classname="ex.OtherTest" name="fine"/>'


def outcomes(entries, baseline=None):
    report = read_junit(f"<testsuite>{OTHER}{entries}</testsuite>")
    return {case.id: case.outcome for case in compare([report], baseline)}


def broken(group, name, more=""):
    return outcomes(f'<testcase classname="{group}" name="{name}" {more}><error/></testcase>')


@pytest.mark.parametrize("fixed", ["ex.AddTest", "ex.AddTest$Nested"])
@pytest.mark.parametrize(
    ("group", "name"),
    [
        *(("ex.AddTest", n) for n in ("classMethod", "executionError", "initializationError", "")),
        ("ex.AddTest", "ex.AddTest"),
        ("ex.AddTest", "AddTest"),
        ("junit.framework.TestSuite", "ex.AddTest"),
    ],
)
def test_a_class_that_failed_must_run_its_tests_and_not_its_stand_in(group, name, fixed):
    before = broken(group, name)
    assert "failed" not in outcomes(f'<testcase classname="{fixed}" name="a"/>', before).values()
    assert "failed" in outcomes("", before).values()
    skipped = f'<testcase classname="{fixed}" name="a"><skipped/></testcase>'
    assert "failed" in outcomes(skipped, before).values()


@pytest.mark.parametrize("group", ["Gradle Test Executor 3", "UnknownClass", "ex.AllTests"])
def test_a_stand_in_for_what_has_no_tests_of_its_own_may_just_go(group):
    assert "failed" not in outcomes("", broken(group, "executionError")).values()


def test_a_real_test_that_is_named_twice_stays_a_test():
    assert "Parser::Parser" in broken("Parser", "Parser", 'status="fail"')
    assert "adds up::adds up" in broken("adds up", "adds up")


def test_failed_subtests_count_as_their_test_which_must_then_pass():
    entry = '<testcase classname="tests.T" name="test_a{}">{}</testcase>'.format
    before = outcomes(entry(" (n=1)", "<error/>") + entry(" [odd] (n=3)", "<failure/>"))

    assert before == {"ex.OtherTest::fine": "passed", "tests.T::test_a": "failed"}
    assert set(outcomes(entry("", ""), before).values()) == {"passed"}
    assert outcomes("", before)["tests.T::test_a"] == "failed"
