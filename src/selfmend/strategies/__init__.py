"""How to ask an agent: one with tools, a strong model without, or a small model."""
