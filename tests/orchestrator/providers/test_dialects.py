"""How real servers bend the protocol, outside streams."""

import re

import pytest

from backporter.providers.chat import ChatRequest
from backporter.providers.errors import Code
from support.asking import TASK, TOOLS, ask, converse, exchange, failure, result, stream, tool
from support.model_server import call, calls, error, respond, say

OK = call("git_status")
PARTS = [{"type": "text", "text": "See"}, {"type": "image_url", "image_url": {"url": "data:,"}}]
WITH_PARTS = [{"role": "user", "content": PARTS}]
NO_TOOLS = error(400, "library/m does not support tools")
NO_ARRAYS = error(400, "messages[0].content must be a string")


def answer(**message):
    return respond({"choices": [{"message": message, "finish_reason": "stop"}]})


def sent_ids(request):
    return [call["id"] for message in request.messages for call in message.get("tool_calls", ())]


@pytest.mark.parametrize("given", ["", "functions.git_status:0", "x" * 500])
def test_empty_and_reused_ids_become_unique(serve, given):
    twice = calls(("git_status", {}, given), ("git_status", {}, given))
    server = serve(twice, twice, OK)
    history = converse(server, 3)
    assert len(set(sent_ids(server.requests[2]))) == 4
    assert server.requests[2].messages == history[:-2]


def test_a_foreign_history_is_mended(serve):
    server = serve(OK)
    unanswered = exchange("b")[:1]
    history = [*exchange("a", "", "one"), *exchange("a", '{"x', "two"), *exchange("", {"x": 1})]
    empty = {"role": "assistant", "content": None}
    ask(server, [*TASK, *history, *unanswered, empty, result("orphan", "late")])
    assert server.requests[0].results == ["one", "two", "ok", "This call was not run."]
    assert server.requests[0].messages[-1]["content"].endswith("late")


def test_ids_become_nine_characters_for_a_server_that_insists(serve):
    refusal = error(400, "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.")
    server = serve(OK, refusal, OK, OK)
    converse(server, 3)
    before, after = map(sent_ids, server.requests[2:])
    assert all(re.fullmatch("[A-Za-z0-9]{9}", one) for one in after)
    assert after[:1] == before


def test_arguments_may_be_an_object_and_calls_may_end_with_stop(serve):
    function = {"name": "read_file", "arguments": {"path": "a"}}
    turn = answer(content=None, tool_calls=[{"id": "a", "index": 0, "function": function}])
    assert ask(serve(turn)).calls[0].arguments == {"path": "a"}
    assert len(converse(serve(turn, OK), 2)) == 6


@pytest.mark.parametrize(
    "fields",
    [{"reasoning": "why"}, {"reasoning_content": "why"}, {"reasoning_details": [{"data": "x"}]}],
)
def test_reasoning_is_replayed_under_the_name_received(serve, fields):
    server = serve(calls(("git_status", {}), **fields), OK)
    converse(server, 2)
    replayed = server.requests[1].messages[2]
    assert {key: value for key, value in replayed.items() if "reasoning" in key} == fields


@pytest.mark.parametrize(
    "declared", [{"requires_reasoning_replay": False}, {"reasoning_response_field": "none"}]
)
def test_a_profile_can_turn_replay_off(serve, declared):
    server = serve(calls(("git_status", {}), reasoning="why"), OK)
    converse(server, 2, declared=declared)
    assert b"why" not in server.requests[1].raw


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "for 'role:assistant' property 'reasoning_content' is unsupported"),
        respond({"detail": [{"type": "extra_forbidden", "loc": ["reasoning_content"]}]}, 422),
    ],
)
def test_replay_stops_when_it_is_refused_unless_the_profile_requires_it(serve, refusal):
    history = TASK + exchange("a", reasoning_content="why")
    server = serve(refusal, OK)
    ask(server, history)
    assert [b"why" in request.raw for request in server.requests] == [True, False]
    raised = failure(ask, serve(refusal), history, declared={"requires_reasoning_replay": True})
    assert raised.code == Code.REASONING_PROTOCOL_UNSUPPORTED


def test_a_thought_signature_is_echoed_on_its_call(serve):
    extra = {"google": {"thought_signature": "c2ln"}}
    signed = {"id": "", "function": {"name": "git_status"}, "extra_content": extra}
    server = serve(answer(tool_calls=[signed]), OK)
    converse(server, 2)
    assert server.requests[1].messages[2]["tool_calls"][0]["extra_content"] == extra


def test_content_parts_are_split_by_type(serve):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "hidden"}]}
    turn = answer(content=[thinking, {"type": "text", "text": "shown"}])
    assert ask(serve(turn), tools=[]).text == "shown"


def test_schemas_are_sent_plain(serve):
    full = tool(
        "edit",
        anything=True,
        pattern={"type": "string", "pattern": "[a-f]+"},
        lines={"type": "array", "items": {"exclusiveMinimum": 0, "pattern": "^1$"}},
    )
    full["function"]["parameters"] |= {"$schema": "draft", "additionalProperties": False}
    server = serve(OK)
    ask(server, tools=[full])
    lines = {"type": "array", "items": {"pattern": "^1$"}}
    plain = tool("edit", anything={}, pattern={"type": "string"}, lines=lines)
    assert server.requests[0].body["tools"] == [plain]


def test_turns_alternate_for_a_server_that_insists(serve):
    server = serve(error(400, "Unexpected role 'user' after role 'tool'"), OK)
    ask(server, [*TASK, *exchange("a"), TASK[1], TASK[1]])
    roles = [message["role"] for message in server.requests[1].messages]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]


def test_instructions_become_one_leading_system_message(serve):
    server = serve(OK)
    ask(server, [*TASK, {"role": "developer", "content": PARTS[:1]}])
    assert server.requests[0].messages == [{**TASK[0], "content": "Backport.\n\nSee"}, TASK[1]]


def test_the_token_field_is_switched_once_unless_declared(serve):
    refusal = error(400, "Unsupported parameter: 'max_tokens' is not supported with this model.")
    server = serve(refusal, OK, OK)
    converse(server, 2)
    assert ["max_completion_tokens" in one.body for one in server.requests] == [False, True, True]
    assert "output_token_field" in str(failure(ask, serve(refusal, refusal)))
    assert failure(ask, serve(refusal), declared={"output_token_field": "max_tokens"})


@pytest.mark.parametrize(
    ("choice", "declared", "sent", "offered"),
    [
        ("required", {}, "required", len(TOOLS)),
        ("required", {"tool_choice_values": ("auto",)}, "auto", len(TOOLS)),
        ("none", {}, None, 0),
    ],
)
def test_tool_choice_is_a_string_that_the_server_takes(serve, choice, declared, sent, offered):
    server = serve(say("Hm."))
    stream(server, ChatRequest(TASK, TOOLS, tool_choice=choice), declared=declared)
    body = server.requests[0].body
    assert (body.get("tool_choice"), len(body.get("tools", []))) == (sent, offered)


@pytest.mark.parametrize("refusals", [(NO_TOOLS, NO_ARRAYS), (NO_ARRAYS, NO_TOOLS)])
def test_the_two_fallbacks_apply_in_either_order(serve, refusals):
    server = serve(*refusals, say("An answer."))
    stream(server, ChatRequest(WITH_PARTS, TOOLS))
    first, _, last = (request.body for request in server.requests)
    assert (first["messages"], first["tools"]) == (WITH_PARTS, TOOLS)
    assert (last["messages"][0]["content"], last.get("tools")) == (
        "See\n[an image was left out]",
        None,
    )


def test_a_fallback_is_tried_once_and_never_against_the_profile(serve):
    assert ask(serve(NO_ARRAYS, OK), WITH_PARTS).calls
    assert failure(ask, serve(NO_ARRAYS, NO_ARRAYS), WITH_PARTS)
    assert failure(ask, serve(NO_ARRAYS), WITH_PARTS, declared={"supports_content_array": True})
    assert failure(stream, serve(NO_TOOLS), declared={"supports_tools": True})


def test_the_loop_cannot_do_without_tools(serve):
    assert failure(ask, serve(NO_TOOLS)).code == Code.TOOL_PROTOCOL_UNSUPPORTED
    raised = failure(ask, serve(), declared={"supports_tools": False})
    assert raised.code == Code.TOOL_PROTOCOL_UNSUPPORTED


def test_a_profile_that_runs_printed_calls_needs_no_native_tools(serve):
    printed = say('<tool_call>{"name": "git_status", "arguments": {}}</tool_call>')
    server = serve(NO_TOOLS, printed, printed)
    converse(server, 2, leak_policy="run")
    system, _, assistant, returned = server.requests[2].messages
    assert "tools" not in server.requests[2].body
    assert '"name": "read_file"' in system["content"]
    assert (assistant["content"], returned["role"]) == (printed.text, "user")
