"""Decides what an agent is shown, and reads what it says besides code."""
