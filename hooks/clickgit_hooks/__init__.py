"""What `git click` installs into other programs: Git hooks and CI files."""
