"""Changes to the policy and to workflows."""
