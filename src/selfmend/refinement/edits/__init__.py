"""Turns the code in a reply into changes to files."""
