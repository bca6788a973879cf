"""BLAKE2 without `hashlib`, which would load OpenSSL, a fifth of a hit's time."""

try:
    from _blake2 import blake2b
except ImportError:  # it is private, so a later Python may drop it
    from hashlib import blake2b

__all__ = ["blake2b"]
