"""The attempt loop: decide, draft, assess, record."""
