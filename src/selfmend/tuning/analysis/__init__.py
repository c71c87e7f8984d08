"""Finds health, patterns and correlations in the outcomes. It changes nothing."""
