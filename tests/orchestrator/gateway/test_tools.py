"""The client's own tools: functions, namespaces and custom tools."""

import json
import re

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backporter.gateway.tools import function_name
from support.gateway import kinds, offered
from support.model_server import call, calls, chunk, say, sse

NUMBERS = {"type": "object", "properties": {"a": {"type": "integer"}}}
FLAT = "agentic_ns__math__add"
PATCH = '*** Begin Patch\n+ "é" \\ \t\n*** End Patch\n'
GRAMMAR = {"type": "grammar", "syntax": "lark", "definition": 'start: "*** Begin"'}
APPLY = {"type": "custom", "name": "apply_patch", "description": "Edit.", "format": GRAMMAR}


def function(name):
    return {"type": "function", "name": name, "parameters": NUMBERS, "strict": False}


def namespace(name, *members):
    return {"type": "namespace", "name": name, "description": "", "tools": list(members)}


MATH = namespace("math", function("add"))


def answer(item, output):
    return {"type": f"{item.type}_output", "call_id": item.call_id, "output": output}


def test_a_namespace_call_is_flattened_restored_and_replayed(client, model):
    model.extend(call(FLAT, a=1), say("Two."))
    first = client.create(tools=[MATH, function("add")])
    (made,) = first.output
    assert offered(model.requests[0]) == [FLAT, "add"]
    assert (made.namespace, made.name, json.loads(made.arguments)) == ("math", "add", {"a": 1})

    second = client.create([answer(made, "2")], previous_response_id=first.id)
    replayed = model.requests[1]
    assert second.output_text == "Two."
    assert replayed.messages[1]["tool_calls"][0]["function"]["name"] == FLAT
    assert (replayed.results, offered(replayed)) == (["2"], [FLAT, "add"])


def test_a_declaration_loses_nothing_on_the_way(client, model):
    model.extend(say("Fine."))
    members = function("add") | {"strict": True}, function("sub")
    client.create(tools=[namespace("math", *members) | {"description": "Whole numbers only."}])
    add, sub = (tool["function"] for tool in model.requests[0].body["tools"])
    assert (add["strict"], add["parameters"], "strict" in sub) == (True, NUMBERS, False)
    assert model.requests[0].raw.count(b"Whole numbers only.") == 1


def test_no_event_shows_a_flat_name(client, model):
    model.extend(call(FLAT, a=1))
    events = client.stream(tools=[MATH])
    assert kinds(events)[2:-1] == [
        "output_item.added",
        "function_call_arguments.delta",
        "function_call_arguments.done",
        "output_item.done",
    ]
    assert not any(FLAT in event.to_json() for event in events)


def test_a_long_name_is_restored(client, model):
    model.extend(lambda request: call(offered(request)[1]))
    long = "x" * 60
    (made,) = client.create(tools=[namespace(long, function("a"), function("b"))]).output
    assert (made.namespace, made.name) == (long, "b")


@given(st.text("ab_", min_size=1, max_size=70), st.text("ab_", min_size=1, max_size=70))
def test_a_flat_name_is_exact_up_to_64_characters_and_fingerprinted_beyond(group, member):
    whole, flat = f"agentic_ns__{group}__{member}", function_name(group, member)
    if len(whole) <= 64:
        assert flat == whole
    else:
        assert re.fullmatch(whole[:46] + "__[0-9a-f]{16}", flat)
        assert flat != function_name(group, member + "a")


def test_a_custom_call_travels_as_a_function_with_one_string(client, model):
    model.extend(call("apply_patch", input=PATCH), say("Applied."))
    events = client.stream(tools=[APPLY], store=False)
    (made,) = events[-1].response.output
    assert (made.type, made.name, made.input) == ("custom_tool_call", "apply_patch", PATCH)
    assert kinds(events)[3:5] == ["custom_tool_call_input.delta", "custom_tool_call_input.done"]
    declared = model.requests[0].body["tools"][0]["function"]
    assert declared["parameters"]["required"] == ["input"]
    assert GRAMMAR["definition"] in declared["description"]

    history = [{"role": "user", "content": "Edit."}, made.to_dict(), answer(made, "Done")]
    client.create(history, tools=[APPLY], store=False)
    replayed = model.requests[1].messages[1]["tool_calls"][0]["function"]
    assert json.loads(replayed["arguments"]) == {"input": PATCH}


def test_reasoning_goes_back_with_its_calls_even_when_nothing_is_stored(client, model):
    both = calls(("add", {}), ("add", {"a": 2}), text="Adding.", reasoning_content="Use add.")
    model.extend(both, say("Done."))
    output = client.create(tools=[function("add")], store=False).output
    history = [{"role": "user", "content": "Add."}, *(item.to_dict() for item in output)]
    results = [answer(output[-1], "second"), answer(output[-2], "first")]
    client.create(history + results, tools=[function("add")], store=False)
    assistant = model.requests[1].messages[1]
    assert (assistant["reasoning_content"], assistant["content"]) == ("Use add.", "Adding.")
    assert model.requests[1].results == ["first", "second"]


@pytest.mark.parametrize(
    "tools",
    [
        [MATH, function(FLAT)],
        [MATH, {"type": "custom", "name": FLAT}],
        [namespace("a__b", function("c")), namespace("a", function("b__c"))],
        [function("web_search"), {"type": "web_search"}],
    ],
)
def test_a_collision_is_refused_before_inference(client, model, tools):
    with pytest.raises(openai.BadRequestError) as refusal:
        client.create(tools=tools)
    assert (refusal.value.code, model.requests) == ("tool_name_collision", [])


@pytest.mark.parametrize(
    ("choice", "names", "mode"),
    [
        ({"type": "function", "namespace": "math", "name": "add"}, [FLAT], "required"),
        ({"type": "function", "name": "add"}, ["add"], "required"),
        ({"type": "custom", "name": "apply_patch"}, ["apply_patch"], "required"),
        ({"type": "allowed_tools", "mode": "auto", "tools": [MATH]}, [FLAT], "auto"),
        ("required", [FLAT, "add", "apply_patch"], "required"),
        ("none", [], "auto"),
    ],
)
def test_tool_choice_is_rewritten(client, model, choice, names, mode):
    model.extend(say("No."))
    client.create(tools=[MATH, function("add"), APPLY], tool_choice=choice)
    request = model.requests[0]
    assert (offered(request), request.body.get("tool_choice", "auto")) == (names, mode)


def test_file_search_and_unknown_tools_are_skipped(client, model):
    model.extend(say("Fine."))
    tools = [{"type": "file_search", "vector_store_ids": []}, {"type": "novel"}, function("add")]
    client.post(tools=tools).raise_for_status()
    assert offered(model.requests[0]) == ["add"]


def test_a_call_cut_off_by_the_output_limit_never_reaches_the_client(client, model):
    model.extend(calls(("apply_patch", '{"input": "*** Begin'), finish="length"))
    events = client.stream(tools=[APPLY])
    assert kinds(events) == ["created", "in_progress", "incomplete"]


@pytest.mark.parametrize("slip", [("apply_patch", "{broken"), ("apply_patch", {}), ("other", {})])
def test_a_call_that_cannot_run_goes_back_to_the_model(client, model, slip):
    model.extend(calls(slip), call("apply_patch", patch=PATCH))
    (made,) = client.create(tools=[APPLY]).output
    assert made.input == PATCH
    assert len(model.requests[1].results) == 1


def test_a_model_that_never_makes_a_usable_call_fails(client, model):
    model.extend(*[call("apply_patch")] * 3)
    assert "takes one string" in client.stream(tools=[APPLY])[-1].response.error.message


def test_a_call_written_as_text_never_reaches_the_client(client, model):
    leak = json.dumps({"name": "add", "arguments": {"a": 41}})
    leaking = sse(*(chunk({"content": letter}) for letter in leak), chunk({}, "stop"))
    model.extend(leaking)
    assert client.create().output_text == leak  # the control: with no tools it is only text

    model.extend(leaking, call("add", a=41))
    events = client.stream(tools=[function("add")])
    assert "output_text.delta" not in kinds(events)
    assert [item.name for item in events[-1].response.output] == ["add"]
