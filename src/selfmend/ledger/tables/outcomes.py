"""What tasks came to, for tuning."""
