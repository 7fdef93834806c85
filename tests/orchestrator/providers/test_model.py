import json

import pytest

from backporter.providers.chat import Usage
from backporter.providers.errors import Code
from backporter.providers.model import Model
from support.asking import TASK, TOOLS, ask, converse, failure, settings_for, soon, usage_of
from support.model_server import Answer, ModelServer, call, calls, endless_calls, error, say

OK = call("git_status")
AWKWARD = 'a "quoted" \\n \\\\ \\u0041 line\n\tand é ─ \U0001f600 \u2028 \x00'


def test_the_request_has_only_portable_fields(serve):
    server = serve(OK, OK)
    ask(server)
    ask(server, temperature=0, top_p=0.9, reasoning_effort="none")
    plain, tuned = (request.body for request in server.requests)
    expected = {"model": "scripted", "messages": TASK, "tools": TOOLS}
    assert plain == expected | {"max_tokens": 8192, "tool_choice": "auto"}
    assert tuned == plain | {"temperature": 0, "top_p": 0.9, "reasoning_effort": "none"}
    assert "authorization" not in server.requests[0].headers


def test_capabilities_shape_the_request(serve):
    server = serve(routes={"/v1/openai/chat": OK})
    declared = {
        "chat_completions_path": "openai/chat",
        "supports_tool_choice": False,
        "supports_response_usage": False,
    }
    assert usage_of(server, declared=declared).input_tokens == 0
    assert "tool_choice" not in server.other_requests[0].body


def test_arguments_survive_exactly_one_decode(serve):
    turn = call("git_commit", message=AWKWARD)
    assert ask(serve(turn)).calls[0].arguments == {"message": AWKWARD}
    server = serve(turn, OK)
    converse(server, 2)
    echoed = server.requests[1].messages[2]["tool_calls"][0]["function"]["arguments"]
    assert echoed == json.dumps({"message": AWKWARD})


@pytest.mark.parametrize(
    "arguments",
    [
        '{"path": ',
        json.dumps('{"path": "a"}'),
        "[]",
        '{"path": "a", "path": "b"}',
        '{"offset": NaN}',
        '{"path": "\\ud800"}',
        '{"path": "\ud800"}',
        '{"a":' * 5000 + "1" + "}" * 5000,
    ],
    ids=range(8),
)
def test_bad_arguments_are_an_error_and_are_not_replayed(serve, arguments):
    turn = calls(("read_file", arguments))
    assert ask(serve(turn)).calls[0].error.startswith("The arguments")
    assert converse(serve(turn, OK), 2)[2]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_empty_arguments_are_none(serve):
    (one,) = ask(serve(calls(("git_status", "")))).calls
    assert (one.arguments, one.error) == ({}, None)


@pytest.mark.parametrize(("declared", "kept"), [(None, 2), (True, 2), (False, 1)])
def test_parallel_calls_follow_the_profile(serve, declared, kept):
    server = serve(calls(("git_status", {}), ("read_file", {"path": "a"})), OK)
    converse(server, 2, declared={"supports_parallel_tool_calls": declared})
    assert server.requests[0].body.get("parallel_tool_calls") is declared
    assert len(server.requests[1].results) == kept


def test_endless_calls_cost_one_request_each_and_only_append():
    with ModelServer(endless_calls()) as server:
        converse(server, 5)
    sent = [request.messages for request in server.requests]
    assert [sent[-1][: 2 + 2 * turn] for turn in range(5)] == sent


def test_talk_is_corrected_once(serve):
    server = serve(say("I would fix it."), OK)
    model = Model(settings_for(server))
    reply = model.ask(TASK, TOOLS, soon())
    assert [message["role"] for message in reply.messages] == ["assistant", "user", "assistant"]
    assert server.requests[1].messages == TASK + reply.messages[:2]
    assert model.usage == Usage(2, server.request_bytes, 20, 10)
    reply = ask(serve(say("Fixed."), say("Really.")))
    assert (reply.calls, reply.text) == ([], "Really.")


@pytest.mark.parametrize(
    "cut_off",
    [
        say("", finish="length"),
        say("", finish="length", reasoning="Let me think"),
        say("It is fixed, and", finish="length"),
        calls(("read_file", '{"path": "a'), finish="length"),
    ],
)
def test_a_cut_off_reply_is_nudged_twice_and_never_used(serve, cut_off):
    server = serve(cut_off, cut_off, cut_off)
    assert failure(ask, server).code == Code.RESPONSE_TRUNCATED
    first, second = server.requests[2].messages[2:]
    assert first["role"] == second["role"] == "user"
    assert first != second


def test_usage_and_nudges_carry_over_to_a_resumed_run(serve):
    cut_off = say("", finish="length")
    server = serve(cut_off, cut_off, OK, cut_off)
    first = Model(settings_for(server))
    first.ask(TASK, TOOLS, soon())
    resumed = Model(settings_for(server), state=json.loads(json.dumps(first.state())))
    assert failure(resumed.ask, TASK, TOOLS, soon()).code == Code.RESPONSE_TRUNCATED
    assert resumed.usage == Usage(4, server.request_bytes, 40, 20)


def test_corrections_stop_at_the_turns_that_are_left(serve):
    model = Model(settings_for(serve(say("Hm."), say("", finish="length"))))
    assert model.ask(TASK, TOOLS, soon(), turns_left=1).calls == []
    assert failure(model.ask, TASK, TOOLS, soon(), turns_left=1).code == Code.RESPONSE_TRUNCATED


@pytest.mark.parametrize(
    ("slip", "code"),
    [
        (error(400, "Failed to call", code="tool_use_failed"), Code.TOOL_PROTOCOL_UNSUPPORTED),
        (error(500, "error parsing tool call: raw='{'"), Code.TOOL_PROTOCOL_UNSUPPORTED),
        (say(""), Code.MALFORMED_RESPONSE),  # Ollama swallowed a call to an undeclared tool
    ],
)
def test_a_slip_of_the_model_is_corrected_in_three_attempts(serve, slip, code):
    server = serve(slip, slip, OK)
    assert ask(server).calls
    assert "could not be read" in server.requests[1].messages[-1]["content"]
    raised = failure(ask, serve(slip, slip, slip))
    assert (raised.code, raised.passing) == (code, False)


def test_a_filtered_reply_is_not_an_answer(serve):
    assert "content filter" in str(failure(ask, serve(say("I", finish="content_filter"))))


def test_cached_and_reasoning_tokens_are_counted(serve):
    usage = {
        "prompt_tokens": 100,
        "completion_tokens": 30,
        "prompt_tokens_details": {"cached_tokens": 80},
        "completion_tokens_details": None,
    }
    counted = usage_of(serve(Answer(calls=OK.calls, usage=usage)))
    assert (counted.input_tokens, counted.cached_tokens, counted.reasoning_tokens) == (100, 80, 0)


def test_events_hold_no_reasoning(serve):
    events = []
    model = Model(
        settings_for(serve(say("Hm.", reasoning="hidden"), OK)), lambda *e: events.append(e)
    )
    model.ask(TASK, TOOLS, soon())
    assert "provider_correction" in dict(events)
    assert "hidden" not in json.dumps(events)
