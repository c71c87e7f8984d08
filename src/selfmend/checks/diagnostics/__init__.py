"""Reads what linters, type checkers and compilers print, and scores what is left to mend."""
