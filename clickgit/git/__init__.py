"""The repository: its work tree, objects, notes, remotes and our private folder."""
