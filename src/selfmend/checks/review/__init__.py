"""Reviews a change that has passed its check, with no model. Start reading at `reviewer.py`."""
