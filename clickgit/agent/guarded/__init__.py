"""Guarded mode: holding an agent to one approved contract."""
