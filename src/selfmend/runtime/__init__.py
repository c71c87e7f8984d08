"""What a live run shares: its budget, calls to agents, runs of a check, and events."""
