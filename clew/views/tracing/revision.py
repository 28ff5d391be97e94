"""Which revision of the user's code is running."""

import subprocess


def commit() -> str | None:
    """Of the repository that holds the working folder."""
    command = ["git", "describe", "--always", "--dirty"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=2, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip()
