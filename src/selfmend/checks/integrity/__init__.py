"""Keeps what judges a candidate out of the candidate's reach."""
