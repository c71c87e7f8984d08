"""Small changes to source code that often repair it, made with no model."""
