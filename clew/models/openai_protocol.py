"""Fixes for what ChatOpenAI drops or gets wrong, on the servers that use OpenAI's protocol."""

import json
from typing import Any

import openai
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI
from langchain_openai.chat_models.base import BaseChatOpenAI

from clew.config.settings import ModelConfig
from clew.ledger.lane import Request
from clew.models.base import Bound, Model
from clew.models.dialect import Dialect
from clew.models.faults import ErrorInBody
from clew.models.http import route_to
from clew.plain import merge_data

Json = dict[str, Any]

_THINKING = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
"""The fields in which one service or another sends thinking, and wants it back."""
_OF_CALLS = "extra_content_of_calls"


class LosslessChat(BaseChatOpenAI):
    """A mixin that keeps a reply's thinking, errors and invalid calls. It goes before ChatOpenAI or AzureChatOpenAI."""

    def _get_request_payload(self, input_: Any, *, stop: list[str] | None = None, **options: Any) -> Json:
        request: Request = options.pop("request")
        dialect: Dialect = options.pop("dialect")
        payload = super()._get_request_payload(input_, stop=stop, **options)
        # As arguments, a schema would switch to a parser that raises on a bad reply, and the SDK would match each
        # message and tool against its types only to change nothing.
        body: Json = {}
        if "messages" in payload:
            pairs = zip(payload["messages"], input_, strict=True)
            body["messages"], payload["messages"] = [_with_thinking(*pair, dialect) for pair in pairs], []
            body |= {"tools": payload.pop("tools")} if "tools" in payload else {}
            body[dialect.limit_field] = request.reply_tokens
            if request.shape:
                body["response_format"] = {"type": "json_schema", "json_schema": _named(request.shape)}
        else:  # the Responses API
            payload["max_output_tokens"] = request.reply_tokens
            if request.shape:
                payload["text"] = {"format": {"type": "json_schema", "strict": False, **_named(request.shape)}}
        extra = payload.get("extra_body") or {}
        below = {key: payload[key] for key in extra.keys() & payload.keys()} | body
        return payload | {"extra_body": merge_data(below, extra)}

    def _create_chat_result(self, response: Any, generation_info: Json | None = None) -> ChatResult:
        page = response.model_dump(warnings=False) if isinstance(response, openai.BaseModel) else response
        if not isinstance(page, dict):
            return super()._create_chat_result(page, generation_info)
        choice = (page.get("choices") or [{"error": "the reply is empty"}])[0]
        if error := page.get("error") or choice.get("error"):
            raise ErrorInBody(error)
        calls = choice["message"].get("tool_calls") or []
        for call in calls:
            call["function"]["arguments"] = _object_or_invalid(call["function"].get("arguments"))
        result = super()._create_chat_result(page, generation_info)
        result.generations[0].message.additional_kwargs |= _thinking_in(choice["message"])
        return result

    def _convert_chunk_to_generation_chunk(self, chunk: Json, *args: Any, **kwargs: Any) -> Any:
        converted = super()._convert_chunk_to_generation_chunk(chunk, *args, **kwargs)
        if converted and chunk.get("choices"):
            converted.message.additional_kwargs |= _thinking_in(chunk["choices"][0].get("delta") or {})
        return converted


def _named(shape: Json) -> Json:
    return {"name": "reply", "schema": shape}


def _object_or_invalid(arguments: Any) -> str:
    """LangChain raises on arguments that are JSON but no object. With a comma they are passed on as written."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    return text if text.lstrip()[:1] in ("", "{") else text + ","


def _thinking_in(message: Json) -> Json:
    found = {name: message[name] for name in _THINKING if message.get(name) is not None}
    calls = enumerate(message.get("tool_calls") or [])
    of_calls = {str(call.get("index") or n): call["extra_content"] for n, call in calls if call.get("extra_content")}
    return found | ({_OF_CALLS: of_calls} if of_calls else {})


def _with_thinking(sent: Json, message: BaseMessage, dialect: Dialect) -> Json:
    if not (calls := sent.get("tool_calls")):
        return sent
    echoed = message.additional_kwargs
    for index, call in enumerate(calls):
        if extra := echoed.get(_OF_CALLS, {}).get(str(index)):
            call["extra_content"] = extra
    empty = {"reasoning_content": ""} if dialect.wants_thinking_field else {}
    return sent | empty | {name: echoed[name] for name in _THINKING if name in echoed}


class Chat(LosslessChat, ChatOpenAI):
    """LangChain's OpenAI client, changed to keep everything that a reply holds."""


class OpenAIProtocolModel(Model):
    """A model on any server that uses OpenAI's protocol."""

    def __init__(self, config: ModelConfig, kind: type[LosslessChat], url: str = "", **options: Any) -> None:
        self._client = openai.DefaultAsyncHttpxClient(**route_to(url or options.get("base_url", "")))
        self.config = config
        super().__init__(config, self.new_chat(kind, **options), url)

    def new_chat(self, kind: type[LosslessChat], **options: Any) -> LosslessChat:
        """Create a LangChain client with this model's settings and the given options."""
        return kind(
            temperature=self.config.temperature,
            extra_body=self.config.extra_body,
            max_retries=0,
            stream_usage=True,
            stream_chunk_timeout=None,  # a local model may read its prompt for minutes
            http_async_client=self._client,
            **options,
        )

    def bind(self, request: Request) -> Bound:
        own: Json = {"use_responses_api": True} if self.dialect.uses_responses_api else {}
        own |= {"reasoning_effort": "none" if self.reasoning == "off" else self.reasoning} if self.reasoning else {}
        chat = self.chat.model_copy(update=own) if own else self.chat
        options: Json = {"tools": request.tools} if request.tools else {}
        options |= {"tool_choice": "required"} if request.must_call else {}
        return chat.bind(**options, request=request, dialect=self.dialect)

    async def aclose(self) -> None:
        await self._client.aclose()
