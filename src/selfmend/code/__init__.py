"""Source as data: syntax, definitions, suspects, and the edits in a reply."""
