"""What verified fixes leave for later tasks, and what a task is given of it."""
