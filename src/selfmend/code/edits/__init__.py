"""Reads the edits in a reply, and writes them to a folder."""
