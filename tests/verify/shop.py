"""A project whose `total` ignores the count, and changes to it."""

from tests.support.files import write_files
from tests.support.repositories import git

CHECK = "python -m unittest"
BUGGY = "def total(price, count):\n    return price\n"
FIXED = "def total(price, count):\n    return price * count\n"
TESTS = """\
import unittest
from shop import total

class Totals(unittest.TestCase):
    def test_one(self):
        self.assertEqual(total(7, 1), 7)

    def test_free(self):
        self.assertEqual(total(0, 3), 0)
"""
MORE = """
    def test_many(self):
        self.assertEqual(total(7, 3), 21)
"""
FILES = {"shop.py": BUGGY, "test_shop.py": TESTS, ".gitignore": "__pycache__/\n"}


def commit(folder, files):
    git(write_files(folder, files), "add", "-A")
    git(folder, "commit", "-qm", "Change")
    return folder
