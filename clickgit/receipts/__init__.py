"""Coverage: did a named check pass on the content of this commit?"""
