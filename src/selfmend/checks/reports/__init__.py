"""Per-test results, from whichever runners a command happens to start."""
