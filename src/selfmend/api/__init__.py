"""Wires the parts together. The only thing that the front doors call."""
