import unittest

from words import words


class Words(unittest.TestCase):
    def test_splits_and_lowers(self):
        assert words("To be  or") == ["to", "be", "or"]
