"""What it is about a path that a run depends on."""

READ = "read"  # content and mode of a file that was read or executed
STAT = "stat"  # the same, for a file that was only stat-ed
REMEMBERED = "remembered"  # the same, where a tool's cache lets that stat stand for a read
OUTPUT = "output"  # the same, for a file that the run left behind
CACHED = "cached"  # the same, for an entry that the run found in a tool's cache
MODE = "mode"  # type and permissions
TYPE = "type"  # type alone; a symlink's target; absence
MTIME = "mtime"  # modification time, where a tool may have trusted it wrongly
WRITABLE = "writable"  # that a path outside the work tree can be written over

# A tool reads a file with such an ending to skip work, and then brings it up to date.
PROGRESS_ENDINGS = (".tsbuildinfo", "/.eslintcache", "/.stylelintcache", "/.prettier-cache")

STATTED = (STAT, REMEMBERED)
OF_CONTENT = (READ, *STATTED, OUTPUT, CACHED)
