"""The evidence dashboard. It only looks, and never grants reuse, approval or completion."""
