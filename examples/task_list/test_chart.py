import unittest

from chart import chart


class Chart(unittest.TestCase):
    def test_counts_each_word(self):
        assert chart("to be To") == {"to": "##", "be": "#"}
