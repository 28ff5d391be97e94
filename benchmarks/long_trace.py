"""Whether every span of a long job reaches a collector that takes 0.4 s for an upload, and the memory that it takes.

python benchmarks/long_trace.py [ITEMS] [calls|workers]
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from collector import Collector

JOB = """
import sys
from clew import Agent, tool
from clew.testing import ScriptedModel, call

def list_items() -> list:
    "Every item."
    return list(range(int(sys.argv[1])))

@tool(reads=True)
async def get_item(id: int) -> dict:
    "One item."
    return {"id": id}

each = {"tool": "get_item"} if sys.argv[2] == "calls" else {"task": "Greet {{item}}.", "needs_tools": False}
model = ScriptedModel(call("list_items"), call("for_each", items="r1", **each), "Done.")
agent = Agent({"limits": {"tokens": 10**9}}, model=model, tools=[list_items, get_item])
print(agent.run("Do each.").status)
"""

items, kind = (*sys.argv[1:], *("10000", "calls")[len(sys.argv) - 1 :])
with Collector() as collector, tempfile.TemporaryDirectory() as folder:
    collector.lag, began = 0.4, time.monotonic()
    tracing = {"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": collector.url, "LANGSMITH_API_KEY": "key"}
    subprocess.run(
        [sys.executable, "-c", JOB, items, kind], env=os.environ | tracing | {"CLEW_STORE": f"{folder}/runs.db"}
    )
    spans = collector.spans.values()
    of_items = sum(span["name"].startswith(("get_item", "worker")) for span in spans)
    unended = sum("end_time" not in span for span in spans)
    print(f"{of_items:,} items in {len(spans):,} spans, of which {unended} have no end")
    print(f"Spans in each trace: {[*Counter(span['trace_id'] for span in spans).values()]}")
    print(f"{time.monotonic() - began:.0f} s, {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB")
