def bar(length):
    """A string of that many # characters."""
