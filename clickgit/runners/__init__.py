"""Running a command as it runs alone, and what is known of each tool's commands."""
