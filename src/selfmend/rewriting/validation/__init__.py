"""Decides whether a rewrite may be proposed."""
