"""How a probe talks to the observer: through paths, which the observer reads anyway.

A message is an `access` call on MESSAGE and its fields, joined by SEPARATOR:

    listed PATTERNS FOLDER      the listing of FOLDER just made was a search for PATTERNS
    sought PATTERNS FOLDER...   PATTERNS were looked up in earlier listings of these folders
    purpose NAME                this thread's next calls are for NAME; an empty name ends it
    part NUMBER                 this process, and all that it starts, belongs to that part of a run
    watching                    this Python, which has just started, will report the date
    date ZONE                   the project's code asks for the date; ZONE is TZ, or empty if unset
"""

MESSAGE = "/proc/click-probe/"
SEPARATOR = "\x1f"
# A stat of a path behind this prefix asks only whether it is a file or a folder.
TYPE_ONLY = "/././/./"
# The kernel ignores dir_fd for an absolute path, and the filter lets a stat or open with this one
# pass. It is for looking again at what is an input of the run already.
REPEAT = 0x7C11C000

# Names a folder, in which `git click` and the probe leave each other records.
EXCHANGE_VARIABLE = "CLICK_EXCHANGE"
# Names another, for `verify --part`. These two files in it hold records that `parts` describes.
DEAL_VARIABLE, DEAL_ORDERS, DEAL_RESULT = "CLICK_PART", "orders", "result"
COMMON = 0  # the part of a run to which every process belongs at first
MODULES = "*.py/*.pyc/*.so"  # the patterns of a search for modules or tests
CONFTESTS, DISTRIBUTIONS = "conftest.py", "*.dist-info/*.egg-info/*.egg/egg-info"
