"""The command line. Only this package uses typer and rich."""
