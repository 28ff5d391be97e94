"""A scripted model, for testing agents without a real one.

model = ScriptedModel(call("get_stock", sku="A-100"), "There are 1,240 units.")
result = Agent({"store": path}, model=model, tools=[get_stock]).run("How many A-100 are in stock?")
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolCall
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from pydantic import PrivateAttr

__all__ = ["Request", "ScriptedModel", "call"]


@dataclass
class Request:
    """What the model was sent."""

    messages: list[BaseMessage]
    tools: list[str]

    @property
    def text(self) -> str:
        """The text of all the messages, joined by newlines."""
        return "\n".join(message.text for message in self.messages)


Reply = str | ToolCall | list[ToolCall] | AIMessage
_ids = itertools.count(1)


def call(tool: str, /, **arguments: Any) -> ToolCall:
    """Build a reply that calls one tool. A list of such replies calls several tools in one turn."""
    return ToolCall(name=tool, args=arguments, id=f"call_{next(_ids)}")


class ScriptedModel(BaseChatModel):
    """A model that gives its replies in order, and then repeats the last. A function is called to get its reply."""

    _replies: Sequence[Reply | Callable[[Request], Reply]] = PrivateAttr()
    _requests: list[Request] = PrivateAttr(default_factory=list)

    def __init__(self, first: Reply | Callable[[Request], Reply], *rest: Reply | Callable[[Request], Reply]) -> None:
        super().__init__()
        self._replies = (first, *rest)

    @property
    def requests(self) -> list[Request]:
        """Every request that the model has been sent so far."""
        return self._requests

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Runnable[Any, AIMessage]:
        return self.bind(tools=tools)

    def _generate(self, messages: list[BaseMessage], *args: Any, **options: Any) -> ChatResult:
        request = Request(messages, [tool["function"]["name"] for tool in options.get("tools", [])])
        scripted = self._replies[min(len(self._requests), len(self._replies) - 1)]
        self._requests.append(request)
        reply = scripted(request) if callable(scripted) else scripted
        if isinstance(reply, str):
            reply = AIMessage(reply)
        elif not isinstance(reply, AIMessage):
            reply = AIMessage("", tool_calls=reply if isinstance(reply, list) else [reply])
        return ChatResult(generations=[ChatGeneration(message=reply)])

    async def _agenerate(self, messages: list[BaseMessage], *args: Any, **options: Any) -> ChatResult:
        return self._generate(messages, **options)
