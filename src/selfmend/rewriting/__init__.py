"""The supervisor: watches a plan, and rewrites its source when the plan is at fault."""
