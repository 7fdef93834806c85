"""Ollama's own API. Its /v1 cannot set the context, so a profile has an alias made that does."""

import re
from dataclasses import dataclass

from backporter.providers.chat import Json
from backporter.providers.errors import Code, ProviderError
from backporter.providers.settings import OllamaAlias, tagged
from backporter.providers.transport import Transport


@dataclass(frozen=True)
class Shown:
    num_ctx: int | None
    largest_context: int | None
    lacks_tools: bool


@dataclass(frozen=True)
class Ollama:
    transport: Transport
    url: str
    deadline: float

    async def show(self, model: str) -> Shown | None:
        """None if the model is not installed."""
        try:
            data = await self._post("show", model=model)
        except ProviderError as error:
            # A 404 that does not speak of a model is about the path.
            if error.code == Code.MODEL_NOT_FOUND and "model" in error.evidence.excerpt:
                return None
            raise
        num_ctx = re.search(r"(?m)^num_ctx\s+([0-9]{1,12})\s*$", str(data.get("parameters")))
        info, capabilities = data.get("model_info"), data.get("capabilities")
        info = info if isinstance(info, dict) else {}
        largest = info.get(f"{info.get('general.architecture')}.context_length")
        return Shown(
            num_ctx=int(num_ctx[1]) if num_ctx else None,
            largest_context=largest if isinstance(largest, int) else None,
            lacks_tools=isinstance(capabilities, list) and "tools" not in capabilities,
        )

    async def require(self, model: str) -> Shown:
        if shown := await self.show(model):
            return shown
        raise not_installed(model)

    async def create(self, alias: OllamaAlias) -> None:
        origin = {"from": alias.source_model, "parameters": {"num_ctx": alias.num_ctx}}
        await self._post("create", model=alias.target_model, stream=False, **origin)

    async def load(self, model: str, **hints: object) -> None:
        await self._post("generate", model=model, prompt="", stream=False, **hints)

    async def loaded_context(self, model: str) -> int | None:
        """The context in effect, which may be less than was asked for."""
        models = (await self.transport.get_json(f"{self.url}/api/ps", self.deadline)).get("models")
        for one in models if isinstance(models, list) else ():
            match one:
                case {"name": str(name), "context_length": int(n)} if tagged(name) == tagged(model):
                    return n
        return None

    async def _post(self, path: str, **body: object) -> Json:
        return await self.transport.post_json(f"{self.url}/api/{path}", body, self.deadline)


async def change_needed(ollama: Ollama, alias: OllamaAlias) -> str | None:
    """The question to put before the alias is made, or None if it is already right."""
    name, target = alias.target_model, await ollama.show(alias.target_model)
    if target and target.num_ctx == alias.num_ctx:
        return None
    if target is None and not alias.create_if_missing:
        advice = "Set create_if_missing = true in [ollama]."
        raise ProviderError(Code.MODEL_NOT_FOUND, f"Ollama does not have {name}", advice)
    if target and not alias.recreate_if_mismatch:
        problem = f"{name} has num_ctx {target.num_ctx or 'unset'}, not {alias.num_ctx}"
        advice = "Set recreate_if_mismatch = true in [ollama], or choose another target_model."
        raise ProviderError(Code.REQUEST_REJECTED, problem, advice)
    _check_fit(alias.source_model, await ollama.require(alias.source_model), alias)
    verb = "Replace" if target else "Create"
    return f"{verb} the Ollama model {name}, from {alias.source_model}, num_ctx {alias.num_ctx}?"


async def verify(ollama: Ollama, alias: OllamaAlias) -> None:
    name, shown = alias.target_model, await ollama.require(alias.target_model)
    _check_fit(name, shown, alias)
    context = shown.num_ctx
    if alias.preload and context == alias.num_ctx:
        # A bare number is taken only as a number.
        is_number = alias.keep_alive.lstrip("-").isdigit()
        keep_alive = int(alias.keep_alive) if is_number else alias.keep_alive
        await ollama.load(name, options={"num_ctx": alias.num_ctx}, keep_alive=keep_alive)
        if alias.verify_context:
            context = await ollama.loaded_context(name)
    if context != alias.num_ctx:
        problem = (
            f"Ollama gives {name} a context of {context or 'unknown size'}, not {alias.num_ctx}"
        )
        advice = "Lower num_ctx in [ollama], and check keep_alive and the server's memory."
        raise ProviderError(Code.REQUEST_REJECTED, problem, advice)


def not_installed(model: str) -> ProviderError:
    advice = f"Run `ollama pull {model}`, or name a model from `ollama list`."
    return ProviderError(Code.MODEL_NOT_FOUND, f"Ollama does not have {model}", advice)


def no_tools(model: str) -> ProviderError:
    problem = f"The chat template of {model} does not support tools"
    return ProviderError(Code.TOOL_PROTOCOL_UNSUPPORTED, problem)


def _check_fit(model: str, shown: Shown, alias: OllamaAlias) -> None:
    if alias.require_tools and shown.lacks_tools:
        raise no_tools(model)
    # Ollama accepts a larger num_ctx, and runs with less.
    if shown.largest_context and alias.num_ctx > shown.largest_context:
        problem = f"{model} has a context of at most {shown.largest_context}, not {alias.num_ctx}"
        raise ProviderError(Code.REQUEST_REJECTED, problem, "Lower num_ctx in [ollama].")
