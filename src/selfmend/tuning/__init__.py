"""Observes outcomes, finds their patterns, and keeps the changes that a trial proves."""
