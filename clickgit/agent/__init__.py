"""Coding agents: one gate for every host, the task that it remembers, and routing."""
