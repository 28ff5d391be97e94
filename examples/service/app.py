"""The orders desk as a web service. It streams its answers, and a refund waits for the customer's word.

pip install starlette uvicorn
CLEW_MODEL=ollama:qwen3:8b uvicorn app:app --app-dir examples/service
curl -N localhost:8000/runs -H 'Authorization: Bearer token-of-ana' -d '{"task": "Refund my kettle."}'
curl -N localhost:8000/runs/RUN_ID/approval -H 'Authorization: Bearer token-of-ana' -d '{"approve": true}'
"""

import json
import secrets
from collections.abc import AsyncIterator
from typing import Any

from desk import Customer, my_orders, refund_order
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.routing import Route

from clew import Agent, ClewError, RunError, events

# Stands in for your own sign-in.
SIGNED_IN = {"token-of-ana": Customer("ana", "ana@example.com"), "token-of-ben": Customer("ben", "ben@example.com")}

agent = Agent({"instructions": "You are the orders desk of a shop."}, tools=[my_orders, refund_order])


async def start(request: Request) -> StreamingResponse:
    customer, task = _customer(request), await _field(request, "task", str)
    # A run's id names its owner, so the service needs no table of its own.
    run_id = f"{customer.id}:{secrets.token_hex(8)}"
    return await _streamed(agent.astream(task, run_id=run_id, context=customer))


async def settle(request: Request) -> StreamingResponse:
    customer, run_id = _customer(request), request.path_params["run_id"]
    if run_id.partition(":")[0] != customer.id:
        raise HTTPException(404)
    approve = await _field(request, "approve", bool)
    return await _streamed(agent.astream_resume(run_id, approve=approve, context=customer))


def _customer(request: Request) -> Customer:
    if customer := SIGNED_IN.get(request.headers.get("authorization", "").removeprefix("Bearer ")):
        return customer
    raise HTTPException(401)


async def _field(request: Request, name: str, kind: type) -> Any:
    try:
        value = (await request.json())[name]
    except (ValueError, LookupError, TypeError):
        value = None
    if not isinstance(value, kind):
        raise HTTPException(400, f"Send JSON with {name}, a {kind.__name__}.")
    return value


async def _streamed(run: AsyncIterator[events.Event]) -> StreamingResponse:
    """One line of JSON for each piece of a draft, for each draft that is taken back, and for the checked result."""
    try:
        first = await anext(run)  # a mistake shows here, while there is still time for a status
    except ClewError as error:
        raise HTTPException(404 if isinstance(error, RunError) else 400) from error

    async def lines() -> AsyncIterator[str]:
        event: events.Event | None = first
        while event:
            match event:
                case events.Token():
                    yield json.dumps({"draft": event.text}) + "\n"
                case events.Checked(sent_back=True):
                    yield json.dumps({"withdrawn": True}) + "\n"
                case events.Finished():
                    yield event.result.model_dump_json(include={"run_id", "status", "answer", "pending"}) + "\n"
            event = await anext(run, None)

    return StreamingResponse(lines(), media_type="application/x-ndjson")


routes = [Route("/runs", start, methods=["POST"]), Route("/runs/{run_id}/approval", settle, methods=["POST"])]
app = Starlette(routes=routes)
