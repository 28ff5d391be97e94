import gc
import os
import socket
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from postgres import Postgres, binaries
from server import ModelServer
from shop import Shop

from clew import Agent
from clew.testing import ScriptedModel

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SETTINGS = (
    *("OPENAI_", "OLLAMA_", "ANTHROPIC_", "AZURE_", "GOOGLE_", "GEMINI_"),
    *("LANGSMITH_", "LANGCHAIN_", "CLEW_", "XDG_", "PG"),
)
HUB_CACHE = os.getenv("HF_HOME") or str(Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache") / "huggingface")


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all the modules and tests, which live to the end


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the user's settings or files, and none reaches a default address."""
    before = dict(os.environ)
    for name in before:
        is_setting = name.startswith(SETTINGS)
        if is_setting and not name.startswith("CLEW_TEST_"):
            del os.environ[name]
    with socket.socket() as nobody:  # bound but not listening, so that a connection to it is refused
        nobody.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{nobody.getsockname()[1]}"
        os.environ.update(HOME=str(tmp_path), HF_HOME=HUB_CACHE, HF_HUB_OFFLINE="1", OLLAMA_HOST=address)
        os.environ.update(OPENAI_BASE_URL=f"{address}/v1", CLEW_STORE=str(tmp_path / "runs.db"))
        monkeypatch.chdir(tmp_path)
        yield address
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def server():
    with ModelServer() as started:
        yield started


@pytest.fixture(scope="session")
def postgres():
    if not binaries():
        (pytest.fail if os.getenv("CI") else pytest.skip)("PostgreSQL's server is not installed: there is no initdb")
    with Postgres() as started:
        yield started


@pytest.fixture
def database(postgres, isolated):
    """The URL of an empty PostgreSQL database, which is now the test's store."""
    os.environ["CLEW_STORE"] = postgres.database()
    return os.environ["CLEW_STORE"]


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, isolated):
    """The test's store, once of each kind."""
    return request.getfixturevalue("database") if request.param == "postgres" else os.environ["CLEW_STORE"]


@pytest.fixture
def scripted():
    """scripted(*replies, tools=..., **settings) gives an Agent, with its ScriptedModel as `.script`."""

    def build(*replies, tools=(), checks=(), output=None, on_event=None, settings=None, **more):
        script = ScriptedModel(*replies)
        config = {**(settings or {}), **more}
        agent = Agent(config, model=script, tools=tools, checks=checks, output=output, on_event=on_event)
        agent.script = script
        return agent

    return build


@pytest.fixture
def shop():
    return Shop()
