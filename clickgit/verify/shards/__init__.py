"""Shards: one suite as parts that run side by side and are reused apart."""
