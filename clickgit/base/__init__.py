"""What every layer needs: records, errors, our own lines, and the environment."""
