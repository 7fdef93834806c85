"""The gateway in front of real servers, which run a very small real model."""

import pytest

from support import needs
from support.gateway import gateway, run_codex
from support.live_models import llama_server, ollama  # noqa: F401

pytestmark = pytest.mark.live

QUESTION = "What is the capital of France?"


@pytest.mark.parametrize("name", ["ollama", "llama_server"])
def test_the_official_client_streams_an_answer(request, name):
    server = request.getfixturevalue(name)
    with gateway(server.url, temperature=0) as client:
        assert client.openai.models.list().data
        options = {"max_output_tokens": 24, "reasoning": {"effort": "medium"}}
        with client.openai.responses.stream(
            model=server.model, input=QUESTION, **options
        ) as events:
            text = "".join(e.delta for e in events if e.type == "response.output_text.delta")
    assert "Paris" in text


def test_codex_gets_an_answer_from_llama_server(request, tmp_path):
    needs.program("codex")
    server = request.getfixturevalue("llama_server")
    flags = ["--openai-base-url", server.url, "--openai-temperature", "0"]
    flags += ["--openai-max-output-tokens", "200", "--openai-request-timeout", "280"]
    done = run_codex(
        tmp_path, *flags, "--", "exec", "--skip-git-repo-check", QUESTION, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert "Paris" in done.stdout
