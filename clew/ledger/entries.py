"""The entries of a ledger. Their JSON is the store's format: add fields with defaults, and change none."""

from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from clew.ledger.parts import Call, Data, Echo, Effect, Message, RawCall, Step
from clew.result import Fact, Problem, Result, Why

MAIN = ""
"""The lane of the run itself. Each worker has a lane of its own."""

Purpose = Literal["propose", "choose", "summary", "plan", "split", "critique"]


class Entry(Data):
    """The base class of all entries. `Ledger.append` fills in these fields."""

    seq: int = 0
    lane: str = MAIN
    at: float = 0.0
    """Seconds since the epoch."""
    clock: float = 0.0
    """The run's running time."""
    masked: bool = False
    """A secret was taken out of it."""
    node: tuple[str, float] | None = None
    """On the first entry that a node of the graph makes, the node's name, and the seconds since it began."""


class Opened(Entry):
    """A process opened the run: to start it, to resume it, or to hand it to the queue."""

    kind: Literal["opened"] = "opened"
    version: str
    format: int = 1
    """The format of the entries from here to the next opening. `upgrade.py` reads the older ones."""
    settings: dict[str, Any]
    agent_settings: dict[str, Any] = {}
    """The agent's own settings, before flags and other overrides."""
    config_file: str = ""
    file_keys: list[str] = []
    """The settings that the config file held."""
    from_code: list[str] = []
    """What was passed in code, and so cannot be loaded from `settings`."""
    fork_of: str | None = None
    thread: str = ""
    """For a follow-up, the id of the run that began the conversation."""
    continues: bool = False
    """The graph was only paused between two nodes, so the lanes keep their halts and results."""
    queued: dict[str, Any] | None = None
    """When the run is handed to the queue, the settings that it carries. A worker has its own for the rest."""
    after_outage: bool = False
    """A worker, and not a person, put the run back in the queue after an outage."""
    has_context: bool = False
    """Its tools were given a context, which is never stored."""
    has_address: bool = False
    """An `openai:` model had its server's address from the environment, which is never stored."""
    trace: tuple[str, str] | None = None
    """If it is traced, the project in LangSmith, and the dotted order of the root span."""


class Task(Entry):
    """The task of a lane: the run's task, a follow-up, or a worker's part."""

    kind: Literal["task"] = "task"
    text: str
    parent: str = ""
    """For a worker that a call started, the id of that call."""
    pictures: list[str] = []


class Picture(Entry):
    """A picture, which is stored once however often it is given. Other entries name it by its digest."""

    kind: Literal["picture"] = "picture"
    digest: str
    media_type: str
    base64: str


class Items(Entry):
    """The items of a `for_each`, with a call for each item unless each gets a worker."""

    kind: Literal["items"] = "items"
    call: str
    values: list[Any]
    calls: list[Call] = []
    is_founded: bool = False
    """The values come from results, and not from the model."""


class Called(Entry):
    """A program reached a call. That may be one which a rehearsal foresaw."""

    kind: Literal["called"] = "called"
    program: str
    """The id of the program's own call."""
    call: Call
    foreseen: bool = False
    """Only a rehearsal reached it, so a replay passes it over."""


class Steered(Entry):
    """A person sent the run a message. No call starts until the model has read it."""

    kind: Literal["steered"] = "steered"
    text: str
    taken: int = 0
    """The characters that it took out of the store's inbox."""


class Amended(Entry):
    """Middleware changed a call's arguments. An approval of the old ones does not cover these."""

    kind: Literal["amended"] = "amended"
    call: str
    arguments: dict[str, Any]
    key: str


class Inherited(Entry):
    """Calls with effects that another run made, and that this run's own entries do not show."""

    kind: Literal["inherited"] = "inherited"
    effects: list[Effect]


class Notice(Entry):
    """Something that a person should know. The model is not shown it."""

    kind: Literal["notice"] = "notice"
    text: str


class Learned(Entry):
    """A limit of a model that its server's error revealed."""

    kind: Literal["learned"] = "learned"
    model: str
    window: int | None = None
    unsupported: Literal["tools", "schema", "pictures"] | None = None
    down: bool = False
    """The model is down, so its fallback takes over until the run is next resumed."""


class Compaction(Entry):
    """From here on, `digest` stands in the prompt for the lane's first `cut` turns."""

    kind: Literal["compaction"] = "compaction"
    cut: int
    digest: str
    window: int = 0
    """The size of the window that it was made for. In a larger one it does not hold."""


class Prompt(Entry):
    """A request, as its difference from the lane's previous one."""

    kind: Literal["prompt"] = "prompt"
    purpose: Purpose
    shared: int
    """How many leading messages the previous request had too."""
    messages: list[Message]
    tools: list[dict[str, Any]] | None = None
    """None when the tools are those of the previous request."""
    shape: dict[str, Any] | None = None
    must_call: bool = False
    reminder: str = ""
    """The note at the end of the last message. Later requests keep it there, so that they share this prefix."""
    tokens: int
    window: int
    reply_tokens: int


class Reply(Entry):
    """One step: a model call that got a reply."""

    kind: Literal["reply"] = "reply"
    purpose: Purpose
    model: str
    text: str = ""
    calls: list[RawCall] = []
    cut_off: bool = False
    fault: str = ""
    """What the server said when it could not parse its own model's reply."""
    refusal: str = ""
    """Why the model or its service declined."""
    echo: Echo | None = None
    message_id: str = ""
    """The id under which it was streamed."""
    reply_tokens: int = 0
    """How long the reply was allowed to be."""
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    metered: bool = True
    """False when the server reported no usage, and the counts are estimates."""
    cost: float | None = None
    seconds: float = 0.0


class Turn(Entry):
    """What a reply or a plan asks for: calls or a draft. For an unusable reply, the correction to send back."""

    kind: Literal["turn"] = "turn"
    text: str = ""
    calls: list[Call] = []
    correction: str = ""
    unclear: bool = False
    """The reply held a call amid prose, and the model is asked which it meant."""
    cut_at: int | None = None
    """The reply limit that cut the reply off."""
    planned: bool = False
    facts: list[Fact] | None = None
    doubts: list[Problem] = []
    """Only format 1 has `facts` and `doubts`, for a draft that code wrote."""


class Held(Entry):
    """A call waits: for approval, for an answer, for its time, or because its write may already have happened."""

    kind: Literal["held"] = "held"
    call: str
    why: Why
    question: Any = None
    until: float | None = None
    """For a sleep, when it ends, in seconds since the epoch."""
    diff: str = ""
    """For a call that changes a file, what it would change."""
    signature: str = ""
    """The tool's signature when the person was asked. An approval is valid only for that signature."""


class Decision(Entry):
    """A person approved, denied or answered a call."""

    kind: Literal["decision"] = "decision"
    call: str
    approved: bool
    note: str = ""
    reply: Any = None
    """The answer to a question."""
    arguments: dict[str, Any] | None = None
    """The arguments that the person put in place of the model's."""
    happened: bool = False
    """The person says that the write in doubt did take effect."""


class Started(Entry):
    """A call is about to run."""

    kind: Literal["started"] = "started"
    call: str
    key: str = ""
    """The idempotency key."""
    reads: bool = False
    writes: bool = False
    """With neither `reads` nor `writes`, the tool is unmarked, and may have effects."""
    volatile: bool = False
    process: str = ""
    """For a write, the process that makes it."""
    call_key: str = ""
    """The call's key, if a person's arguments changed it."""


class Outcome(Entry):
    """How a call ended. Only `ok`, `error` and `unconfirmed` ones ran. A `repeat` has another call's result."""

    kind: Literal["outcome"] = "outcome"
    call: str
    status: Literal["ok", "error", "unconfirmed", "refused", "denied", "repeat", "held_back", "skipped"]
    value: Any = None
    error: str = ""
    hint: str = ""
    cause: Literal["argument", "passing"] | None = None
    """For an error, whether other arguments may fix it (`argument`), or it may go away by itself (`passing`)."""
    same_as: str = ""
    writes: bool = False
    evidence: bool = True
    """False for a value that only shows other results again, or that rests on the model's own numbers."""
    computed: bool = False
    """The value comes from `calculate` or `sql`."""
    made_up: list[str] = []
    """The columns of such a value that are no evidence."""
    typed: list[Any] | None = None
    """For a program, the constants that the model typed. Where its result repeats one, that is no evidence."""
    slept: bool = False
    lines: tuple[int, int] | None = None
    """For a part of a file, the number of its first line, and how many lines the file has."""
    is_output: bool = False
    """The value is what a command or a program printed, so its end matters most."""
    seen: dict[str, str] = {}
    """For a file whose content the model now knows, its path and the digest of that content."""
    pictures: list[str] = []
    seconds: float = 0.0


class Verdict(Entry):
    """The judgement of the checks, or of the critic, on the latest draft."""

    kind: Literal["verdict"] = "verdict"
    by: Literal["check", "critic"]
    problems: list[Problem] = []
    send_back: bool = False
    text: str = ""
    """The draft with its references filled in."""
    output: Any = None
    facts: list[Fact] = []
    unverified: list[str] = []
    unaccounted: list[str] = []
    """Only format 1 has it: the figures that the model could account for, instead of writing the draft again."""


class Plan(Entry):
    """The planner's steps. With no steps, the lane goes on as a plain loop."""

    kind: Literal["plan"] = "plan"
    steps: list[Step] = []


class Split(Entry):
    """The parts that the task was split into. With no parts, the run goes on as a plain loop."""

    kind: Literal["split"] = "split"
    parts: list[str] = []


class Gathered(Entry):
    """The workers are done, and their calls join the main lane."""

    kind: Literal["gathered"] = "gathered"


class Halt(Entry):
    """The lane cannot go on until the run is resumed."""

    kind: Literal["halt"] = "halt"
    status: Literal["stopped", "waiting", "failed"]
    reason: str | None = None
    outage: bool = False
    """The lane failed because the model was down, so a later try may succeed."""


class End(Entry):
    """The lane ended with this result. A resume may reopen one that has no answer."""

    kind: Literal["end"] = "end"
    result: Result


AnyEntry = Annotated[
    Opened
    | Task
    | Picture
    | Items
    | Called
    | Steered
    | Amended
    | Inherited
    | Notice
    | Learned
    | Compaction
    | Prompt
    | Reply
    | Turn
    | Held
    | Decision
    | Started
    | Outcome
    | Verdict
    | Plan
    | Split
    | Gathered
    | Halt
    | End,
    Field(discriminator="kind"),
]
ENTRY: TypeAdapter[AnyEntry] = TypeAdapter(AnyEntry)


def dump(entry: AnyEntry) -> str:
    """Return an entry's JSON, without the fields that hold their default."""
    fields = entry.model_dump_json(exclude_defaults=True)
    return f'{{"kind":"{entry.kind}",{fields[1:]}'
