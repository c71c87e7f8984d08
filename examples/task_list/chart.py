from bars import bar  # noqa: F401
from words import words  # noqa: F401


def chart(text):
    """A dict from each of words(text) to the bar() of how often it occurs."""
