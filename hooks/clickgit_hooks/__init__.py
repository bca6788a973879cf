"""Each host's payloads as one neutral event and reply, and what installs our hooks."""
