"""Text, reasoning, images and options, through the official client."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from backporter.gateway import events as events_module
from support.gateway import kinds
from support.model_server import MODEL, chunk, say, sse

PIXEL = "data:image/png;base64,iVBORw0KGgo="
IMAGE = {"type": "input_image", "image_url": PIXEL, "detail": "high"}
WHAT_IS_THIS = [{"role": "user", "content": [{"type": "input_text", "text": "What?"}, IMAGE]}]


def test_a_plain_response(client, model):
    model.extend(say("Grüße 🌍"))
    response = client.create("Hi", instructions="Be brief.")
    assert (response.status, response.output_text) == ("completed", "Grüße 🌍")
    assert (response.usage.input_tokens, response.usage.total_tokens) == (10, 15)
    assert model.requests[0].body["model"] == MODEL
    assert model.requests[0].messages == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Hi"},
    ]


def test_a_stream_has_the_documented_events_in_order(client, model):
    model.extend(say("The answer is four.", reasoning_content="Two and two."))
    with client.openai.responses.stream(model=MODEL, input="2+2?") as stream:
        events = list(stream)
        final = stream.get_final_response()

    def item(name):
        inner = ["content_part.added", f"{name}.delta", f"{name}.done", "content_part.done"]
        return ["output_item.added", *inner, "output_item.done"]

    expected = ["created", "in_progress", *item("reasoning_text"), *item("output_text")]
    assert kinds(events) == [*expected, "completed"]
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert final.output[0].content[0].text == "Two and two."
    assert final.output_text == "The answer is four."


@pytest.mark.parametrize(
    ("field", "kind"), [("content", "output_text"), ("reasoning", "reasoning_text")]
)
def test_words_arrive_before_the_model_has_finished(client, model, field, kind):
    seen, in_time = threading.Event(), []
    rest = chunk({"content": "end."}, "stop")
    model.extend(sse(chunk({field: "Start, "}), lambda: in_time.append(seen.wait(30)), rest))
    for event in client.create(stream=True):
        if event.type == f"response.{kind}.delta":
            seen.set()
    assert in_time == [True]


def test_a_silent_model_is_covered_by_progress_events(client, model, monkeypatch):
    monkeypatch.setattr(events_module, "KEEP_ALIVE_SECONDS", 0.02)
    enough, signs = threading.Event(), 0
    model.extend(sse(lambda: enough.wait(30), chunk({"content": "Late."}, "stop")))
    for event in client.create(stream=True):
        signs += event.type == "response.in_progress"
        if signs == 3:
            enough.set()
    assert enough.is_set() and event.type == "response.completed"


def test_options_reach_the_model_in_its_own_dialect(client, model):
    model.extend(say("{}"))
    schema = {"type": "object", "properties": {}}
    client.create(
        max_output_tokens=50,
        temperature=0,
        top_p=0.5,
        reasoning={"effort": "low"},
        text={"format": {"type": "json_schema", "name": "n", "schema": schema, "strict": True}},
    )
    body = model.requests[0].body
    assert (body["max_tokens"], body["temperature"], body["top_p"]) == (50, 0, 0.5)
    assert body["reasoning_effort"] == "low"
    assert body["response_format"]["json_schema"] == {"name": "n", "schema": schema, "strict": True}


def test_the_output_limit_gives_an_incomplete_response(client, model):
    model.extend(say("Once upon a", finish="length"))
    last = client.stream()[-1]
    assert last.type == "response.incomplete"
    assert last.response.incomplete_details.reason == "max_output_tokens"
    assert last.response.output[0].status == "incomplete"


def test_developer_messages_become_one_system_message(client, model):
    model.extend(say("Yes."))
    roles = ["developer", "developer", "user"]
    client.create([{"role": role, "content": f"Rule {n}."} for n, role in enumerate(roles)])
    system, user = model.requests[0].messages
    assert re.fullmatch(r"Rule 0\.\s+Rule 1\.", system["content"])
    assert (system["role"], user["role"]) == ("system", "user")


def test_an_image_passes_only_where_the_model_takes_it(client, model):
    model.routes["/v1/models"] = {"data": [{"id": MODEL}]}
    with pytest.raises(openai.BadRequestError, match="text only"):
        client.create(WHAT_IS_THIS)
    model.routes["/v1/models"] = {"data": [{"id": MODEL, "capabilities": ["image"]}]}
    model.extend(say("A dot."))
    client.create(WHAT_IS_THIS)
    assert model.requests[0].messages[0]["content"] == [
        {"type": "text", "text": "What?"},
        {"type": "image_url", "image_url": {"url": PIXEL}},
    ]


@pytest.mark.parametrize("modalities", [["text"], ["text", "image"]])
def test_an_image_from_a_tool_follows_its_result(start, model, modalities):
    client = start(config={"models": {MODEL: {"input_modalities": modalities}}})
    model.extend(say("Seen."))
    client.create(
        [
            {"role": "user", "content": "Look."},
            {"type": "function_call", "call_id": "c", "name": "view", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "c", "output": [IMAGE]},
        ]
    )
    request = model.requests[0]
    assert (PIXEL.encode() in request.raw) == ("image" in modalities)
    assert ("left out" in request.results[0]) == ("image" not in modalities)


def test_a_server_with_no_list_of_models_is_taken_for_text_only(client, model):
    with pytest.raises(openai.BadRequestError, match="text only"):
        client.create(WHAT_IS_THIS)


@pytest.mark.parametrize("reason", ["error", "abort", "cancelled", "insufficient_system_resource"])
def test_an_answer_that_the_server_gives_up_on_has_failed(client, model, reason):
    model.extend(sse(chunk({"content": "Half of an ans"}), chunk({}, reason), "[DONE]"))
    assert client.events()[-1]["type"] == "response.failed"


def test_text_from_before_a_leak_is_no_part_of_the_answer(client, model):
    tool = {"type": "function", "name": "look", "parameters": {"type": "object"}}
    leak = 'One moment. <tool_call>{"name": "look", "arguments": {}}</tool_call>'
    model.extend(say(leak), say("It is fine."), say("Yes."))
    response = client.events(tools=[tool])[-1]["response"]
    shown = [(item["status"], item["content"][0]["text"]) for item in response["output"]]
    assert shown == [("incomplete", "One moment. "), ("completed", "It is fine.")]
    client.create("Sure?", previous_response_id=response["id"])
    assert b"One moment" not in model.requests[-1].raw


def test_a_history_that_could_never_go_on_is_not_stored(client):
    call = {"type": "function_call", "call_id": "c", "name": "view", "arguments": "{}"}
    output = {"type": "function_call_output", "call_id": "c", "output": "x"}
    for items, status in (([output], 400), ([call], 200), ([call, output], 200)):
        assert client.post(generate=False, input=items).status_code == status
        assert client.http.post("conversations", json={"items": items}).status_code == status
    assert client.post(generate=False, tool_choice=42).status_code == 400


def test_fifty_streams_at_once_are_neither_crossed_nor_lost(client, model):
    all_open = threading.Barrier(50, timeout=60)

    def echo(request):
        word = request.messages[0]["content"]
        return sse(chunk({"content": word}), all_open.wait, chunk({"content": word}, "stop"))

    def ask(word):
        events = client.events(input=word)
        text = "".join(event.get("delta", "") for event in events)
        return text, events[-1]["type"]

    model.extend(*[echo] * 50)
    words = [f"word{number}." for number in range(50)]
    with ThreadPoolExecutor(50) as pool:
        assert list(pool.map(ask, words)) == [(word * 2, "response.completed") for word in words]
