"""Writes rewrites: by rule, by a narrow question to a small model, or by any other agent."""
