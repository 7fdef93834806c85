import cProfile
import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backporter.providers.chat import CallDelta, ChatRequest, ReasoningDelta, TextDelta
from backporter.providers.errors import Code
from backporter.providers.leaks import BUDGET, LeakGuard, Verdict
from support.asking import TASK, TOOLS, ask, converse, failure, joined, stream
from support.model_server import call, calls, say

NAMES = ChatRequest([], TOOLS).tool_names
OK = call("git_status")
ARGUMENTS = {"path": 'a}"{.c', "offset": 12}
CALL = json.dumps({"name": "read_file", "arguments": ARGUMENTS})
XML = (
    '<function=read_file>\n<parameter=path>\na}"{.c\n</parameter>\n'
    "<parameter=offset>12</parameter>\n</function>"
)
LEAKS = [
    CALL,
    CALL.replace("arguments", "parameters"),
    json.dumps({"arguments": json.dumps(ARGUMENTS), "name": "read_file"}, indent=2),
    f'{{"type": "function", "function": {CALL}}}',
    f"```json\n{CALL}\n```",
    f"[{CALL}]",
    f"<|python_tag|>{CALL}",
    f"<tool_call>\n{CALL}\n</tool_call>",
    XML,
    f"<tool_call>\n{XML}\n</tool_call>",
    f"<function=read_file>{json.dumps(ARGUMENTS)}</function>",
    f"[TOOL_CALLS]read_file[ARGS]{json.dumps(ARGUMENTS)}",
    f"[TOOL_CALLS] [{CALL}]",
]
BROKEN_LEAKS = [
    CALL[:-3],
    CALL[:-1] + ",}",
    XML[:-11],
    '<tool_call>{"name": "shell", "arguments": {}}</tool_call>',
    f"{CALL}\n{CALL[:-3]}",
]
HARMLESS = [
    f"Write `{CALL}` to read it.",
    f"Write ``{CALL}`` or `{CALL}`.",
    f"It printed '{CALL}' instead.",
    f"> {CALL}\nThat is a call.",
    f"For example:\n```json\n{CALL}\n{CALL}\n```\nThat is all.",
    f"A call looks like this: <tool_call>{CALL}</tool_call>",
    f"An example:\n\n```\n{XML}\n```",
    f'{{"example": {CALL}}}',
    json.dumps({"text": CALL}),
    '{"name": "Ada", "arguments": {}}',
    '{"name": "read_file", "description": "Reads."}',
    "Qwen uses a <tool_call> tag, Mistral [TOOL_CALLS], and some `<function=read_file>`.",
    'if (a[0] < b) { puts("}"); } char *s[] = {"a", "b"}; {"open',
    "```c\nint x[] = { 1 };\n```\n<",
]


def guarded(pieces, carry=""):
    guard = LeakGuard(NAMES, carry)
    shown = "".join(map(guard.feed, pieces)) + guard.finish()
    return guard, shown


@pytest.mark.parametrize("leak", LEAKS + BROKEN_LEAKS)
def test_a_leak_is_never_shown_and_the_model_is_asked_again(serve, leak):
    guard, shown = guarded([f"Next:\n{leak}"])
    assert (guard.verdict, shown) == (Verdict.LEAKED, "Next:\n")
    server = serve(say(leak), OK)
    reply = ask(server)
    assert [one.name for one in reply.calls] == ["git_status"]
    assert "read_file" not in repr(reply)
    assert "printed a tool call" in server.requests[1].messages[-1]["content"]


@pytest.mark.parametrize("text", HARMLESS)
def test_quoted_examples_and_other_text_pass_whole(serve, text):
    assert ask(serve(calls(("git_status", {}), text=text))).text == text


@pytest.mark.parametrize("before", ['{"a": oops ', '{"a": "unclosed ', '{"a": {"b": 1}}', "`x` {{"])
def test_a_leak_is_found_after_other_text(before):
    assert guarded([before + CALL])[0].verdict is Verdict.LEAKED


def test_without_tools_the_same_text_is_shown(serve):
    assert ask(serve(say(CALL)), tools=[]).text == CALL


@pytest.mark.parametrize("leak", LEAKS)
def test_a_profile_can_run_complete_calls(serve, leak):
    reply = ask(serve(say(f"Reading.\n{leak}\n{leak}\nThere.")), leak_policy="run")
    assert [(one.name, one.arguments) for one in reply.calls] == [("read_file", ARGUMENTS)] * 2
    assert reply.text == "Reading."


@pytest.mark.parametrize("leak", BROKEN_LEAKS)
def test_a_broken_or_undeclared_call_is_never_run(serve, leak):
    assert ask(serve(say(leak), OK), leak_policy="run").calls[0].name == "git_status"


def test_a_printed_finish_never_finishes(serve):
    printed = say('{"name": "finish", "arguments": {"status": "done"}}')
    raised = failure(ask, serve(printed, printed, printed))
    assert raised.code == Code.TOOL_PROTOCOL_UNSUPPORTED
    assert "policy = run" in str(raised)


def test_a_leak_in_reasoning_is_caught(serve):
    deltas = stream(serve(say("", reasoning=f"Hm. {CALL}"), OK))
    assert joined(deltas, ReasoningDelta) == "Hm. "
    assert deltas[-1].calls[0].name == "git_status"
    assert ask(serve(say("", reasoning=CALL)), leak_policy="run").calls[0].name == "read_file"


def test_a_request_that_made_a_real_call_is_not_replayed(serve):
    deltas = stream(serve(calls(("git_status", {}), text=CALL, reasoning=CALL)), leak_policy="run")
    assert {type(delta) for delta in deltas[:-1]} == {CallDelta}
    assert [one.name for one in deltas[-1].calls] == ["git_status"]


def test_a_stream_is_asked_again_unstreamed_and_then_without_tools(serve):
    server = serve(say(CALL), say(CALL), say("In words."))
    deltas = stream(server)
    assert (joined(deltas, TextDelta), deltas[-1].usage.turns) == ("In words.", 3)
    shapes = [("stream" in one.body, "tools" in one.body) for one in server.requests]
    assert shapes == [(True, True), (False, True), (False, False)]
    assert failure(stream, serve(*[say(CALL)] * 3)).code == Code.TOOL_PROTOCOL_UNSUPPORTED


def test_a_request_that_starts_without_tools_is_not_retried(serve):
    request = ChatRequest(TASK, TOOLS, tool_choice="none")
    assert failure(stream, serve(say(CALL)), request, leak_policy="run")


def test_a_leak_is_never_stored_in_a_commit_message(serve):
    turn = calls(("git_commit", {"message": f"Fix\n\n{CALL}"}), ("read_file", {"path": CALL}))
    commit, other = ask(serve(turn)).calls
    assert (commit.arguments, commit.error) == ({}, "message holds a tool call. Write it in words.")
    assert other.error is None


@pytest.mark.parametrize("leak", [CALL, f"<tool_call>{CALL}</tool_call>"])
def test_a_call_split_across_turns_is_caught_wherever_it_is_split(leak):
    for split in range(1, leak.rindex("}")):
        first, _ = guarded([leak[:split]])
        between, _ = guarded([], first.carry)
        second, shown = guarded([leak[split:]], between.carry)
        assert (second.verdict, shown) == (Verdict.LEAKED, ""), split


def test_the_loop_carries_a_fragment_to_the_next_turn(serve):
    pieces = ['{"name": "finish",', '"arguments": {"sta', 'tus": "done"}}', "Now I look."]
    history = converse(serve(*(calls(("git_status", {}), text=one) for one in pieces)), 4)
    assert [message["content"] for message in history[2::2]] == ["", "", "", "Now I look."]


@pytest.mark.parametrize("fragment", ['{"name": "finish",', CALL[:-20], "```", '{"a": "', "<"])
def test_a_fragment_does_not_swallow_the_next_turn(fragment):
    guard, shown = guarded(["Sorry. I will look."], guarded([fragment])[0].carry)
    assert (guard.verdict, shown, guard.carry) == (Verdict.CLEAN, "Sorry. I will look.", "")


ATOMS = [*LEAKS, *HARMLESS, *'{}[]"\\`<> \n', '{"a":', "<tool_call>", "```", "example:"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(ATOMS), max_size=8).map("".join), st.data())
def test_any_split_gives_the_same_verdict_and_loses_nothing(text, data):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=12)))
    whole, shown = guarded([text])
    split, shown_split = guarded([text[a:b] for a, b in itertools.pairwise([0, *cuts, len(text)])])
    assert (split.verdict, shown_split, split.carry) == (whole.verdict, shown, whole.carry)
    assert shown + whole.withheld == text


@pytest.mark.parametrize(
    "nested",
    [
        lambda n: '{"a":' * n + "x" + "}" * n,
        lambda n: '{"a":' * n,
        lambda n: "{" * n + "}" * n,
        lambda n: '{"a": [' + '{"b": {}},' * n + "1]}",
        lambda n: '{"a" x} <tool_ ' * n,
    ],
)
def test_the_steps_taken_are_in_proportion_to_the_length(nested):
    def steps(text):
        with cProfile.Profile() as profile:
            guarded([text])
        return sum(entry.callcount for entry in profile.getstats())

    assert steps(nested(1200)) < 4.5 * steps(nested(300))


def test_a_megabyte_of_nested_braces_is_settled():
    guard, shown = guarded(['{"a":' * 170_000 + "x" + "}" * 170_000])
    assert guard.verdict is Verdict.UNCHECKED
    assert len(shown) <= 5 * BUDGET


def test_a_reply_that_could_not_be_checked_is_refused_and_not_retried(serve):
    seen = []
    nested = say('{"a":' * 100 + "x" + "}" * 100)
    assert failure(stream, serve(nested), into=seen).code == Code.MALFORMED_RESPONSE
    assert len(joined(seen, TextDelta)) < 100
