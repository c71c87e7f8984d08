"""When a task is stuck: why, and which change of approach to try."""
