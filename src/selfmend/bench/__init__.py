"""Mines tasks from a repository's history, runs agents on them, and compares the agents."""
