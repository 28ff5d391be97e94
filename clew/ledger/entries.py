"""The entries of a ledger. Their JSON is the store's format: add fields with defaults, and change none."""

from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from clew.ledger.parts import Call as Call
from clew.ledger.parts import Data, Effect
from clew.ledger.parts import Echo as Echo
from clew.ledger.parts import Message as Message
from clew.ledger.parts import RawCall as RawCall
from clew.ledger.parts import Step as Step
from clew.result import Fact, Problem, Result

MAIN = ""
"""The lane of the run itself. Each worker has a lane of its own."""

Purpose = Literal["propose", "choose", "summary", "plan", "split", "critique"]


class Entry(Data):
    seq: int = 0
    lane: str = MAIN
    at: float = 0.0
    """Seconds since the epoch."""
    clock: float = 0.0
    """The run's running time."""
    masked: bool = False
    """A secret was taken out of it."""


class Opened(Entry):
    """A process took the run up: to start it, to go on, or to hand it to the queue."""

    kind: Literal["opened"] = "opened"
    version: str
    format: int = 1
    """The format of the entries from here to the next opening. `upgrade.py` reads the older ones."""
    settings: dict[str, Any]
    agent_settings: dict[str, Any] = {}
    """The agent's own, before flags and other overrides."""
    config_file: str = ""
    file_keys: list[str] = []
    """The settings that the config file held."""
    from_code: list[str] = []
    """What was passed in code, and so cannot be loaded from `settings`."""
    fork_of: str | None = None
    thread: str = ""
    """For a follow-up, the id of the run that began the conversation."""
    continues: bool = False
    """The graph was only paused between two nodes, so what they had settled still holds."""
    queued: dict[str, Any] | None = None
    """When the run is handed to the queue, the settings that it carries. A worker has its own for the rest."""
    after_outage: bool = False
    """A worker handed it back, and no person."""
    has_context: bool = False
    """Its tools were given a context, which is never stored."""


class Task(Entry):
    """The task, a follow-up, or in a worker's lane its part."""

    kind: Literal["task"] = "task"
    text: str
    parent: str = ""
    """For a worker that a call set off, that call."""
    pictures: list[str] = []


class Picture(Entry):
    """Kept once, however often it is given. Other entries name it by its digest."""

    kind: Literal["picture"] = "picture"
    digest: str
    media_type: str
    base64: str


class Items(Entry):
    """What a `for_each` goes through, with a call for each item unless each gets a worker."""

    kind: Literal["items"] = "items"
    call: str
    values: list[Any]
    calls: list[Call] = []
    is_founded: bool = False
    """The values come from results, and not from the model."""


class Inherited(Entry):
    """Calls with effects that another run made, and that this run's own entries do not show."""

    kind: Literal["inherited"] = "inherited"
    effects: list[Effect]


class Notice(Entry):
    """Something that a person should know. The model is not shown it."""

    kind: Literal["notice"] = "notice"
    text: str


class Learned(Entry):
    """What a server's refusal taught about a model."""

    kind: Literal["learned"] = "learned"
    model: str
    window: int | None = None
    unsupported: Literal["tools", "schema", "pictures"] | None = None
    down: bool = False
    """Its fallback takes over until the run is next taken up."""


class Compaction(Entry):
    """From here on, `digest` stands in the prompt for the lane's first `cut` turns."""

    kind: Literal["compaction"] = "compaction"
    cut: int
    digest: str


class Prompt(Entry):
    """A request, as its difference from the lane's previous one."""

    kind: Literal["prompt"] = "prompt"
    purpose: Purpose
    shared: int
    """How many leading messages the previous request had too."""
    messages: list[Message]
    tools: list[dict[str, Any]] | None = None
    """None when they are the previous request's."""
    shape: dict[str, Any] | None = None
    must_call: bool = False
    reminder: str = ""
    """What its last message ends with. Later requests keep it there, so that they start as this one does."""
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
    """What a reply or a plan amounts to: calls, a draft, or a correction to send back."""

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
    """Only format 1 has these two, for a draft that code wrote."""


class Held(Entry):
    kind: Literal["held"] = "held"
    call: str
    why: Literal["approval", "uncertain", "question"]
    question: Any = None
    signature: str = ""
    """The tool's, when the person was asked. An approval holds for no other."""


class Decision(Entry):
    kind: Literal["decision"] = "decision"
    call: str
    approved: bool
    note: str = ""
    reply: Any = None
    """The answer to a question."""
    arguments: dict[str, Any] | None = None
    """What the person put in place of the model's."""


class Started(Entry):
    kind: Literal["started"] = "started"
    call: str
    key: str = ""
    """The idempotency key."""
    reads: bool = False
    writes: bool = False
    """With neither of these two, the tool is unmarked, and may have effects."""
    volatile: bool = False
    process: str = ""
    """For a write, the process that makes it."""
    call_key: str = ""
    """The call's key, if a person's arguments changed it."""


class Outcome(Entry):
    """How a call ended. Only `ok`, `error` and `unconfirmed` ones ran. A `repeat` has another call's result."""

    kind: Literal["outcome"] = "outcome"
    call: str
    status: Literal["ok", "error", "unconfirmed", "refused", "denied", "repeat", "held_back"]
    value: Any = None
    error: str = ""
    hint: str = ""
    cause: Literal["argument", "passing"] | None = None
    """For an error: other arguments may mend it, or time may."""
    same_as: str = ""
    writes: bool = False
    evidence: bool = True
    """False for a value that only shows other results again, or that rests on the model's own numbers."""
    computed: bool = False
    """The value comes from `calculate` or `sql`."""
    made_up: list[str] = []
    """The columns of such a value that are no evidence."""
    pictures: list[str] = []
    seconds: float = 0.0


class Verdict(Entry):
    """What the checks, or the critic, made of the latest draft."""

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
    """With no steps, the lane goes on as a plain loop."""

    kind: Literal["plan"] = "plan"
    steps: list[Step] = []


class Split(Entry):
    """With no parts, the run goes on as a plain loop."""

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
    """It failed because the model was down, which time may mend."""


class End(Entry):
    kind: Literal["end"] = "end"
    result: Result


AnyEntry = Annotated[
    Opened
    | Task
    | Picture
    | Items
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
    """The entry's JSON, without the fields that hold their default."""
    fields = entry.model_dump_json(exclude_defaults=True)
    return f'{{"kind":"{entry.kind}",{fields[1:]}'
