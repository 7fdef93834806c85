"""`web_search`, on the operator's SearXNG."""

import asyncio
from functools import partial

import httpx
from pydantic import BaseModel, ValidationError

from backporter.gateway.access import is_local
from backporter.gateway.config import WebSearchConfig
from backporter.gateway.events import Writer
from backporter.gateway.hosted.result import ToolFailure, bounded
from backporter.gateway.request import Shape
from backporter.gateway.tools import Tool, one_string, string_argument
from backporter.gateway.wire import Json
from backporter_api.text import one_line

_MAX_RESULTS = 8
_TIMEOUT_SECONDS = 30


class _Filters(Shape):
    allowed_domains: list[str] | None = None


class _Declaration(Shape):
    filters: _Filters = _Filters()


class _Hit(BaseModel):
    url: str
    title: str = ""
    content: str | None = None


class _Answer(BaseModel):
    results: list[_Hit]


def web_search_tool(config: WebSearchConfig | None, declaration: Json, param: str) -> Tool:
    domains = _Declaration.parse(declaration, param).filters.allowed_domains
    return Tool(
        function="web_search",
        kind="web_search",
        name="web_search",
        description="Search the web. Returns the title, address and summary of each result.",
        parameters=one_string("query", "What to search for."),
        run=partial(_run, config, domains),
    )


async def _run(
    config: WebSearchConfig | None, domains: list[str] | None, arguments: Json, writer: Writer
) -> str:
    query = string_argument(arguments, "query") or ""
    action = {"type": "search", "query": query}
    item = writer.add("ws", type="web_search_call", status="in_progress", action=action)
    item.send("web_search_call.in_progress")
    item.send("web_search_call.searching")
    try:
        found = await _search(config, query)
    except ToolFailure as failure:
        item.finish(status="failed")
        return failure.report()
    hits = [hit for hit in found if not domains or _within(hit.url, domains)][:_MAX_RESULTS]
    item.send("web_search_call.completed")
    sources = [{"type": "url", "url": hit.url} for hit in hits]
    item.finish(status="completed", action=action | {"sources": sources})
    entries = (f"{one_line(hit.title)}\n{hit.url}\n{one_line(hit.content or '')}" for hit in hits)
    return bounded("\n\n".join(entries)) or "No results."


async def _search(config: WebSearchConfig | None, query: str) -> list[_Hit]:
    if config is None:
        raise ToolFailure("this gateway has no search provider.")
    if not query:
        raise ToolFailure("`query` must be a string that is not empty.")
    url = str(config.searxng_url).rstrip("/").removesuffix("/search") + "/search"
    client = httpx.AsyncClient(timeout=None, trust_env=not is_local(url))
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS), client:
            reply = await client.get(url, params={"q": one_line(query), "format": "json"})
    except (httpx.HTTPError, TimeoutError):
        raise ToolFailure("the search provider cannot be reached.") from None
    if not reply.is_success:
        raise ToolFailure(f"the search provider answered with status {reply.status_code}.")
    try:
        return _Answer.model_validate_json(reply.content).results
    except ValidationError:
        raise ToolFailure("the search provider's answer is not SearXNG's JSON.") from None


def _within(url: str, domains: list[str]) -> bool:
    try:
        host = httpx.URL(url).host
    except httpx.InvalidURL:
        return False
    return any(f".{host}".endswith(f".{domain.lower()}") for domain in domains)
