"""The parts of a Responses request that the gateway acts on. Other fields are ignored."""

from collections.abc import Mapping
from typing import Any, Literal, Self, TypeVar

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from backporter.gateway.wire import ApiError, Json


class Shape(BaseModel):
    """A JSON object from a client. A null counts as a field left out."""

    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, value: object) -> object:
        if isinstance(value, dict):
            return {key: field for key, field in value.items() if field is not None}
        return value

    @classmethod
    def parse(cls, value: object, param: str = "") -> Self:
        """`value` as this shape, or an error that names the first field at fault."""
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            fault = error.errors()[0]
            path = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in fault["loc"])
            where = (param + path).lstrip(".")
            if fault["type"] == "missing":
                message, code = f"'{where}' is required.", "missing_required_parameter"
            else:
                cause = fault["msg"].removeprefix("Value error, ")
                message, code = f"Invalid '{where}': {cause}.", "invalid_value"
            raise ApiError(message, code=code, param=where) from None


ShapeT = TypeVar("ShapeT", bound=Shape)


def parse_tagged(shapes: Mapping[str, type[ShapeT]], value: Json, param: str) -> ShapeT | None:
    """`value` as the shape that its `type` names, or None for a type that is not listed."""
    shape = shapes.get(_Tagged.parse(value, param).type)
    return shape.parse(value, param) if shape else None


class _Tagged(Shape):
    type: str


class Reasoning(Shape):
    effort: str | None = None


class TextFormat(Shape):
    type: Literal["text", "json_object", "json_schema"] = "text"
    name: str = "response"
    json_schema: Json = Field(default={}, alias="schema")
    strict: bool = False

    def for_chat(self) -> Json | None:
        if self.type == "json_schema":
            schema = {"name": self.name, "schema": self.json_schema, "strict": self.strict}
            return {"type": self.type, "json_schema": schema}
        return None if self.type == "text" else {"type": self.type}


class Text(Shape):
    format: TextFormat = TextFormat()


class NewConversation(Shape):
    items: list[Json] = []
    metadata: dict[str, str] = {}


class Request(Shape):
    model: str = Field(min_length=1)
    input: list[Json] = []
    instructions: str | None = None
    tools: list[Json] | None = None
    tool_choice: Any = None
    parallel_tool_calls: bool = True
    max_tool_calls: int | None = Field(default=None, ge=1)
    max_output_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, ge=0, le=1)
    reasoning: Reasoning = Reasoning()
    text: Text = Text()
    metadata: dict[str, str] = {}
    previous_response_id: str | None = None
    conversation: str | None = Field(
        default=None, validation_alias=AliasChoices("conversation", "conversation_id")
    )
    stream: bool = False
    store: bool = True
    generate: bool = True
    background: Literal[False] = False

    @field_validator("input", mode="before")
    @classmethod
    def _text_is_a_user_message(cls, value: object) -> object:
        return [{"role": "user", "content": value}] if isinstance(value, str) else value

    @field_validator("conversation", mode="before")
    @classmethod
    def _conversation_id(cls, value: object) -> object:
        return value.get("id", value) if isinstance(value, dict) else value
