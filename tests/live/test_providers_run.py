"""`backporter run` with a real server, whose model is too small to do more than talk."""

import pytest

from support import live_models
from support.cli import Cli

pytestmark = pytest.mark.live
ollama = live_models.ollama

PROFILE = """
[openai]
base_url = {url}
model = {model}
request_timeout = 600
max_output_tokens = 96

[chat]
temperature = 0
"""
ALIAS = """
[ollama]
source_model = {source}
target_model = {target}
num_ctx = {context}
create_if_missing = true
"""
# Left alone, the model may repeat itself up to the output limit, which is another failure.
STOPS = [".", ",", " and", " the"]


@pytest.fixture
def backport(repo, tmp_path):
    """Runs a job that conflicts, and checks that the repository is left alone."""
    fix = repo.diverge(*({"limit.c": f"int limit = {value};\n"} for value in (1, 2, 3)))

    def run(server, model, more=""):
        cli, before = Cli(tmp_path), repo.snapshot()
        profile = cli.profile("live", PROFILE.format(url=server.url, model=model) + more)
        done = cli.backport(repo, fix, *profile)
        assert repo.snapshot() == before
        return done

    return run


def assert_only_talked(done):
    assert (done.status, done.result["status"]) == (1, "needs_human"), done
    assert done.result["code"] == "NO_TOOL_CALL"
    assert (done.result["usage"]["model_turns"], done.result["usage"]["tool_calls"]) == (2, 0)


def test_a_model_that_only_talks_on_ollama(ollama, backport):
    origin = {"from": live_models.TOOL_MODEL, "parameters": {"stop": STOPS}}
    ollama.post("/api/create", model="brief", stream=False, **origin)
    alias = ALIAS.format(source="brief", target="roomy", context=8192)
    assert_only_talked(backport(ollama, "roomy", alias))


def test_a_model_that_only_talks_on_llama_server(ollama, backport, tmp_path):
    options = ["--chat-template", live_models.JINJA_TEMPLATE]
    options += [word for stop in STOPS for word in ("--reverse-prompt", stop)]
    with live_models.start_llama_server(ollama, tmp_path, *options) as server:
        assert_only_talked(backport(server, server.model))


@pytest.mark.parametrize(
    ("model", "more", "code"),
    [
        ("absent", "", "PROVIDER_MODEL_NOT_FOUND"),
        (live_models.PLAIN_MODEL, "", "PROVIDER_TOOL_PROTOCOL_UNSUPPORTED"),
        (
            "cramped",
            ALIAS.format(source=live_models.TOOL_MODEL, target="cramped", context=512),
            "PROVIDER_REQUEST_REJECTED",
        ),
    ],
    ids=["missing", "no tools", "overflow"],
)
def test_a_model_that_cannot_work_ends_with_its_code(ollama, backport, model, more, code):
    done = backport(ollama, model, more)
    assert (done.status, done.result["code"]) == (3, code), done
