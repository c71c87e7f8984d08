"""The code that uses Temporal. Only tickets, the ids of leases, pass through it."""
