"""Plans: their nodes, and the engine that runs them."""
