import pytest

from tests.support.files import write_files
from tests.support.projects import Command, calc
from tests.support.verbs import InProcess

TEST = "    def test_{0}(self):\n        self.assertEqual(double({0}), 2 * {0})\n"
TESTS = "import unittest\nfrom calc import double\n\nclass Double(unittest.TestCase):\n"
TESTS += "".join(map(TEST.format, range(1, 6)))


@pytest.fixture
def project(tmp_path):
    """The usual project, with tests that unittest can run too, which starts sooner than pytest."""
    return write_files(tmp_path / "project", {"calc.py": calc(0), "test_calc.py": TESTS})


@pytest.fixture
def selfmend(project):
    return InProcess(project)


@pytest.fixture
def selfmend_process(project):
    return Command(project)
