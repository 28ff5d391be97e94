"""The settings, as typed data."""

from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from clew.config.packs import McpServer, NpmConfig
from clew.config.section import Amount, Count, Positive, Price, Section
from clew.config.tracing import Tracing

Topology = Literal["loop", "plan", "reflect", "orchestrate"]
Role = Literal["agent", "planner", "critic", "worker"]
CheckName = Literal[
    "numbers", "arithmetic", "literals", "sources", "quotations", "rankings", "writes", "ids", "coverage"
]
Aid = Literal["facts", "examples", "narrowing", "expansion", "retrieval"]
_REPLY_TOKENS = 2048
PROVIDERS = ("openai", "ollama", "local")


class Prices(Section):
    input: Price
    """US dollars for a million input tokens."""
    output: Price
    """US dollars for a million output tokens."""
    cached_input: Price | None = None
    """US dollars for a million cached input tokens. Unset: as `input`."""


class ModelConfig(Section):
    name: str | None = None
    """`openai:NAME`, `ollama:NAME` or `local:HUB_ID_OR_FOLDER`. Unset: clew picks one and says why."""
    base_url: str | None = None
    """The server's address. Unset: `OPENAI_BASE_URL` or `OLLAMA_HOST`, else the provider's own."""
    api_key: SecretStr | None = Field(default=None, exclude=True)
    """Never stored with a run. Unset: the variable that `api_key_env` names."""
    api_key_env: str | None = None
    """The variable that holds the key. Unset: `OPENAI_API_KEY` or `OLLAMA_API_KEY`."""
    context_tokens: Annotated[int, Field(ge=256)] | None = None
    """The window. Unset: what the server reports, else 8192."""
    calling: Literal["auto", "native", "constrained", "guided"] = "auto"
    """How the model calls tools. With no tool calling, `auto` is `constrained`, or under 2B parameters `guided`."""
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    """Unset: the server's own, but 0 when an Ollama or embedded model replies under a schema."""
    timeout: Amount = 600
    """Seconds for one reply."""
    retries: Count = 4
    """Further tries after a 429, a 5xx, a timeout or a broken connection."""
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    """The name under which an `openai:` server takes the reply limit. Unset: `max_tokens` if `base_url` is set."""
    prices: Prices | None = None
    """Unset: OpenAI's list prices for its own models, and nothing for Ollama and embedded ones."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @field_validator("name")
    @classmethod
    def _has_provider(cls, name: str | None) -> str | None:
        if name is not None and (name.partition(":")[0] not in PROVIDERS or not name.partition(":")[2]):
            raise ValueError(f"{name!r} must be written openai:NAME, ollama:NAME or local:HUB_ID_OR_FOLDER")
        return name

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
        return (self.name or "").partition(":")[0]

    @property
    def model_id(self) -> str:
        return (self.name or "").partition(":")[2]


class Limits(Section):
    steps: Positive = 30
    """Model calls that got a reply."""
    tool_calls: Count = 100
    """Calls that ran."""
    repeats: Count = 3
    """Turns in a row that may bring nothing new."""
    reply_tokens: Positive = _REPLY_TOKENS
    """The length of one reply. At most a quarter of the window, or half if it is above the default."""
    tokens: Positive = 1_000_000
    """Input and output tokens together."""
    seconds: Amount = 1800
    """Running time, summed over resumes."""
    cost: Amount | None = None
    """US dollars. Needs a known price."""

    def reply_room(self, window: int) -> int:
        """A small window leaves the reply a quarter, or half if more than the default was asked for."""
        return min(self.reply_tokens, window // (2 if self.reply_tokens > _REPLY_TOKENS else 4))


class ToolsConfig(Section):
    python: list[Path] = []
    """Python files whose tools the agent gets."""
    docs: Path | None = None
    """A folder of documents to search and read."""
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
    policy: Literal["digest", "trim", "summary"] = "digest"
    """What stands in for older turns when the window is full."""
    result_tokens: Positive = 6000
    """The most that one result takes of a prompt. A small window lowers it."""


class Checks(Section):
    retries: Count = 2
    """How often a draft with problems is sent back."""
    off: list[CheckName] = []
    """Built-in checks to switch off."""
    python: list[Path] = []
    """Python files whose functions named `check_*` are further checks."""


class Aids(Section):
    off: list[Aid] = []
    """Aids to switch off, to measure what each is worth."""


class Planner(Section):
    enabled: bool = False
    """Plan under any topology."""
    model: ModelConfig | None = None
    """The model that plans and splits. Unset: `[model]`."""
    max_steps: Positive = 8
    """The longest plan."""
    replans: Count = 2
    """New plans after a step fails or finds nothing."""


class Critic(Section):
    enabled: bool = False
    """Reflect under any topology."""
    model: ModelConfig | None = None
    """The critic's model. Unset: `[model]`."""
    rounds: Count = 2
    """How often the critic sends a draft back."""


class Workers(Section):
    topology: Literal["loop", "plan", "reflect"] = "loop"
    """The topology of each worker."""
    model: ModelConfig | None = None
    """The workers' model. Unset: `[model]`."""
    max_parts: Annotated[int, Field(ge=2)] = 8
    """The most parts that a task is split into."""
    parallel: Positive = 4
    """Workers that run at once."""
    retries: Count = 1
    """Further tries at a part whose worker did not answer."""


class Config(Section):
    topology: Topology = "loop"
    """The routes through the graph."""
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

    @field_validator("store", mode="before")
    @classmethod
    def _from_path(cls, given: Any) -> Any:
        return str(given) if isinstance(given, Path) else given

    def model_for(self, role: Role) -> ModelConfig:
        """A role's model. On the same server as `[model]`, it shares that one's address and key."""
        own = {"planner": self.planner.model, "critic": self.critic.model, "worker": self.workers.model}.get(role)
        if own is None:
            return self.model
        if own.name is None:
            return self.model.model_copy(update={key: getattr(own, key) for key in own.model_fields_set})
        if own.provider != self.model.provider or own.base_url:
            return own
        shared = {"base_url", "api_key", "api_key_env", "max_tokens_field"} - own.model_fields_set
        return own.model_copy(update={key: getattr(self.model, key) for key in shared})
