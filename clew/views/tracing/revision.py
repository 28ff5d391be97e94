"""Which revision of the user's code is running."""

import subprocess


def commit() -> str | None:
    """Return the git commit of the working folder, marked if it is dirty, or None outside a repository."""
    command = ["git", "describe", "--always", "--dirty"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=2, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip()
