"""Bad requests, a failing model server, and who may call."""

import json
from http.client import HTTPConnection

import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from backporter.gateway.wire import MAX_REQUEST_BYTES
from support.gateway import kinds
from support.model_server import MODEL, chunk, error, say, sse

CALL = {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "c", "output": "x"}
LOCAL_FILE = {"type": "input_image", "image_url": "file:///picture.png"}

BAD_FIELDS = [
    ({"model": None}, 400, "model"),
    ({"input": 5}, 400, "input"),
    ({"input": []}, 400, "input"),
    ({"input": [{"role": "robot", "content": "x"}]}, 400, "input[0].role"),
    (
        {"input": [{"role": "user", "content": [{"type": "input_text"}]}]},
        400,
        "input[0].content[0]",
    ),
    ({"input": [{"role": "user", "content": [LOCAL_FILE]}]}, 400, "input[0].content[0]"),
    ({"input": [{"type": "item_reference", "id": "msg_1"}]}, 400, "input[0]"),
    ({"input": [CALL]}, 400, "input"),
    ({"input": [OUTPUT]}, 400, "input"),
    ({"input": [CALL, OUTPUT, OUTPUT]}, 400, "input"),
    ({"tools": [{"type": "function"}]}, 400, "tools[0].name"),
    ({"tools": [{"type": "namespace", "name": "n", "tools": [{}]}]}, 400, "tools[0].tools[0].type"),
    ({"tools": [{"type": "code_interpreter"}]}, 400, "tools[0]"),
    ({"tools": [{"type": "mcp", "server_label": "unlisted"}]}, 400, "tools[0]"),
    ({"tool_choice": {"type": "function", "name": "absent"}}, 400, "tool_choice"),
    ({"tool_choice": "required"}, 400, "tool_choice"),
    ({"tools": [{"type": "novel", "x": json.loads("[" * 300 + "]" * 300)}]}, 400, None),
    ({"temperature": 3}, 400, "temperature"),
    ({"background": True}, 400, "background"),
    ({"conversation": "conv_1", "store": False}, 400, "conversation"),
    ({"conversation": "conv_1"}, 404, None),
    ({"previous_response_id": "resp_\ud800"}, 404, "previous_response_id"),
]


def refusal(reply):
    envelope = reply.json()["error"]
    assert set(envelope) == {"message", "type", "param", "code"}
    return reply.status_code, envelope["param"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_malformed_request_is_refused_by_the_name_of_its_field(client, model, stream):
    for fields, status, param in BAD_FIELDS:
        assert refusal(client.post(stream=stream, **fields)) == (status, param), fields
    assert model.requests == []


def test_what_is_no_request_gets_the_envelope_too(client):
    for body in [b"", b"{", b"[]", b"\xff", b'{"top_p": NaN}', b'{"x": 1e999}', b"[" * 100_000]:
        assert refusal(client.http.post("responses", content=body))[0] == 400, body[:20]
    assert refusal(client.http.get("responses/resp_1"))[0] == 404
    assert refusal(client.http.get("nothing"))[0] == 404
    assert refusal(client.http.put("responses"))[0] == 405


def test_no_value_in_any_field_is_an_internal_error(client, model):
    model.extend(*[say("Fine.")] * 400)
    words = st.sampled_from(["", "user", "function", "web_search", "allowed_tools", "\ud800", "\0"])
    keys = st.sampled_from(["type", "role", "content", "name", "tools", "id", "format", "effort"])
    values = st.recursive(
        st.none() | st.booleans() | st.integers() | words,
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
        max_leaves=5,
    )
    fields = ["model", "input", "instructions", "tools", "tool_choice", "text", "reasoning"]
    fields += ["metadata", "conversation", "previous_response_id", "max_output_tokens"]

    @settings(max_examples=200)
    @given(st.sampled_from(fields), values)
    def check(field, value):
        assert client.post(**{field: value}).status_code in (200, 400, 404)

    check()


def test_a_body_past_the_limit_is_refused_unread(client):
    connection = HTTPConnection("127.0.0.1", client.http.base_url.port, timeout=30)
    connection.request("POST", "/v1/responses", headers={"Content-Length": MAX_REQUEST_BYTES + 1})
    reply = connection.getresponse()
    assert (reply.status, json.load(reply)["error"]["code"]) == (413, "request_too_large")
    connection.close()
    chunked = iter([b" " * MAX_REQUEST_BYTES, b"{}"])
    assert refusal(client.http.post("responses", content=chunked))[0] == 413


def test_half_a_surrogate_pair_costs_only_itself(client, model):
    model.extend(say("Fine."))
    client.post(input="🌍 cut \ud83c").raise_for_status()
    assert model.requests[0].messages[0]["content"] == "🌍 cut ?"


def test_a_large_history_and_a_long_answer_pass(client, model):
    model.extend(say("Long. " * 20_000))
    assert len(client.create("x" * 3_000_000).output_text) == 120_000


@pytest.mark.parametrize(
    "ending",
    [[], [b'data: {"choices": [{"del'], ["{not json"], [{"error": {"message": "GPU lost"}}]],
)
def test_a_stream_that_breaks_ends_in_failed_and_is_not_kept(client, model, ending):
    model.extend(sse(chunk({"content": "So far, "}), *ending))
    events = client.stream()
    assert kinds(events)[-2:] == ["output_text.delta", "failed"]
    failed = events[-1].response
    assert (failed.error.code, failed.output[0].status) == ("server_error", "incomplete")
    assert client.post(previous_response_id=failed.id).status_code == 404


def test_a_stream_that_stalls_ends_in_failed(start, model):
    model.extend(sse(chunk({"content": "So far, "}), hang=True))
    assert start(request_timeout=1).stream()[-1].type == "response.failed"


@pytest.mark.parametrize(
    ("reply", "status", "code"),
    [
        (error(400, "too long", type="exceed_context_size_error"), 400, "context_length_exceeded"),
        (error(400, "unheard of"), 400, "invalid_prompt"),
        (error(404, "model 'scripted' not found"), 404, "invalid_prompt"),
        (error(429, headers={"Retry-After": 0}), 429, "rate_limit_exceeded"),
        (error(500, headers={"Retry-After": 0}), 502, "server_error"),
    ],
)
def test_a_refusal_keeps_its_meaning(client, model, reply, status, code):
    model.extend(*[reply] * 20)
    assert refusal(client.post())[0] == status
    assert client.events()[-1]["response"]["error"]["code"] == code


def test_a_model_that_cannot_think_is_asked_without_an_effort(client, model):
    model.extend(error(400, '"scripted" does not support thinking'), say("One."), say("Two."))
    for text in ["One.", "Two."]:
        assert client.create(reasoning={"effort": "medium"}).output_text == text
    assert ["reasoning_effort" in request.body for request in model.requests] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("key", [None, "operator-key-123"])
def test_the_clients_credential_never_goes_upstream(start, model, key):
    model.routes["/v1/models"] = {"data": [{"id": MODEL}]}
    model.extend(say("Hi."))
    client = start(api_key=key)
    client.create()
    client.openai.models.list()
    for request in (model.requests[0], model.other_requests[0]):
        assert request.headers.get("authorization") == (key and f"Bearer {key}")
        assert "client-key" not in repr(request)


def test_a_token_guards_every_route(start, model):
    model.extend(say("Hi."))
    client, right = start(token="secret"), {"Authorization": "Bearer secret"}
    with pytest.raises(openai.AuthenticationError):
        client.create()
    assert refusal(client.http.get("models"))[0] == 401
    with pytest.raises(InvalidStatus, match="401"):
        connect(client.ws_url, proxy=None)
    with connect(client.ws_url, proxy=None, additional_headers=right):
        client.http.headers.update(right)
        assert client.post().status_code == 200


def test_without_a_token_a_web_page_is_refused(client):
    for header in [{"Origin": "https://page.test"}, {"Origin": "null"}, {"Host": "page.test"}]:
        assert refusal(client.http.post("conversations", headers=header))[0] == 403
    with pytest.raises(InvalidStatus, match="403"):
        connect(client.ws_url, proxy=None, origin="https://page.test")
    assert client.http.post("conversations", headers={"Host": "localhost:1"}).status_code == 200
