"""An executor that spreads agents' jobs over machines, on Temporal and a shared ledger."""
