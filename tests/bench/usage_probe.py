"""A pytest plugin that lists the code that a run starts and the files that it opens."""

import atexit
import json
import os
import sys

TOOL = 4  # an id that sys.monitoring reserves for nobody
REPORT, PID = os.environ["USAGE_REPORT"], os.getpid()
started, opened = set(), set()


def note_start(code, _offset):
    started.add((code.co_filename, code.co_firstlineno))
    return sys.monitoring.DISABLE


def note_open(event, arguments):
    if event == "open" and isinstance(arguments[0], str | os.PathLike):
        opened.add(str(arguments[0]))


@atexit.register
def write_report():
    if os.getpid() == PID:
        report = {"started": list(started), "opened": list(opened)}
        with open(REPORT, "w") as file:
            json.dump(report, file)


sys.addaudithook(note_open)
sys.monitoring.use_tool_id(TOOL, "usage probe")
sys.monitoring.register_callback(TOOL, sys.monitoring.events.PY_START, note_start)
sys.monitoring.set_events(TOOL, sys.monitoring.events.PY_START)
