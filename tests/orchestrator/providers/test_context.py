import json

from hypothesis import given, settings
from hypothesis import strategies as st

from backporter.providers.context import Room, estimate_tokens, fit
from backporter.providers.errors import Code, Fault
from backporter.providers.model import Model
from support.asking import TASK, TOOLS, ask, exchange, failure, settings_for, soon
from support.model_server import Answer, call, calls, error

OK = call("git_status")


def history(turns):
    results = (exchange(f"id{n}", content=f"{n} " + "word " * 200) for n in range(turns))
    return TASK + [message for pair in results for message in pair]


def test_the_task_the_conflicts_and_the_latest_turns_stay(serve):
    server = serve(OK, OK)
    model = Model(settings_for(server, context_window=4000))
    model.ask(history(2), TOOLS, soon(), pinned="Open: a.c")
    model.ask(history(30), TOOLS, soon(), pinned="Open: a.c")
    short, long = server.requests
    assert short.messages == history(2)
    assert long.messages[:2] == TASK
    assert long.messages[2]["content"].endswith("Open: a.c")
    assert long.messages[-6:] == history(30)[-6:]
    assert estimate_tokens([*TOOLS, *long.messages]) + long.body["max_tokens"] <= 4000
    assert long.body["max_tokens"] >= 1000


def test_history_goes_in_steps_so_that_the_rest_stays_cached():
    room = Room(16_000, 1000, 1_000_000)
    firsts = {fit(history(turns), TOOLS, room)[4]["content"] for turns in range(80, 100)}
    assert len(firsts) <= 3


def test_the_byte_limit_shrinks_history_too(serve):
    server = serve(OK)
    ask(server, history(30), declared={"max_request_bytes": 8000})
    assert 4000 < server.request_bytes <= 8000


def test_an_id_is_not_reused_when_its_turn_is_left_out(serve):
    reply = ask(serve(calls(("git_status", {}, "id0"))), history(30), context_window=4000)
    assert reply.calls[0].id != "id0"


def test_a_task_that_cannot_fit_is_not_sent(serve):
    task = [{"role": "user", "content": "word " * 2000}]
    raised = failure(ask, serve(), task, context_window=2000)
    assert (raised.code, raised.fault) == (Code.REQUEST_REJECTED, Fault.OVERFLOW)
    assert "num_ctx" in str(raised)
    assert "max_request_bytes" in str(
        failure(ask, serve(), task, declared={"max_request_bytes": 2000})
    )


def test_the_window_is_learned_from_an_overflow(serve):
    server = serve(error(400, "too long", type="exceed_context_size_error", n_ctx=3000), OK)
    assert ask(server, history(30)).calls
    assert 1000 < estimate_tokens(server.requests[1].messages) < 3000


def test_an_overflow_that_goes_on_is_reported(serve):
    server = serve(*[error(400, "too long", code="context_length_exceeded")] * 3)
    assert failure(ask, server, history(30)).fault is Fault.OVERFLOW
    first, second, third = (len(request.raw) for request in server.requests)
    assert first > second > third


def test_an_answer_to_a_silently_cut_request_is_not_used(serve):
    cut = Answer(calls=[("finish", {})], usage={"prompt_tokens": 4000})
    assert ask(serve(cut, OK), history(8), context_window=4000).calls[0].name == "git_status"


@settings(max_examples=60)
@given(
    st.text('a"\\\né\U0001f600 ', min_size=1, max_size=9), st.integers(3000, 4000), st.booleans()
)
def test_no_cut_splits_a_character_or_an_escape(unit, room, ascii_only):
    content = json.dumps({"text": unit * 4000}, ensure_ascii=ascii_only)
    cut = fit(TASK + exchange("a", content=content), [], Room(None, 1, room))[-1]["content"]
    start, _, end = cut.split("\n")
    for half in (start + '"}', '{"text": "' + end):
        text = json.loads(half)["text"]
        assert text
        assert text in unit * 4000
