"""Whatever a runner prints or writes gets a bounded verdict, and the same again changes nothing."""

from selfmend.checks.grading import MAX_FEEDBACK, CommandRun, grade
from selfmend.checks.reports.collector import Output
from selfmend.checks.reports.junit import read_junit
from selfmend.checks.reports.probe_results import read_events, read_jest
from selfmend.checks.reports.scrubber import Scrubber

_TEXTS = [
    "TAP version 13\n# Subtest: add\n    ok 1 - zero # SKIP\n    not ok 2 - sum\n      ---\n"
    "      duration_ms: 1.5\n      stack: |-\n        f (a.js:3:1)\n      ...\nnot ok 1 - add\n"
    "ok 2 - b.js\n1..2\n# duration_ms 9\n",
    "1..1\nok 1 adds 2 numbers\n",
    "\u25b6 add\n  \u2716 sum (1.2ms)\n  \ufe63 zero (1ms) # SKIP\n\u2716 add (2ms)\n"
    "\u2139 duration_ms 9\n\u2716 failing tests:\n\u2716 sum (1.2ms)\n  Error\n    at f (a.js:3)\n",
    "     Running unittests src/lib.rs (target/debug/deps/calc-0123456789abcdef)\nrunning 2 tests\n"
    "test a ... ok\ntest b ... FAILED\nfailures:\n---- b stdout ----\npanicked at src/lib.rs:4:1\n"
    "failures:\n    b\ntest result: FAILED. 1 passed; 1 failed; 0 ignored\n",
    "running 2 tests\ntest result: ok. 2 passed; 0 failed; 1 ignored\n",
    "error[E0425]: no x\n --> src/lib.rs:1:1\nerror: could not compile `calc`\n",
    "=== RUN   TestA\n=== RUN   TestA/b\n    a_test.go:9: got 1\n--- FAIL: TestA/b (0.00s)\n"
    "panic: x\ngoroutine 1\n\t/a/a.go:3\nFAIL\tcalc\t0.1s\n",
    '{"Time":"1","Package":"m","Output":"=== RUN   TestA\\n"}\n'
    '{"Time":"2","Package":"m","Output":"--- PASS: TestA (0.00s)\\n"}\n'
    '{"Time":"3","Package":"m","Output":"ok  \\tm\\t0.1s\\n"}\n',
    "=== FAILURES ===\n___ test_a ___\nE   assert 1 == 2\n\x1b[31m1 failed, 2 passed in 0.12s\n",
    'FAIL: test_a (t.A)\n  File "/tmp/tmpab12cd34/t.py", line 3\nRan 2 tests in 0.1s\n'
    "FAILED (failures=1, skipped=1)\n",
    '<?xml version="1.0" encoding="utf-8"?><testsuite>\n<testcase classname="A" name="a"/>\n'
    '<testcase name="b"><failure message="no">x &lt; 1</failure></testcase></testsuite>',
    '{"testResults": [{"name": "a.js", "status": "failed", "assertionResults": [{"title": "sum", '
    '"status": "failed", "ancestorTitles": ["add"], "failureMessages": ["at a.js:1:2"]}]}]}',
    '{"kind": "start", "runner": "pytest", "root": "/a"}\n{"kind": "collected", "ids": ["t::a"]}\n'
    '{"kind": "begin", "id": "t::a"}\n'
    '{"kind": "result", "id": "t::a", "outcome": "passed", "trace": [["a.py", 1]]}\n'
    '{"kind": "end"}\n',
]
SEEDS = [text.encode() for text in _TEXTS]


def check(data, folder):
    scrubber = Scrubber(folder / "project", [], folder / "scratch")
    output, log = Output(scrubber), data.decode(errors="replace")
    for line in log.split("\n"):
        output.feed(line)
    files = [read_events(data, scrubber), read_jest("jest", data, scrubber), read_junit(data)]
    reports = output.reports([report for report in files if report and report.cases])
    found = output.diagnostics.result(scrubber)
    run = CommandRun("make test", 0, None, scrubber.clean(log[:40_000]), reports, scrubber, found)
    first = grade(run, None)
    again = grade(run, first)
    assert first.passed == again.passed
    assert first.passed == (first.score == 1)
    assert 0 <= first.score <= 1
    assert len(first.feedback) < 2 * MAX_FEEDBACK
    assert not first.passed or all(report.finished for report in reports)
    assert not first.passed or all(c.outcome != "failed" for r in reports for c in r.cases)
    "".join([first.feedback, *first.tests]).encode()
    return bool(first.tests)
