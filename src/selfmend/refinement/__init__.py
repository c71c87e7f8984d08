"""The attempt loop: attempt, check, feed back, repeat."""
