"""Changes of approach, and the fixes that were verified."""
