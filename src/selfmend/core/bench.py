"""What the front doors know of a bench without loading it."""

BENCH = "bench"
"""The kind of its run."""
