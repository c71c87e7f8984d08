"""Finds what the sandbox or the copy withholds from a check, before an agent is paid to mend it."""
