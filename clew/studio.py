"""The graphs that `langgraph.json` offers to LangGraph Studio, one for each topology.

Their other settings come from the environment and `.env`, such as CLEW_MODEL and CLEW_TOOLS__DOCS.
"""

import os

from clew.agent import Agent
from clew.errors import ConfigError

# Otherwise the server would load the graphs, and then fail each run with "An internal error occurred".
if os.getenv("LANGGRAPH_ALLOW_BLOCKING") == "false":
    raise ConfigError(
        "clew writes to SQLite from the event loop. Start the server as `langgraph dev --allow-blocking`."
    )

loop = Agent({"topology": "loop"}).graph
plan = Agent({"topology": "plan"}).graph
reflect = Agent({"topology": "reflect"}).graph
orchestrate = Agent({"topology": "orchestrate"}).graph
