import unittest

from stats import median


class Median(unittest.TestCase):
    def test_odd(self):
        assert median([3, 1, 2]) == 2

    def test_even(self):
        assert median([4, 1, 3, 2]) == 2.5
