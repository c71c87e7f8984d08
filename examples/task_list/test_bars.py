import unittest

from bars import bar


class Bar(unittest.TestCase):
    def test_has_its_length(self):
        assert bar(3) == "###"
