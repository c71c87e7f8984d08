"""Has an agent write a lesson from several failures, and refuses one that they do not bear out."""
