"""Snapshots, working copies, processes and the sandbox."""
