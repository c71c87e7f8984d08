"""Fuzzes the parsers that selfmend has of its own.

Each target is a module with `SEEDS` and `check(data, folder)`. That raises if an invariant is
broken, and otherwise says whether the input was understood, as every seed must be.
"""

TARGETS = ("edits", "replies", "reports", "outcomes", "resets", "errors", "clients", "guards")
