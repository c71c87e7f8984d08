"""Puts a result into the hands of the user, and takes it back."""
