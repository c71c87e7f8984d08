"""Refuses edits that change the tests, the test runner or the check's own scripts."""
