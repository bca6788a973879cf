"""Reusing a pass, or running the check and recording one."""
