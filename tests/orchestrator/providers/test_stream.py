import asyncio
import json
import threading

import pytest

from backporter.providers.chat import (
    CallDelta,
    ChatRequest,
    Done,
    ReasoningDelta,
    TextDelta,
    ToolCall,
)
from backporter.providers.errors import Code, Fault
from backporter.providers.stream import StreamClient
from support.asking import TASK, TOOLS, failure, joined, settings_for, stream
from support.model_server import calls, chunk, error, respond, say, sse

END = (chunk({}, "stop"), "[DONE]")


def piece(arguments, name=None, **fields):
    return chunk({"tool_calls": [{**fields, "function": {"name": name, "arguments": arguments}}]})


def test_text_reasoning_and_calls_arrive_in_pieces(serve):
    arguments = {"path": 'é "a"\\n.c'}
    server = serve(calls(("read_file", arguments), text="Reading it.", reasoning="Where is it?"))
    *deltas, done = stream(server, ChatRequest(TASK, TOOLS, "other", options={"max_tokens": 9}))
    assert (joined(deltas, ReasoningDelta), joined(deltas, TextDelta)) == (
        "Where is it?",
        "Reading it.",
    )
    assert CallDelta() in deltas
    assert done.calls == [ToolCall("call_1", "read_file", arguments)]
    assert (done.finish_reason, done.usage.output_tokens) == ("tool_calls", 5)
    assert done.message["reasoning"] == "Where is it?"
    assert (server.requests[0].body["model"], server.requests[0].body["max_tokens"]) == ("other", 9)


def test_text_is_passed_on_before_the_stream_ends(serve):
    seen, waited = threading.Event(), []

    class Watching(list):
        def append(self, delta):
            seen.set()

    turn = sse(chunk({"content": "if (a) { b"}), lambda: waited.append(seen.wait(30)), *END)
    stream(serve(turn), into=Watching())
    assert waited == [True]


A, B = '{"path": "a"}', '{"path": "b"}'


@pytest.mark.parametrize(
    "pieces",
    [
        [piece(A, "read_file", index=0, id="1"), piece(B, "read_file", index=0, id="2")],
        [piece(A[:3], "read_file", id="1"), piece(A[3:]), piece(B, "read_file", id="2")],
        [piece(A, "read_file", id=""), piece(B, "read_file", id="")],
        [piece(json.loads(A), "read_file", index=0), piece(B, "read_file", index=1)],
        [
            piece("", "read_file", index=0, id="1"),
            piece("", "read_file", index=1, id="1"),
            piece(B, index=1),
            piece(A, "read_file", index=0, id="1"),
        ],
    ],
    ids=["index always 0", "no index", "no index or id", "an object", "interleaved"],
)
def test_calls_are_told_apart_and_count_though_they_end_with_stop(serve, pieces):
    done = stream(serve(sse(*pieces, *END)))[-1]
    assert [one.arguments["path"] for one in done.calls] == ["a", "b"]
    assert (len({one.id for one in done.calls}), done.finish_reason) == (2, "tool_calls")


def test_filter_chunks_comments_and_odd_framing_are_no_trouble(serve):
    event = json.dumps(chunk({"content": "é\u2028!"}), ensure_ascii=False).encode()
    framed = b": alive\r\n\r\nevent: message\r\ndata:" + event + b"\r\n\r\n"
    filters = [{"choices": []}, {"choices": [{"content_filter_results": {}}]}]
    bytewise = [bytes([byte]) for byte in framed]
    assert joined(stream(serve(sse(*filters, *bytewise, END[0]))), TextDelta) == "é\u2028!"


def test_a_server_that_does_not_stream_still_answers(serve):
    whole = respond({"choices": [{"message": {"content": "Whole."}}]})
    assert joined(stream(serve(whole)), TextDelta) == "Whole."


@pytest.mark.parametrize(
    ("rest", "code"),
    [
        ([], Code.CONNECTION_LOST),
        (["[DONE]"], Code.CONNECTION_LOST),
        ([b'data: {"choi'], Code.CONNECTION_LOST),
        (["not json"], Code.MALFORMED_RESPONSE),
        ([{"error": {"code": 503, "message": "gone"}}], Code.SERVER_ERROR),
        ([b'error: {"code": 500, "message": "gone"}\n\n'], Code.SERVER_ERROR),
        ([chunk({}, "error")], Code.SERVER_ERROR),
        ([chunk({"content": "x" * 900})] * 3, Code.RESPONSE_TOO_LARGE),
        ([b"x" * 3000], Code.RESPONSE_TOO_LARGE),
    ],
)
def test_a_failure_in_mid_stream_is_never_a_completion(serve, rest, code):
    seen, server = [], serve(sse(chunk({"content": "Half"}), *rest))
    assert failure(stream, server, into=seen, declared={"max_response_bytes": 2000}).code == code
    assert not any(isinstance(delta, Done) for delta in seen)


def test_a_stream_that_stalls_times_out(serve):
    server = serve(sse(chunk({"content": "Half"}), hang=True))
    assert failure(stream, server, request_timeout=0.3).code == Code.READ_TIMEOUT


def test_a_slip_after_a_call_was_passed_on_is_not_replayed(serve):
    slip = {"error": {"message": "error parsing tool call"}}
    assert stream(serve(sse(slip), say("Again.")))[-1].message["content"] == "Again."
    assert failure(stream, serve(sse(piece(A, "read_file", id="1"), slip))).fault is Fault.SLIP


def test_a_cut_off_call_is_marked(serve):
    done = stream(serve(calls(("read_file", A[:-3]), finish="length")))[-1]
    assert done.finish_reason == "length"
    assert done.calls[0].error


def test_an_overflow_is_left_to_the_caller(serve):
    server = serve(error(400, "This model's maximum context length is 4096 tokens"))
    assert failure(stream, server).fault is Fault.OVERFLOW


def test_streams_that_share_a_client_do_not_cross(serve):
    together = threading.Barrier(20, timeout=30)

    def echo(request):
        together.wait()
        return say(request.messages[0]["content"] * 20)

    async def one(client, number):
        request = ChatRequest([{"role": "user", "content": f"{number},"}])
        return joined([delta async for delta in client.stream(request)], TextDelta)

    async def all_at_once():
        async with StreamClient(settings_for(serve(*[echo] * 20))) as client:
            return await asyncio.gather(*(one(client, number) for number in range(20)))

    assert asyncio.run(all_at_once()) == [f"{number}," * 20 for number in range(20)]
