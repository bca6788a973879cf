"""Committed policy: its models, its patterns, and whether a diff fits it."""
