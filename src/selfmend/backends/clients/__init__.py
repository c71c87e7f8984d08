"""The coding programs that a user already has: Claude Code, Codex, and any that speaks ACP."""
