"""The shapes that responses really have. A whole response is read as a stream of one chunk."""

from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field, NonNegativeInt

from backporter.providers.chat import Json


class Function(BaseModel):
    name: str | None = None
    arguments: Any = None  # a string, or with some servers the decoded object


class CallPiece(BaseModel):
    index: int | None = None
    id: str | int | None = None
    function: Function | None = None
    extra_content: Json | None = None


class Part(BaseModel):
    text: str = ""
    thinking: "str | list[Part]" = ""


class Piece(BaseModel):
    content: str | list[Part] | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[Json] | None = None
    tool_calls: list[CallPiece] | None = None

    @property
    def text(self) -> str:
        return _text(self.content or self.refusal or "")

    @property
    def thinking(self) -> str:
        parts = self.content if isinstance(self.content, list) else []
        in_parts = "".join(_text(part.thinking) for part in parts)
        return self.reasoning_content or self.reasoning or in_parts

    @property
    def size(self) -> int:
        """Of what is kept, without the framing that each chunk repeats."""
        calls = [call.function or Function() for call in self.tool_calls or ()]
        kept = [self.text, self.thinking, self.reasoning_details, *(one.arguments for one in calls)]
        return len(calls) + sum(len(str(one)) for one in kept if one)


class Choice(BaseModel):
    message: Piece | None = None
    delta: Piece | None = None
    finish_reason: str | None = None


class Tokens(BaseModel):
    input: NonNegativeInt | None = Field(None, alias="prompt_tokens")
    output: NonNegativeInt | None = Field(None, alias="completion_tokens")
    cached: NonNegativeInt | None = Field(
        None,
        validation_alias=AliasChoices(
            AliasPath("prompt_tokens_details", "cached_tokens"), "prompt_cache_hit_tokens"
        ),
    )
    reasoning: NonNegativeInt | None = Field(
        None, validation_alias=AliasPath("completion_tokens_details", "reasoning_tokens")
    )


class Chunk(BaseModel):
    choices: list[Choice] | None = None
    usage: Tokens | None = None


def _text(content: str | list[Part]) -> str:
    return content if isinstance(content, str) else "".join(part.text for part in content)
