"""Claude Code and Codex: the coding programs that a user already has."""
