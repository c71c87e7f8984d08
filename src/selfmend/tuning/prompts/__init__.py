"""Searches for a better prompt, and proves it on examples that the search never saw."""
