"""Settings from files, the environment and code."""

import subprocess
import sys
from pathlib import Path

import pytest

from clew import Agent, Config, ConfigError
from clew.config.load import PRESETS
from clew.testing import ScriptedModel

TOML = 'instructions = """Sei präzise.\nKurz."""\n[limits]\nsteps = 7\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(encoding, newline):
    Path("agent.toml").write_bytes(TOML.replace("\n", newline).encode(encoding))
    config = Agent("agent.toml").config
    assert (config.instructions, config.limits.steps) == ("Sei präzise.\nKurz.", 7)


def test_the_environment_beats_a_file_and_code_beats_both(monkeypatch):
    Path("agent.toml").write_text("[limits]\nsteps = 1\ntokens = 1\nrepeats = 1")
    Path(".env").write_bytes(b"\xef\xbb\xbfCLEW_LIMITS__TOKENS=2\r\nCLEW_LIMITS__REPEATS=2\r\nCLEW_MODEL=ollama:m\r\n")
    monkeypatch.setenv("CLEW_LIMITS__REPEATS", "3")
    config = Agent("agent.toml").config
    assert (config.limits.steps, config.limits.tokens, config.limits.repeats, config.model.name) == (
        1,
        2,
        3,
        "ollama:m",
    )
    assert Agent(Config(limits={"repeats": 4})).config.limits.repeats == 4


def test_paths_are_relative_to_their_file(tmp_path):
    Path("conf").mkdir()
    Path("conf/agent.toml").write_text('[tools]\npython = "tools.py"\ndocs = "../handbook"')
    tools = Agent("conf/agent.toml").config.tools
    assert (tools.python, tools.docs) == ([tmp_path / "conf/tools.py"], tmp_path / "handbook")


def test_another_provider_does_not_inherit_the_old_ones_address_or_key():
    model = Agent(
        {"model": {"name": "openai:m", "base_url": "http://a/v1", "api_key": "k"}}, model="ollama:m"
    ).config.model
    assert (model.base_url, model.api_key) == (None, None)


@pytest.mark.parametrize("preset", [path.stem for path in PRESETS.glob("*.toml")])
def test_each_preset_sets_something(preset):
    assert Agent(preset).config != Agent().config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("topolgy = 'plan'", "topolgy is not a setting. Did you mean topology?"),
        (
            "[model.prices]\ninput = 1\noutput = 1\nzzz = 1",
            "model.prices.zzz is not a setting. The settings there are: input",
        ),
        ("limits.steps = 'many'", "limits.steps: should be a valid integer.*not 'many'"),
        ("limits.steps = 0", "limits.steps: should be greater than 0"),
        ("limits.steps = true", "limits.steps: should be a number"),
        ("limits = 3", "limits must be a table"),
        ("topology = 'star'", "'loop', 'auto', 'orchestrate', 'plan', 'reflect', '[*].py', not 'star'"),
        ("model = 'qwen2.5:7b'", "must be written .*ollama:NAME, openai:NAME"),
        ("model.name = 'openai:m'\nmodel.base_url = 'ftp://x'", "model.base_url: must be an address"),
        ("steps 3", "not valid TOML.*line 1"),
        ('tools.docs = "C:\\Users"', "single quotes"),
        ("output = 'nowhere.json'", "nowhere.json"),
    ],
)
def test_a_mistake_names_its_cause(text, message):
    Path("agent.toml").write_text(text)
    with pytest.raises(ConfigError, match=message):
        Agent("agent.toml")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "Cannot read"),
        ("x = 1", "holds no tool"),
        ("\nimport nonesuch", "line 2: ModuleNotFoundError"),
        ("def (", "SyntaxError"),
    ],
)
def test_a_tools_file_that_does_not_load_is_named(source, message):
    if source:
        Path("tools.py").write_text(source)
    with pytest.raises(ConfigError, match=message):
        Agent({"tools": {"python": ["tools.py"]}}, model=ScriptedModel("Done.")).run("Do it.")


def test_an_unknown_preset_lists_the_known_ones():
    with pytest.raises(ConfigError, match=r"presets are: .*docs"):
        Agent("nonesuch")


def test_the_reference_is_that_of_the_code():
    docs = Path(__file__).parents[1] / "docs"
    made = subprocess.run([sys.executable, docs / "reference.py"], capture_output=True, text=True, check=True).stdout
    assert made == (docs / "reference.md").read_text("utf-8"), "run `make reference`"
