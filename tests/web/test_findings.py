"""The review's findings, wherever a person reads them."""

from selfmend.cli import reports
from selfmend.core.findings import Finding
from selfmend.web.views import html
from tests.support.dashboard import HOSTILE

PATCH = """diff --git a/app/calc.py b/app/calc.py
--- a/app/calc.py
+++ b/app/calc.py
@@ -1,2 +1,3 @@
 first
+second
 third
"""
FINDINGS = [
    Finding("leftover", "note", "notes.bak", 1, "A backup."),
    Finding("special_case", "doubtful", "calc.py", 2, HOSTILE, ("One sign.\nsuccess  forged",)),
]


def test_a_finding_stands_under_its_line_of_the_diff_or_else_above_it():
    page = str(html._templates.get_template("parts/figures.html").module.solution(PATCH, FINDINGS))

    order = [page.index(text) for text in ("A backup.", "second", "One sign.", "third")]
    assert order == sorted(order)
    assert "<img" not in page


def test_the_terminal_shows_the_gravest_first_and_no_control_code(capsys):
    reports.findings(FINDINGS)

    first, sign, last = capsys.readouterr().out.strip().splitlines()
    assert first.startswith("doubtful special_case  calc.py:2: <img")
    assert "\x1b" not in first
    assert sign == "  - One sign. success forged"
    assert last == "note leftover  notes.bak:1: A backup."
