"""Running a check for real, and turning a pass into a baseline."""
