"""Asking a program a short question. Loading `subprocess` takes longer than a whole hook event."""

from __future__ import annotations

import os


def answer_of(
    argv: list[str], env: dict[str, str], feed: bytes = b"", modules: tuple[str, ...] = ()
) -> bytes | None:
    """Its output; None if it failed. It must read all of `feed` before it writes much.

    `modules` are loaded while it works.
    """
    if not hasattr(os, "posix_spawnp"):
        import subprocess

        done = subprocess.run(argv, env=env, input=feed, capture_output=True)
        return None if done.returncode else done.stdout
    (its_input, questions), (answers, its_output) = os.pipe(), os.pipe()
    with open(questions, "wb") as sink, open(answers, "rb") as source:
        actions = [
            (os.POSIX_SPAWN_DUP2, its_input, 0),
            (os.POSIX_SPAWN_DUP2, its_output, 1),
            (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
        ]
        try:
            process = os.posix_spawnp(argv[0], argv, env, file_actions=actions)
        finally:
            os.close(its_input)
            os.close(its_output)
        sink.write(feed)
        sink.close()
        preload(*modules)
        found = source.read()
    return None if os.waitpid(process, 0)[1] else found


def preload(*modules: str) -> None:
    """Import what will soon be needed, while there is something else to wait for."""
    try:
        for module in modules:
            __import__(module)
    except Exception:
        return  # whatever needs it meets the same error, and reports it
