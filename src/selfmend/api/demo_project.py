"""The small buggy project that `selfmend demo` repairs."""

from pathlib import Path

TASK = "The daily report crashes on a quiet day. The average should be 0 if the list is empty."
CHECK = "python -m unittest"

_FILES = {
    "report.py": '''\
"""The daily report on a web service's response times."""

from stats import average, slowest


def daily_report(times):
    return f"{len(times)} requests, average {average(times):.1f} ms, slowest {slowest(times)} ms"
''',
    "stats.py": '''\
"""Summaries of lists of numbers."""


def average(numbers):
    """Return the average of the numbers, or 0 if the list is empty."""
    return sum(numbers) / len(numbers)


def slowest(times):
    return max(times, default=0)
''',
    "test_report.py": """\
import unittest

from report import daily_report
from stats import average


class ReportTest(unittest.TestCase):
    def test_average(self):
        self.assertEqual(average([10, 20, 45]), 25)

    def test_average_of_nothing(self):
        self.assertEqual(average([]), 0)

    def test_busy_day(self):
        self.assertEqual(daily_report([20, 45]), "2 requests, average 32.5 ms, slowest 45 ms")

    def test_quiet_day(self):
        self.assertEqual(daily_report([]), "0 requests, average 0.0 ms, slowest 0 ms")
""",
}


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in _FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
