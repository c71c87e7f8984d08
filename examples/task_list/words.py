def words(text):
    """The words of the text, which spaces separate, as a list in lower case."""
