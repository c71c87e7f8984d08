import json
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.checks.comparison import compare
from selfmend.checks.reports import collector
from selfmend.checks.reports.junit import read_junit
from selfmend.checks.reports.probe_results import read_events, read_jest
from selfmend.checks.reports.report import MAX_COUNTED, CaseResult, RunnerReport
from tests.support.checking import scrubber

SCRUBBER = scrubber(Path("/nowhere/project"))
OUTCOMES = st.sampled_from(["passed", "failed", "skipped"])
SUITES = st.dictionaries(st.text("abc_é<&", min_size=1, max_size=6), OUTCOMES, min_size=1)


def read(lines):
    printed = collector.Output(SCRUBBER)
    for line in lines:
        printed.feed(line)
    return printed.reports()


def as_tap(suite):
    words = {"passed": "ok - {}", "failed": "not ok - {}", "skipped": "ok - {} # skip"}
    points = [words[outcome].format(name) for name, outcome in suite.items()]
    return ["TAP version 14", *points, f"1..{len(suite)}"]


def as_cargo(suite):
    words = {"passed": "ok", "failed": "FAILED", "skipped": "ignored, slow"}
    tests = [f"test {name} ... {words[outcome]}" for name, outcome in suite.items()]
    return ["running 2 tests", *tests, "test result: ok. 1 passed; 0 failed; 0 ignored"]


def as_go(suite):
    results = [f"--- {outcome[:4].upper()}: {name} (0.00s)" for name, outcome in suite.items()]
    return [*(f"=== RUN   {name}" for name in suite), *results, "ok  \tm\t(cached)"]


def as_junit(suite):
    inner = {"passed": "", "failed": "<error/>", "skipped": "<skipped/>"}
    tests = [f"<testcase name={quoteattr(n)}>{inner[o]}</testcase>" for n, o in suite.items()]
    return ["<testsuite>", *tests, "</testsuite>"]


FORMATS = [as_tap, as_cargo, as_go, as_junit]


@pytest.mark.parametrize("write", FORMATS)
@given(SUITES)
def test_what_a_runner_prints_is_read_back(write, suite):
    (report,) = read(write(suite))
    names = {
        case.id.split("::")[-1].removeprefix("tap[").rstrip("]"): case for case in report.cases
    }
    assert report.finished
    assert {name: case.outcome for name, case in names.items()} == suite


@pytest.mark.parametrize("write", FORMATS)
@given(SUITES, st.data())
def test_output_that_is_cut_off_is_never_a_finished_report(write, suite, data):
    lines = write(suite)
    kept = data.draw(st.integers(0, len(lines) - 1))
    assert not any(report.finished for report in read(lines[:kept]))


FRAGMENTS = [line for write in FORMATS for line in write({"a": "failed", "b": "skipped"})] + [
    *("  ---", "  ...", "    not ok 1", "Bail out!", "failures:", "---- a stdout ----", "panic: x"),
    *("\u2716 a (1ms)", "\u2716 failing tests:", "\u2139 duration_ms 1", '{"Time":', "OK"),
    *("= FAILURES =", "_ a _", "1 failed in 0.1s", "Ran 1 test in 0.1s", "FAILED (errors=9)"),
]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=20), max_size=40))
def test_jumbled_output_gives_well_formed_cases(lines):
    outcomes = {case.outcome for report in read(lines) for case in report.cases}
    assert outcomes <= {"passed", "failed", "skipped"}


@given(st.binary() | st.sampled_from([b"[]", b'{"kind": 1}', b'{"testResults": [1]}', b"[" * 9999]))
def test_a_damaged_file_reports_no_tests(data):
    assert read_events(data, SCRUBBER).cases == ()
    assert read_jest("jest", data, SCRUBBER) == RunnerReport("jest", (), finished=False)
    assert read_junit(b"<testsuite" + data).cases == ()


def test_a_torn_last_event_loses_no_earlier_one():
    events = [{"kind": "start"}, {"kind": "result", "id": "a", "outcome": "passed"}]
    report = read_events("\n".join([*map(json.dumps, events), '{"kind": "en']).encode(), SCRUBBER)
    assert (report.cases, report.finished) == ((CaseResult("a", "passed"),), False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "iso-8859-1"])
def test_junit_xml_is_read_in_its_own_encoding(encoding):
    declaration = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>'
    document = "\r\n".join([declaration, *as_junit({"é": "passed"})]).encode(encoding)
    assert read_junit(document).cases == (CaseResult("é", "passed"),)


def test_xml_entities_are_never_expanded():
    document = '<!DOCTYPE t [<!ENTITY a "x">]><testsuite><testcase name="&a;"/></testsuite>'
    assert read_junit(document) == RunnerReport("JUnit", (), finished=False)


@given(SUITES, st.data())
def test_dropping_or_skipping_a_test_that_ran_fails_it(baseline, data):
    victim = data.draw(st.sampled_from(sorted(baseline)))
    baseline[victim] = "failed"
    others = tuple(CaseResult(name, "passed") for name in baseline if name != victim)
    for cases in (
        others,
        (*others, CaseResult(victim, "skipped")),
        (*others, CaseResult("z", "passed")),
    ):
        settled = compare([RunnerReport("any", cases)], baseline)
        assert [case.id for case in settled if case.outcome == "failed"] == [victim]


def test_only_the_parts_of_a_message_that_vary_are_scrubbed():
    text = "/nowhere/project/a.py /tmp/tmpab_3cd9z/x /tmp/mine /nowhere/project2 0xdeadbeef"
    assert SCRUBBER.clean(text) == "a.py <tmp>/x /tmp/mine /nowhere/project2 0xdeadbeef"
    assert SCRUBBER.clean("<Token at 0x7F35A1B2C3D0>") == "<Token at 0x…>"


@pytest.mark.parametrize("unit", ["a", " ", "/tmp/", "_ ", "1", "a.b:", "\x1b]", "  at ", "ok "])
def test_long_repetitive_lines_do_not_stall_a_pattern(unit):
    line = unit * (40_000 // len(unit))
    assert SCRUBBER.trace(SCRUBBER.clean(line)) == ()
    assert read([line[:4000]] * 20) == []


@pytest.fixture
def little_room(monkeypatch):
    monkeypatch.setattr(collector, "MAX_HELD", 20)
    monkeypatch.setattr(collector, "LINES_BETWEEN_COUNTS", 10)


@pytest.mark.parametrize("write", FORMATS)
def test_endless_results_count_as_an_unfinished_run(little_room, write):
    (report,) = read(write({"a": "passed"}) * 100)
    assert (report.cases, report.finished) == ((), False)


def test_endless_lines_that_only_look_like_results_hide_no_real_report(little_room):
    (report,) = read(["ok"] * 100 + as_go({"a": "passed"}))
    assert (report.runner, report.finished) == ("go", True)


@pytest.mark.parametrize(
    "lines",
    [
        ["999999 passed, 1 failed in 1.0s"],
        ["running 9 tests", "test result: FAILED. 999999 passed; 1 failed; 0 ignored"],
    ],
    ids=["pytest", "cargo"],
)
def test_huge_totals_are_cut_down_and_keep_every_failure(lines):
    outcomes = [case.outcome for report in read(lines * 5) for case in report.cases]
    assert len(outcomes) <= MAX_COUNTED + 5
    assert outcomes.count("failed") == 5


def test_the_output_within_gos_json_is_made_plain_too():
    events = [{"Time": "", "Output": line} for line in as_go({"Test\ud800\x1b[0m": "passed"})]
    assert read(map(json.dumps, events))[0].cases == (CaseResult("m::Test", "passed"),)


def test_the_time_that_node_tap_prints_is_no_part_of_an_id():
    printed = ["TAP version 13", "    ok 1 - adds", "ok 1 - test/sum.js # time=70.645ms", "1..1"]
    assert [case.id for case in read(printed)[0].cases] == ["tap[test/sum.js::adds]"]


@pytest.mark.parametrize("key", ["tapCaught: testFunctionThrow", "expired: sum"])
def test_an_error_in_node_tap_is_its_groups_failure_and_may_vanish(key):
    def printed(second, last):
        return read(["TAP version 13", "    ok 1 - adds", *second, last, "1..1"])

    error = ["    not ok 2 - It broke", "      ---", f"      {key}", "      ..."]
    before = compare(printed(error, "not ok 1 - sum"), None)
    baseline = {case.id: case.outcome for case in before}
    mended = compare(printed(["    ok 2 - carries"], "ok 1 - sum"), baseline)
    gone = compare(read(["TAP version 13", "ok 1 - other", "1..1"]), baseline)

    assert baseline == {"tap[sum::adds]": "passed", "tap[sum]": "failed"}
    assert before[1].message.startswith("It broke")
    assert [case.outcome for case in mended] == ["passed", "passed"]
    assert "failed" in [case.outcome for case in gone]


def test_a_failure_from_tape_starts_with_what_was_expected():
    printed = """TAP version 13
not ok 1 should be deeply equivalent
  ---
    operator: deepEqual
    expected: |-
      { hex: 255 }
    actual: |-
      { hex: '0xff' }
    stack: |-
      Error: should be deeply equivalent
          at Test.<anonymous> (test/num.js:15:4)
  ...
ok 2 the next
1..2"""

    (report,) = read(printed.split("\n"))

    assert [case.outcome for case in report.cases] == ["failed", "passed"]
    assert report.cases[0].message.split("\n") == [
        "expected: { hex: 255 }",
        "actual: { hex: '0xff' }",
        "  at Test.<anonymous> (test/num.js:15:4)",
    ]


def test_the_reset_that_tput_prints_is_no_part_of_a_line():
    printed = ["TAP version 13", "\x1b[32mok\x1b(B\x1b[m 1 - adds", "1..1"]
    assert read(printed)[0].cases == (CaseResult("tap[adds]", "passed"),)
