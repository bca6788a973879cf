"""Where evidence is kept: Git refs, an outbox in front of them, and an index behind."""
