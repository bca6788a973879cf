"""Remember which checks really ran, in Git, and reuse a pass exactly while it applies."""

__version__ = "0.1.0"
