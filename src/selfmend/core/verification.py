"""What `verify` reports about a change, beside its status and findings."""

from dataclasses import dataclass

VERIFY = "verify"
"""The kind of its runs, and the name of their one node."""
NEW_TESTS = "new tests"
"""The journal's key for `NewTests`."""


@dataclass(frozen=True)
class NewTests:
    """The tests that a change adds or extends, by how they fare without the rest of it."""

    fail_without: tuple[str, ...] = ()
    """These show that the change does something. A file that cannot load counts as failing."""
    pass_without: tuple[str, ...] = ()
    not_run_without: tuple[str, ...] = ()
    """They lie in the same file as the code, or the run stopped before them."""
