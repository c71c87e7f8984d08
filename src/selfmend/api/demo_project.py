"""The small buggy project that `selfmend demo` repairs."""

from pathlib import Path

TASK = "The report shows the wrong average."
CHECK = "python -m unittest"

_FILES = {
    "stats.py": '''\
"""Summaries of a web service's response times, in milliseconds."""


def average(numbers):
    """Return the average of a list of numbers."""
    return sum(numbers) // len(numbers)


def report(times):
    return f"{len(times)} requests, average {average(times)} ms, slowest {max(times)} ms"
''',
    "test_stats.py": """\
import unittest

from stats import average, report


class StatsTest(unittest.TestCase):
    def test_average_of_equal_numbers(self):
        self.assertEqual(average([7, 7, 7]), 7)

    def test_average_keeps_the_fraction(self):
        self.assertEqual(average([1, 2]), 1.5)

    def test_report(self):
        self.assertEqual(report([20, 45]), "2 requests, average 32.5 ms, slowest 45 ms")
""",
}


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in _FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
