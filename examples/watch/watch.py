"""Watch a service until its build has ended. The run sleeps between looks, and leaves a note for the next one.

python examples/watch/service.py &
clew run -c examples/watch/agent.toml --id watch "Tell me when the build has ended."   # it looks, and then sleeps
clew send watch "Also tell me who started it."
clew resume --due -c examples/watch/agent.toml    # from cron. After a kill: clew resume watch
clew notes builds
"""

import os

import httpx

from clew import tool


@tool(volatile=True)
def get_build() -> dict:
    """The state of the latest build."""
    return httpx.get(f"http://127.0.0.1:{os.getenv('BUILDS_PORT', '8765')}", trust_env=False).raise_for_status().json()
