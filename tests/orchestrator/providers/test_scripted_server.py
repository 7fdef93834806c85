"""The other tests lean on this server's strictness."""

import httpx
import pytest

from support.asking import TASK, exchange, result
from support.model_server import ModelServer, say


def post(turns=(), **fields):
    with ModelServer([say("Fine.")]) as server:
        body = {"model": "m", "messages": [*TASK, *turns], **fields}
        url = f"{server.url}/chat/completions"
        return httpx.post(url, json=body, trust_env=False, verify=False).status_code


def test_a_sound_request_is_answered():
    assert post(exchange("a")) == 200


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ({"turns": exchange("a")[:1]}, "a call without a result"),
        ({"turns": [*exchange("a"), result("a")]}, "answers no open call"),
        ({"turns": exchange("a") * 2}, "repeated call id"),
        ({"turns": exchange("a", {})}, "echoed as an object"),
        ({"turns": exchange("a", "{")}, "malformed"),
        ({"turns": TASK}, "not the first"),
        ({"turns": [{"role": "user", "content": [{"type": "tool_result"}]}]}, "another dialect"),
        ({"stop_sequences": []}, "another dialect"),
        ({"tools": [{"name": "a", "input_schema": {}}]}, "another dialect"),
    ],
)
def test_a_broken_request_fails_the_test(fields, rule):
    with pytest.raises(AssertionError, match=rule):
        post(**fields)
