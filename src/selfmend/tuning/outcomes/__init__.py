"""Records outcomes, from a program or from files."""
