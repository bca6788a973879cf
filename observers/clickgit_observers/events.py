"""The words in which a backend tells the builder what a program is about to do.

They are plain bits and texts, as each call of the check waits while it is noted.
"""

# How a program looks at a path: for what kind of thing it is, for its permissions, for its size
# and times as well, for its content, or to make it only if nothing is there.
TYPE, MODE, STAT, READ, EXCLUSIVE = 1, 2, 4, 8, 16
# How it writes to one. PRIVATE is for a name that will not come up again.
REPLACE, MODIFY, APPEND, PRIVATE, MOVED_FOLDER = 1, 2, 4, 8, 16

# Stand-ins for a program's name, where the purpose of its calls is known.
PREPARING = "(preparing an output)"
UNUSED = "(result unused)"
# The start of the name of a `find` that asks after tool caches. Their names follow.
SEEKING = "find:"
