"""Finds what a check needs that the sandbox or the working copy lacks, before any agent runs."""
