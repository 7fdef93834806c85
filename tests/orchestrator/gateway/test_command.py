"""`backporter gateway` as its operator starts it."""

import signal
import subprocess
from urllib.parse import urlsplit

import pytest

from support.gateway import BACKPORTER, clean_environment, gateway_process
from support.model_server import say


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        (["--host", "0.0.0.0"], 2, "needs --token-env"),
        (["--token-env", "UNSET"], 2, "--token-env must name a variable that is set"),
        (["--store", "notes"], 2, "not a database"),
        (["--port", "{busy}"], 3, "Address already in use"),
    ],
)
def test_a_bad_start_is_one_line(model, tmp_path, flags, status, cause):
    (tmp_path / "notes").write_text("Not a database, but my notes.")
    flags = [flag.format(busy=urlsplit(model.url).port) for flag in flags]
    done = subprocess.run(
        [BACKPORTER, "gateway", "--upstream", model.url, "--port", "0", *flags],
        cwd=tmp_path,
        env=clean_environment(tmp_path),
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, done.stderr.count("\n")) == (status, 1), done.stderr
    assert cause in done.stderr


@pytest.mark.parametrize("named", [False, True])
def test_openai_api_key_goes_upstream_only_when_named(model, tmp_path, named):
    model.extend(say("Hi."))
    flags = ["--token-env", "TOKEN", *["--openai-api-key-env", "OPENAI_API_KEY"] * named]
    variables = {"TOKEN": "client-key", "OPENAI_API_KEY": "the-key-123"}
    with gateway_process(model.url, tmp_path, *flags, **variables) as client:
        client.create()
        assert client.http.get("models", headers={"Authorization": "Bearer x"}).status_code == 401
        client.process.send_signal(signal.SIGINT)
        assert client.process.wait(60) == 130
        assert "Traceback" not in client.process.stderr.read()
    expected = "Bearer the-key-123" if named else None
    assert model.requests[0].headers.get("authorization") == expected
