"""`mcp` and `web_search`, which run in the gateway."""

import os
import runpy
import select
import socket
import sys
import threading
from pathlib import Path

import pytest
import uvicorn

from support.gateway import kinds, offered
from support.model_server import ModelServer, call, calls, error, say

FIXTURE = str(Path(__file__).with_name("mcp_fixture.py"))
MATH = {"type": "mcp", "server_label": "math", "require_approval": "never"}
SEARCH = {"type": "web_search_preview"}
SEARCH_PATH = "/search?q=expat+cve&format=json"
HITS = [
    {"url": "https://docs.one.test/a", "title": "Advisory", "content": "Fixed in 2.6.3."},
    {"url": "https://notone.test/b", "title": "Blog"},
]


@pytest.fixture(scope="module")
def mcp_server():
    """Its address, and the Authorization header of each request that it gets."""
    app, credentials = runpy.run_path(FIXTURE)["server"].streamable_http_app(), []

    async def recording(scope, receive, send):
        if scope["type"] == "http":
            credentials.append(dict(scope["headers"]).get(b"authorization"))
        await app(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(recording, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", credentials
        server.should_exit = True
        thread.join()


@pytest.fixture
def with_math(start, mcp_server, monkeypatch, tmp_path):
    monkeypatch.setenv("MATH_TOKEN", "operator-token")
    listed = {"url": mcp_server[0], "bearer_token_env": "MATH_TOKEN"}
    return start(config={"mcp_servers": {"math": listed}}, store=tmp_path / "db")


def test_an_mcp_call_runs_in_the_gateway(with_math, model, mcp_server, tmp_path):
    model.extend(call("mcp__math__add", a=2, b=3), say("Five."), say("Still five."))
    declared = MATH | {"server_url": mcp_server[0], "authorization": "client-secret"}
    events = with_math.stream(tools=[declared], tool_choice="required")
    assert kinds(events)[2:12] == [
        *("output_item.added", "mcp_list_tools.in_progress", "mcp_list_tools.completed"),
        *("output_item.done", "output_item.added", "mcp_call.in_progress"),
        *("mcp_call_arguments.delta", "mcp_call_arguments.done", "mcp_call.completed"),
        "output_item.done",
    ]
    response = events[-1].response
    listed, made, _ = response.output
    assert [tool.name for tool in listed.tools] == ["add", "crash"]
    assert (made.server_label, made.name, made.output) == ("math", "add", "5")
    assert model.requests[1].body.get("tool_choice", "auto") == "auto"

    later = with_math.create("Again?", previous_response_id=response.id, tool_choice="auto")
    assert [item.type for item in later.output] == ["message"]
    assert (model.requests[2].results, len(offered(model.requests[2]))) == (["5"], 2)
    assert set(mcp_server[1]) == {b"Bearer operator-token"}
    assert not any(b"client-secret" in path.read_bytes() for path in tmp_path.iterdir())


def test_a_failed_mcp_call_is_told_to_both_sides(with_math, model):
    model.extend(call("mcp__math__add", a="two"), say("Sorry."))
    events = with_math.stream(tools=[MATH])
    made = events[-1].response.output[1]
    assert "mcp_call.failed" in kinds(events)
    assert (made.status, made.error.type) == ("failed", "mcp_tool_execution_error")
    assert model.requests[1].results[0].startswith("Error: ")


@pytest.mark.parametrize("allowed", [["add"], {"read_only": True}])
def test_only_allowed_mcp_tools_are_offered_or_run(with_math, model, allowed):
    model.extend(call("mcp__math__other"), say("No."))
    response = with_math.create(tools=[MATH | {"allowed_tools": allowed}])
    assert offered(model.requests[0]) == ["mcp__math__add"]
    assert [item.type for item in response.output] == ["mcp_list_tools", "message"]


def test_an_mcp_server_that_is_not_listed_is_never_called(with_math, model):
    with ModelServer() as other:
        reply = with_math.post(tools=[MATH | {"server_url": f"{other.origin}/mcp"}])
    assert (reply.json()["error"]["code"], other.other_requests) == ("mcp_server_not_allowed", [])
    assert with_math.post(tools=[MATH | {"require_approval": "always"}]).status_code == 400
    clash = {"type": "function", "name": "mcp__math__add"}
    assert with_math.post(tools=[MATH, clash]).json()["error"]["code"] == "tool_name_collision"


def test_a_stdio_server_that_dies_fails_its_call_only(start, model):
    client = start(config={"mcp_servers": {"math": {"command": sys.executable, "args": [FIXTURE]}}})
    model.extend(call("mcp__math__add", a=1, b=1), call("mcp__math__crash"), say("Oh."))
    response = client.create(tools=[MATH])
    assert [item.status for item in response.output[1:]] == ["completed", "failed", "completed"]


def test_a_stdio_server_does_not_outlive_a_client_that_leaves(start, model, tmp_path):
    os.mkfifo(tmp_path / "held")
    listed = {"command": sys.executable, "args": [FIXTURE], "env": {"HOLD": str(tmp_path / "held")}}
    client = start(config={"mcp_servers": {"math": listed}})
    model.extend(say("Hi."))
    with open(os.open(tmp_path / "held", os.O_RDONLY | os.O_NONBLOCK)) as held:
        with client.create(tools=[MATH], stream=True) as events:
            next(event for event in events if event.type == "response.completed")
        assert select.select([held], [], [], 30)[0]


def test_a_server_that_cannot_start_is_reported_before_inference(start, tmp_path):
    client = start(config={"mcp_servers": {"math": {"command": str(tmp_path / "absent")}}})
    reply = client.post(tools=[MATH], stream=True)
    assert (reply.status_code, reply.json()["error"]["code"]) == (424, "mcp_server_unavailable")


@pytest.fixture
def with_search(start, model):
    model.routes[SEARCH_PATH] = {"results": HITS}
    return start(config={"web_search": {"searxng_url": model.origin}})


def test_web_search_asks_searxng(with_search, model):
    model.extend(call("web_search", query="expat cve"), say("Upgrade."))
    events = with_search.stream(tools=[SEARCH])
    stages = [f"web_search_call.{stage}" for stage in ("in_progress", "searching", "completed")]
    assert kinds(events)[3:6] == stages
    search = events[-1].response.output[0]
    assert [source.url for source in search.action.sources] == [hit["url"] for hit in HITS]
    assert "Fixed in 2.6.3." in model.requests[1].results[0]


def test_web_search_keeps_to_the_allowed_domains(with_search, model):
    model.extend(call("web_search", query="expat cve"), say("Upgrade."))
    tool = {"type": "web_search", "filters": {"allowed_domains": ["one.test"]}}
    (source,) = with_search.create(tools=[tool]).output[0].action.sources
    assert source.url == HITS[0]["url"]


@pytest.mark.parametrize(
    ("answer", "cause"), [(None, "no search provider"), (error(403), "403"), ([], "not SearXNG")]
)
def test_a_search_that_cannot_run_is_a_failed_result(start, model, answer, cause):
    model.routes[SEARCH_PATH] = answer
    client = start(config={"web_search": None if answer is None else {"searxng_url": model.origin}})
    model.extend(call("web_search", query="expat cve"), say("I cannot search."))
    response = client.create(tools=[SEARCH])
    assert (response.status, response.output[0].status) == ("completed", "failed")
    assert cause in model.requests[1].results[0]


def test_a_turn_may_mix_the_gateways_tools_with_the_clients(with_search, model):
    model.extend(calls(("web_search", {"query": "expat cve"}), ("mine", {})), say("Both."))
    first = with_search.create(tools=[SEARCH, {"type": "function", "name": "mine"}])
    result = {"type": "function_call_output", "call_id": first.output[1].call_id, "output": "Mine."}
    with_search.create([result], previous_response_id=first.id)
    searched, mine = model.requests[1].results
    assert ("Advisory" in searched, mine) == (True, "Mine.")


def test_max_tool_calls_withdraws_the_tool(with_search, model):
    model.extend(*[call("web_search", query="expat cve")] * 2, say("Enough."))
    response = with_search.create(tools=[SEARCH], max_tool_calls=1)
    assert [item.type for item in response.output] == ["web_search_call", "message"]
    assert offered(model.requests[1]) == []
