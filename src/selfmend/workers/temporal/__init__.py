"""All that touches Temporal. It carries tickets, and nothing else: the ledger has the rest."""
