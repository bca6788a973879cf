"""The worlds in which a pass is judged: a work tree, and a commit."""
