"""SmolLM2-1.7B-Instruct, through a real Ollama and embedded. These skip without it, unless CI asks for them."""

import importlib.util
import os
import re
from pathlib import Path

import httpx
import pytest
from pydantic import BaseModel

from clew import Agent, events, tool

HUB_ID = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
DOCS = {"docs": Path(__file__).parents[1] / "examples/handbook"}
QUESTION = "How much may a hotel cost per night?"

pytestmark = pytest.mark.real_model


class Stock(BaseModel):
    """A model this small often garbles a free answer, and a test should not turn on that."""

    units: int


def need(what, reason):
    if not what:
        (pytest.fail if os.getenv("CLEW_TEST_EXTRAS") else pytest.skip)(reason)


@pytest.fixture
def ollama():
    need(os.getenv("CLEW_TEST_OLLAMA"), "needs a real Ollama: run `.ci/run`")
    return {"name": "ollama:smol2", "base_url": os.environ["CLEW_TEST_OLLAMA"]}


def assert_looks_up_the_stock(**config):
    """The prompt is short, since these engines read only a few tokens a second on a small machine."""
    asked = []

    @tool(reads=True, ids=["sku"])
    def get_stock(sku: str) -> dict:
        """Units in stock for one SKU."""
        asked.append(sku)
        return {"sku": sku, "units": 742}

    config |= {"workers": {"max_parts": 2}, "critic": {"rounds": 0}, "limits": {"reply_tokens": 150}}
    result = Agent(config, tools=[get_stock], output=Stock).run("How many units of A-100 are in stock?")
    assert result.status in ("answered", "flagged") and set(asked) == {"A-100"}, result
    assert result.output == Stock(units=742) and "742" in [fact.value for fact in result.facts], result


@pytest.mark.parametrize("topology", ["loop", "plan", "reflect", "orchestrate"])
def test_each_topology_makes_a_real_call_through_ollama(ollama, topology):
    assert_looks_up_the_stock(model=ollama, topology=topology)


def test_the_real_ollama_refuses_a_long_prompt_instead_of_cutting_it(ollama):
    # These letters take more tokens than the estimate allows for.
    agent = Agent({"model": ollama | {"context_tokens": 2048}})
    seen = list(agent.stream("Repeat: " + " ".join("qzx"[n % 3] + "jvk"[n % 2] for n in range(1100))))
    assert any(isinstance(event, events.Notice) and "too long" in event.text for event in seen)
    assert (seen[-1].result.status, seen[-1].result.usage.steps) == ("failed", 0)


def test_with_nothing_else_the_embedded_fallback_answers(monkeypatch):
    need(importlib.util.find_spec("mistralrs"), "needs the `local` extra: run `make lint` once")
    from huggingface_hub import try_to_load_from_cache

    need(try_to_load_from_cache(HUB_ID, "model.safetensors"), f"needs {HUB_ID}: run `.ci/run` once")
    monkeypatch.setattr("clew.models.choose.EMBEDDED_DEFAULT", "nobody/nothing/model.gguf")
    seen = list(Agent({"tools": DOCS}).stream(QUESTION))
    assert any(isinstance(event, events.Notice) and "is weak" in event.text for event in seen)
    assert seen[-1].result.status == "answered" and "140" in seen[-1].result.answer
    assert seen[-1].result.usage.tool_calls


def test_a_gguf_file_is_run_in_this_process(ollama):
    need(importlib.util.find_spec("xllamacpp"), "needs the `local` extra: run `make lint` once")
    modelfile = httpx.post(f"{ollama['base_url']}/api/show", json={"model": "smol2"}).json()["modelfile"]
    Path("smol2.gguf").symlink_to(re.search(r"^FROM (.+)", modelfile, re.M)[1])
    assert_looks_up_the_stock(model="local:smol2.gguf")
