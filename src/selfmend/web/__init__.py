"""The dashboard and the HTTP API: a front door, like the command."""
