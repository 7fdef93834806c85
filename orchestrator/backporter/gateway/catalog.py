"""`/v1/models`: what each model can do, as OpenAI's list and as Codex's catalog."""

from dataclasses import dataclass

from backporter.gateway.config import Config, Modality, ModelConfig, ReasoningLevel
from backporter.gateway.wire import Json

_LEVELS: dict[ReasoningLevel, str] = {
    "low": "Thinks briefly, and answers soonest",
    "medium": "Thinks enough for everyday work",
    "high": "Thinks longer, for hard problems",
    "xhigh": "Thinks much longer",
    "max": "Thinks for as long as the model can",
}
_INSTRUCTIONS = (
    "You are a careful coding agent. Use the tools to read before you change anything, make the "
    "smallest change that does the task, check it, and say briefly what you did."
)


@dataclass(frozen=True)
class ServedModel:
    id: str
    created: int
    modalities: list[Modality]
    reasoning_levels: list[ReasoningLevel]
    context_window: int | None

    @classmethod
    def resolve(cls, upstream: Json, config: Config) -> "ServedModel":
        """The operator's word comes first, then the server's. A name proves nothing."""
        declared = config.models.get(upstream["id"], ModelConfig())
        capabilities = upstream.get("capabilities")
        reported: list[Modality] = ["text"]
        if isinstance(capabilities, list) and "image" in capabilities:
            reported.append("image")
        return cls(
            id=upstream["id"],
            created=_count(upstream.get("created")) or 0,
            modalities=declared.input_modalities or reported,
            reasoning_levels=declared.supported_reasoning_levels,
            context_window=declared.context_window or _count(upstream.get("max_model_len")),
        )

    def for_openai(self) -> Json:
        return {
            "id": self.id,
            "object": "model",
            "created": self.created,
            "owned_by": "backporter",
            "input_modalities": self.modalities,
            "supported_reasoning_levels": self.reasoning_levels,
        }

    def for_codex(self) -> Json:
        levels = self.reasoning_levels
        return {
            "slug": self.id,
            "display_name": self.id,
            "input_modalities": self.modalities,
            "supports_image_detail_original": False,
            "supported_reasoning_levels": [
                {"effort": level, "description": _LEVELS[level]} for level in levels
            ],
            "default_reasoning_level": "medium" if "medium" in levels else levels[0],
            "context_window": self.context_window,
            "base_instructions": _INSTRUCTIONS,
            "apply_patch_tool_type": "freeform",
            "shell_type": "unified_exec",
            "truncation_policy": {"mode": "tokens", "limit": 10_000},
            "experimental_supported_tools": [],
            "support_verbosity": False,
            "supported_in_api": True,
            "visibility": "list",
            "priority": 1,
        }


def _count(value: object) -> int | None:
    return value if type(value) is int and value > 0 else None
