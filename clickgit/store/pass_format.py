"""The versions, kinds and limits of the lines in a pass note. Light enough for a hit to load."""

OWN_VERSIONS = (1, 2)
PASS, REVOCATION = "pass", "revocation"
KEPT_PER_CHECK = 16
KEPT_PER_SHARD = 4  # a pass may ask for fewer, in its field `most`
KEPT_PER_COMMAND = 48  # among all the work trees of one check
KEPT_IN_ALL = 4_000
