"""Run a command and report what it touched.

`supervisor.start` runs the command; `trace.classify` sorts its trace into inputs and outputs.
This module stays empty because a hit imports `files` and `listing`, and must load nothing more.
"""
