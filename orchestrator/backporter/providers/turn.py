"""One request for one turn of the assistant, streamed or not."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from dataclasses import asdict, replace

from pydantic import ValidationError

from backporter.providers.assemble import Assembly
from backporter.providers.chat import ChatRequest, Delta, Done, Json, Usage
from backporter.providers.classify import BETTER_TOOL_USE
from backporter.providers.dialect import Dialect
from backporter.providers.errors import Code, Fault, ProviderError
from backporter.providers.leaks import Verdict
from backporter.providers.request import build_body, features
from backporter.providers.response import Chunk, Tokens
from backporter.providers.transport import Exchange, Transport, encode

# For a leak and the compatibility fallbacks together.
MAX_ATTEMPTS = 3
COUNTED_FAULTS = (Fault.LEAK, Fault.SLIP, Fault.NO_TOOLS, Fault.CONTENT_ARRAY)
CORRECTIONS = {
    Fault.LEAK: (
        "You printed a tool call as text, so nothing ran. Make the call through the tool "
        "interface, complete and with nothing around it."
    ),
    Fault.SLIP: (
        "Your last reply could not be read, so nothing ran. Call one of the declared tools by "
        "its exact name, with valid JSON arguments."
    ),
}
_GIVEN_UP = ("error", "abort", "aborted", "cancelled", "canceled", "insufficient_system_resource")


class Turn:
    def __init__(
        self,
        transport: Transport,
        request: ChatRequest,
        dialect: Dialect,
        deadline: float,
        *,
        streamed: bool,
    ) -> None:
        settings = transport.settings
        body = build_body(request, settings, dialect, streamed=streamed)
        data, limit = encode(body), settings.capabilities.max_request_bytes
        if len(data) > limit:
            problem = f"The request has {len(data)} bytes, and the limit is {limit}"
            advice = "Raise max_request_bytes in [capabilities]."
            raise ProviderError(Code.REQUEST_REJECTED, problem, advice, fault=Fault.OVERFLOW)
        url = f"{settings.endpoint.url}/{settings.capabilities.chat_completions_path}"
        self._transport, self._streamed = transport, streamed
        self._exchange = Exchange(transport, url, data, deadline, features(body))
        self._assembly = Assembly(request, settings)
        self._usage = Usage()
        self._size = 0
        self._finish_reason: str | None = None

    @property
    def usage(self) -> Usage:
        """Known even when the turn failed."""
        return replace(self._usage, request_bytes=self._exchange.sent_bytes)

    @property
    def carry(self) -> dict[str, str]:
        return self._assembly.carry

    async def deltas(self) -> AsyncGenerator[Delta, None]:
        """Ends with `Done`, or raises."""
        async with aclosing(self._chunks()) as chunks:
            async for data in chunks:
                for delta in self._add(data):
                    yield delta
        if self._finish_reason is None and self._streamed:
            raise self._exchange.failure(Code.CONNECTION_LOST, "The stream ended unfinished")
        if self._finish_reason is None:
            raise self._exchange.failure(Code.MALFORMED_RESPONSE, "The response has no message")
        self._usage = replace(self._usage, turns=1)
        for delta in self._assembly.finish():
            yield delta
        yield self._done()

    def failure(
        self, code: Code, problem: str, advice: str | None = None, fault: Fault | None = None
    ) -> ProviderError:
        return ProviderError(code, problem, advice, evidence=self._exchange.evidence(), fault=fault)

    async def _chunks(self) -> AsyncGenerator[Json, None]:
        if not self._streamed:
            yield await self._exchange.json()
            return
        async with aclosing(self._exchange.events()) as events:
            async for event in events:
                yield event

    def _add(self, data: Json) -> Iterator[Delta]:
        try:
            chunk = Chunk.model_validate(data)
        except ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"][:6]))
            raise self._exchange.failure(Code.MALFORMED_RESPONSE, f"Cannot read {where}") from None
        if chunk.usage and self._transport.settings.capabilities.supports_response_usage:
            self._usage = _usage(chunk.usage)
        for choice in (chunk.choices or [])[:1]:
            whole = choice.delta is None and choice.message is not None
            if piece := choice.delta or choice.message:
                self._size += piece.size
                self._exchange.check_size(self._size)
                yield from self._assembly.add(piece, whole=whole)
            if whole or (self._streamed and choice.finish_reason):
                self._finish_reason = choice.finish_reason or "stop"

    def _done(self) -> Done:
        assembly, calls = self._assembly, self._assembly.calls()
        reason = _finish_reason(self._finish_reason, bool(calls))
        self._transport.emit(
            "provider_response",
            finish_reason=reason,
            usage=asdict(self.usage),
            request_id=self._exchange.evidence().request_id,
        )
        if self._finish_reason in _GIVEN_UP:
            raise self.failure(Code.SERVER_ERROR, "The server failed in mid-answer")
        if Verdict.UNCHECKED in assembly.verdicts:
            problem = "The reply is too malformed to check for printed tool calls"
            raise self.failure(Code.MALFORMED_RESPONSE, problem, BETTER_TOOL_USE)
        if assembly.verdicts and reason == "stop":
            problem = "The model prints its tool calls as text"
            advice = "Check the server's tool parser, or set policy = run in a profile's [leaks]."
            raise self.failure(Code.TOOL_PROTOCOL_UNSUPPORTED, problem, advice, Fault.LEAK)
        if assembly.verdicts:
            self._transport.emit("provider_notice", message="a printed tool call was not shown")
        if dropped := assembly.dropped_calls:
            message = f"parallel calls are off: kept the first and dropped {dropped}"
            self._transport.emit("provider_notice", message=message)
        return Done(assembly.message(), calls, reason, self.usage, assembly.carry)


def _finish_reason(given: str | None, has_calls: bool) -> str:
    if given in ("length", "max_tokens", "model_length"):
        return "length"
    if given == "content_filter":
        return given
    return "tool_calls" if has_calls else "stop"  # some servers say "stop" after calls


def _usage(tokens: Tokens) -> Usage:
    return Usage(
        input_tokens=tokens.input or 0,
        output_tokens=tokens.output or 0,
        cached_tokens=min(tokens.cached or 0, tokens.input or 0),
        reasoning_tokens=tokens.reasoning or 0,
    )
