"""The settings, as typed data."""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from clew.config.packs import McpServer, NpmConfig, Tracing
from clew.config.section import Amount, Count, FromZero, OneOf, Positive, Section
from clew.registry import CHECKS, PROVIDERS, TOPOLOGIES

Role = Literal["agent", "planner", "critic", "worker"]
Topology = Annotated[str, OneOf(lambda: ["loop", *TOPOLOGIES.names, "*.py"])]
WorkerTopology = Annotated[str, OneOf(lambda: ["loop", *(name for name in TOPOLOGIES.names if name != "orchestrate")])]
# `arithmetic` is a part of `numbers`, and `ids` guards calls.
CheckName = Annotated[str, OneOf(lambda: [*CHECKS.names, "arithmetic", "ids"])]
Aid = Literal["facts", "examples", "narrowing", "expansion"]


class Prices(Section):
    """A model's prices, under `[model.prices]`."""

    input: FromZero
    """US dollars for a million input tokens."""
    output: FromZero
    """US dollars for a million output tokens."""
    cached_input: FromZero | None = None
    """US dollars for a million cached input tokens. Unset: as `input`."""
    cache_write: FromZero | None = None
    """US dollars for a million input tokens that are written to the cache. Unset: as `input`."""


class ModelConfig(Section):
    """The settings of one model, under `[model]` or under a role such as `[critic.model]`."""

    name: str | None = None
    """`PROVIDER:NAME`, such as `openai:gpt-5.4-mini` or `ollama:qwen3:8b`. Unset: clew picks one and says why."""
    base_url: str | None = None
    """The server's address. Unset: the provider's usual variable, such as `OLLAMA_HOST`, else its own."""
    api_key: SecretStr | None = Field(default=None, exclude=True)
    """Never stored with a run. Unset: the variable that `api_key_env` names."""
    api_key_env: str | None = None
    """The variable that holds the key. Unset: the provider's usual one, such as `OPENAI_API_KEY`."""
    context_tokens: Annotated[int, Field(ge=256)] | None = None
    """The window. Unset: what the server reports, else 8192."""
    calling: Literal["auto", "native", "constrained"] = "auto"
    """How the model calls tools. With no tool calling, `auto` is `constrained`."""
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    """Unset: the server's own, but 0 when an Ollama or embedded model replies under a schema."""
    reasoning: Literal["off", "low", "medium", "high"] | None = None
    """How long the model thinks before it replies. Unset: as the model does by itself."""
    extra_body: dict[str, Any] = {}
    """Merged into the JSON of each request, at every depth."""
    timeout: Amount = 600
    """Seconds for one reply."""
    retries: Count = 4
    """Further tries after a 429, a 5xx, a timeout or a broken connection."""
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    """The name under which an `openai:` server takes the reply limit. Unset: the one that it accepts."""
    prices: Prices | None = None
    """Unset: a hosted service's list prices, and nothing for Ollama and embedded models."""
    fallbacks: list["ModelConfig"] = []
    """Models to go on with, in order, when the one before is down. Each has the keys of `[model]`."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @field_validator("name")
    @classmethod
    def _has_provider(cls, name: str | None) -> str | None:
        if name is not None and (name.partition(":")[0] not in PROVIDERS.names or not name.partition(":")[2]):
            raise ValueError(f"{name!r} must be written {', '.join(f'{each}:NAME' for each in PROVIDERS.names)}")
        return name

    @field_validator("fallbacks")
    @classmethod
    def _are_named(cls, fallbacks: list["ModelConfig"]) -> list["ModelConfig"]:
        if any(not each.name or each.fallbacks for each in fallbacks):
            raise ValueError("each needs a name, and has no fallbacks of its own")
        return fallbacks

    @field_validator("base_url")
    @classmethod
    def _is_address(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("must be an address such as http://localhost:8000/v1")
        return url

    @property
    def provider(self) -> str:
        """The part of the name before the first colon, such as `ollama`."""
        return (self.name or "").partition(":")[0]

    @property
    def model_id(self) -> str:
        """The part of the name after the first colon, by which the provider knows the model."""
        return (self.name or "").partition(":")[2]

    @property
    def chain(self) -> list["ModelConfig"]:
        """This model, and then its fallbacks."""
        return [self, *(each.with_server_of(self) for each in self.fallbacks)]

    def with_server_of(self, main: "ModelConfig") -> "ModelConfig":
        """Return this model with the address and key of `main`, if it has the same provider and no address itself."""
        if self.provider != main.provider or self.base_url:
            return self
        shared = {"base_url", "api_key", "api_key_env", "max_tokens_field"} - self.model_fields_set
        return self.model_copy(update={key: getattr(main, key) for key in shared})


class Limits(Section):
    """The limits at which a run stops, under `[limits]`."""

    steps: Positive = 1000
    """Model calls that got a reply."""
    tool_calls: Count = 10_000
    """Calls that ran."""
    repeats: Count = 3
    """Turns in a row that may bring nothing new."""
    items: Positive = 10_000
    """The calls of one program, or the items of one `for_each`. An item has `steps` and `tool_calls` to itself."""
    reply_tokens: Positive = 25_000
    """The length of one reply, with its thinking. At most a quarter of the window, or half if you set it."""
    tokens: Positive = 1_000_000
    """Input and output tokens together."""
    seconds: Amount = 86_400
    """Running time, summed over resumes. Sleep does not count."""
    idle: FromZero = 60
    """The longest sleep, in seconds, that passes within the process. For a longer one the run ends as `waiting`."""
    cost: Amount | None = None
    """US dollars. Needs a known price."""

    def reply_room(self, window: int) -> int:
        """Return the most tokens that one reply may take in a context window of this size."""
        is_set = "reply_tokens" in self.model_fields_set
        return min(self.reply_tokens, window // (2 if is_set else 4))


class ToolsConfig(Section):
    """The settings that give the agent tools, under `[tools]`."""

    python: list[Path] = []
    """Python files whose tools the agent gets."""
    docs: Path | None = None
    """A folder of documents to search and read."""
    files: Path | None = None
    """A folder whose files the model may read, write and query."""
    shell: bool | Literal["unattended"] = False
    """Let it run commands in that folder. Each waits for approval, unless this is `unattended`."""
    shell_allow: list[str] = []
    """Single commands that start with these words need no approval, as in `["pytest", "git status"]`."""
    approve_edits: bool = False
    """Each change to a file waits for approval, and is shown as a diff."""
    ask: bool = False
    """Let it ask the person a question."""
    code: bool = False
    """Let it write Python programs that call its tools."""
    sleep: bool = False
    """Let it wait, for seconds or for days."""
    mcp: dict[str, McpServer] = {}
    """MCP servers, by name."""
    mcp_file: Path | None = None
    """A JSON file of `mcpServers`, as other clients keep."""
    npm: NpmConfig | None = None
    """The npm pack. An empty table switches it on."""
    timeout: Amount = 300
    """Seconds for one call, unless the tool sets its own."""
    parallel: Positive = 16
    """Calls of one turn that run at once."""


class Memory(Section):
    """The settings of compaction and of notes, under `[memory]`."""

    policy: Literal["digest", "trim", "summary"] = "digest"
    """What stands in for older turns when the window is full."""
    result_tokens: Positive = 6000
    """The most that one result takes of a prompt. A small window lowers it."""
    notes: str | None = Field(default=None, min_length=1, coerce_numbers_to_str=True)
    """A name under which the model may leave notes. Later runs with the same name are shown them."""


class Checks(Section):
    """The settings of the checks on drafts, under `[checks]`."""

    mode: Literal["repair", "report"] = "repair"
    """Under `report` nothing is sent back, and problems flag the result."""
    retries: Count = 2
    """How often a draft with problems is sent back."""
    off: list[CheckName] = []
    """Built-in checks to switch off."""
    python: list[Path] = []
    """Python files whose functions named `check_*` are further checks."""
    command: str = ""
    """Run in the folder on each draft. The run goes on until this command exits with 0, or a limit is reached."""


class Aids(Section):
    """The switches for what code does to help a model, under `[aids]`."""

    off: list[Aid] = []
    """Aids to switch off, to measure what each is worth."""


class Planner(Section):
    """The settings of planning, under `[planner]`."""

    enabled: bool = False
    """Plan under any topology."""
    model: ModelConfig | None = None
    """The model that plans and splits. Unset: `[model]`."""
    max_steps: Positive = 8
    """The longest plan."""
    replans: Count = 2
    """New plans after a step fails or finds nothing."""


class Critic(Section):
    """The settings of the critic, which reviews drafts, under `[critic]`."""

    enabled: bool = False
    """Reflect under any topology."""
    model: ModelConfig | None = None
    """The critic's model. Unset: `[model]`."""
    rounds: Count = 2
    """How often the critic sends a draft back."""


class Workers(Section):
    """The settings of the workers that take a task's parts or a `for_each`'s items, under `[workers]`."""

    topology: WorkerTopology = "loop"
    """The topology of each worker."""
    model: ModelConfig | None = None
    """The workers' model. Unset: `[model]`."""
    max_parts: Annotated[int, Field(ge=2)] = 8
    """The most parts that a task is split into."""
    parallel: Positive = 4
    """Workers that run at once, for a split task or a `for_each`."""
    retries: Count = 1
    """Further tries at a part whose worker did not answer."""


class ConfigFile(NamedTuple):
    """The file that a Config was loaded from."""

    path: str
    keys: list[str]
    """The dotted keys of the settings that the file holds, such as `limits.steps`."""


class Config(Section):
    """All the settings of an agent."""

    topology: Topology = "loop"
    """The routes through the graph: a built-in topology, or a Python file with your own."""
    instructions: str = ""
    """Added to the system prompt. They count as evidence, as the task does."""
    store: str | None = None
    """The SQLite file or `postgresql://` database that holds the runs. Unset: `runs.db` in the user's data folder."""
    output: dict[str, Any] | None = None
    """A JSON Schema that the answer must fit. In a file, also the path of one."""
    model: ModelConfig = ModelConfig()
    limits: Limits = Limits()
    tools: ToolsConfig = ToolsConfig()
    memory: Memory = Memory()
    checks: Checks = Checks()
    aids: Aids = Aids()
    planner: Planner = Planner()
    critic: Critic = Critic()
    workers: Workers = Workers()
    langsmith: Tracing = Tracing()
    _file: ConfigFile | None = None

    @property
    def file(self) -> ConfigFile | None:
        """The file that these settings were loaded from, if any."""
        return self._file

    def loaded_from(self, file: ConfigFile | None) -> Self:
        """Record the file that these settings were loaded from, and return them."""
        self._file = file
        return self

    @field_validator("store", mode="before")
    @classmethod
    def _from_path(cls, given: Any) -> Any:
        return str(given) if isinstance(given, Path) else given

    def topologies(self, of_workers: bool = False) -> tuple[str, ...]:
        """Return the topologies that a lane runs under. Planning and reflection combine with any other."""
        if of_workers:
            return (self.workers.topology,)
        added = {"plan": self.planner.enabled, "reflect": self.critic.enabled}
        own = [] if self.topology in ("loop", *added) else [self.topology]
        return (*own, *(name for name, is_on in added.items() if is_on or name == self.topology))

    def model_for(self, role: Role) -> ModelConfig:
        """Return the model of a role: its own if it has one, else `[model]` with any keys that the role sets."""
        own = {"planner": self.planner.model, "critic": self.critic.model, "worker": self.workers.model}.get(role)
        if own is None:
            return self.model
        if own.name is None:
            return self.model.model_copy(update={key: getattr(own, key) for key in own.model_fields_set})
        return own.with_server_of(self.model)

    @property
    def models(self) -> list[ModelConfig]:
        """Every model that a run may use, each once."""
        every = [model for role in get_args(Role) for model in self.model_for(role).chain]
        return [model for index, model in enumerate(every) if model not in every[:index]]
