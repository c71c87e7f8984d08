"""Turns records into what a page shows."""
