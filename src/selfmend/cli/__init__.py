"""The command line: parse, call, render. Verbs import the API late, so that `--help` is quick."""
