"""Changes the policy, and keeps only what a trial proves."""
