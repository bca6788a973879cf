"""The ways of watching a command."""
