"""The agents: hosted and local models, coding clients, any command."""
