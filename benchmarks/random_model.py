"""A stand-in for a guided model that picks among its options at random: the control for what the real one adds."""

import contextlib
import json
import random
import sys
import threading
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from server import ModelServer


def pick(body):
    chance = random.Random(json.dumps(body, sort_keys=True))  # the same question always gets the same reply
    return json.dumps(chance.choice(body["format"].get("enum", [""])))


if __name__ == "__main__":
    with ModelServer() as server, contextlib.suppress(KeyboardInterrupt):
        server.play(pick)
        settings = f"--model ollama:random --set model.base_url={server.url} --set model.calling=guided"
        print(f"Until Ctrl-C, run: clew eval site {settings}", flush=True)
        threading.Event().wait()
