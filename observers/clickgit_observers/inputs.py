"""The kinds of input. An input is (kind, subject, detail); its state is a short text."""

Input = tuple[str, str, str]

READ = "read"  # content and mode of a file that was read or executed
STAT = "stat"  # the same, for a file that was only stat-ed
OUTPUT = "output"  # the same, for a file that the run left behind
CODE = "code"  # the same, for a module of which only some code matters; the detail says which
MODE = "mode"  # type and permissions
TYPE = "type"  # type alone; a symlink's target; absence
MTIME = "mtime"  # modification time, where a tool may have trusted it wrongly
NAMES = "names"  # a folder's entries; the detail holds the patterns of interest
PROGRAM = "program"  # where a name leads on PATH; the detail says how many matches count
WRITABLE = "writable"  # that a path outside the work tree can be written over
PORT = "port"  # a loopback [HOST:]PORT at which nothing answered; the detail is the protocol
STDIN = "stdin"  # what standard input offered; the detail is "read", "examined" or AS_FILE
DATE = "date"  # the calendar day, as YYYY-MM-DD; the detail is a TZ, or empty for the system's

CONTENT_KINDS = frozenset((READ, STAT, OUTPUT, CODE))

# The detail of the STDIN input that binds the content of a regular file there.
AS_FILE = "file"
UTC = "UTC0"

# The detail of a STAT input that may stand for a read. No policy excuses a change to such a file.
REMEMBERED = "remembered"
