"""The graphs that `langgraph.json` offers to LangGraph Studio, one for each topology.

Their other settings come from the environment and `.env`, such as CLEW_MODEL and CLEW_TOOLS__DOCS.
"""

from clew.agent import Agent

loop = Agent({"topology": "loop"}).graph
plan = Agent({"topology": "plan"}).graph
reflect = Agent({"topology": "reflect"}).graph
orchestrate = Agent({"topology": "orchestrate"}).graph
