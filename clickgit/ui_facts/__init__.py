"""What agents have learned about user interfaces. It never bears on reuse or approval."""
