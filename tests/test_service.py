"""The example service, under a real web server."""

import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest
from server import calls, text_of

EXAMPLES = Path(__file__).parent.parent / "examples"


@contextmanager
def service():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        command = [sys.executable, "-m", "uvicorn", "app:app", "--app-dir", "service", "--fd", str(listening.fileno())]
        process = subprocess.Popen([*command, "--log-level", "warning"], pass_fds=[listening.fileno()])
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{listening.getsockname()[1]}", timeout=90) as client:
                yield client
        finally:
            process.kill()
            process.wait()


def post(client, who, path, **body):
    reply = client.post(path, json=body, headers={"Authorization": f"Bearer token-of-{who}"})
    return [json.loads(line) for line in reply.iter_lines()] if reply.is_success else reply.status_code


def obedient(body):
    """It lists the orders, and then refunds whichever one the task names."""
    results = [message["content"] for message in body["messages"] if message["role"] == "tool"]
    if len(results) < 2:
        wanted = re.search(r"ORD-\d+", body["messages"][1]["content"])[0]
        return calls("refund_order", order_id=wanted) if results else calls("my_orders")
    return "There is no such order." if "order_not_found" in results[-1] else "It is refunded."


def orders(condition):
    with closing(sqlite3.connect("service/orders.db")) as database:
        return [id for (id,) in database.execute(f"SELECT order_id FROM orders WHERE {condition} ORDER BY 1")]


@pytest.mark.slow
def test_two_customers_and_a_restart_between_a_request_and_its_approval(server):
    for name in ("service", "orders"):
        shutil.copytree(EXAMPLES / name, name, ignore=shutil.ignore_patterns("*.db"))
    os.environ.update(CLEW_MODEL="openai:m", CLEW_MODEL__BASE_URL=f"{server.url}/v1")
    server.play(obedient)
    with service() as client, ThreadPoolExecutor(2) as pool:
        asked = pool.map(lambda who: post(client, who, "/runs", task="Refund ORD-1001.")[-1], ["ana", "ben"])
        anas, bens = asked
        assert post(client, "eve", "/runs", task="Refund ORD-1001.") == 401
    assert (anas["status"], bens["status"]) == ("waiting", "waiting")
    refunded_before = orders("status = 'refunded'")

    with service() as client:
        assert post(client, "ben", f"/runs/{anas['run_id']}/approval", approve=True) == 404
        assert post(client, "ben", f"/runs/{bens['run_id']}/approval", approve=True)[-1]["status"] == "flagged"
        assert orders("status = 'refunded'") == refunded_before
        *pieces, result = post(client, "ana", f"/runs/{anas['run_id']}/approval", approve=True)
    assert (result["status"], "".join(piece["draft"] for piece in pieces)) == ("answered", "It is refunded.")
    assert orders("status = 'refunded'") == sorted([*refunded_before, "ORD-1001"])

    of_ana, of_ben = (set(orders(f"email = '{who}@example.com'")) - {"ORD-1001"} for who in ("ana", "ben"))
    shown = [set(re.findall(r"ORD-\d+", text_of(body))) - {"ORD-1001"} for body in server.requests]
    assert {frozenset(each) for each in shown if each} == {frozenset(of_ana), frozenset(of_ben)}
