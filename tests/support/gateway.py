"""A real gateway on a free port: in this process, or as the command."""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import openai

from backporter.gateway.config import Config
from backporter.gateway.server import Gateway, listen
from backporter.gateway.store import Store
from backporter.providers.endpoint import Endpoint
from backporter.providers.settings import ModelSettings
from support.model_server import MODEL

BACKPORTER = str(Path(sys.executable).with_name("backporter"))
_NO_TLS = {"verify": False, "trust_env": False, "timeout": 60}  # loading the CA bundle is slow


class Client:
    """`openai` is the official package. `post` and `events` show the wire itself."""

    def __init__(self, url, token="client-key"):
        self.url = url
        self.ws_url = url.replace("http", "ws", 1) + "/responses"
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(base_url=url, headers=headers, **_NO_TLS)
        self.openai = openai.OpenAI(
            base_url=url,
            api_key=token,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(**_NO_TLS),
            _strict_response_validation=True,
        )

    def create(self, input="Hello.", **fields):
        return self.openai.responses.create(model=MODEL, input=input, **fields)

    def stream(self, input="Hello.", **fields):
        return list(self.create(input, stream=True, **fields))

    def post(self, **fields):
        body = json.dumps({"model": MODEL, "input": "Hello."} | fields)
        return self.http.post("responses", content=body)

    def events(self, **fields):
        lines = self.post(stream=True, **fields).raise_for_status().text.splitlines()
        return [json.loads(line[6:]) for line in lines if line.startswith("data: ")]

    def close(self):
        self.http.close()
        self.openai.close()


@contextlib.contextmanager
def gateway(upstream_url, *, config=None, store=None, token=None, **settings):
    server = Gateway(
        listen("127.0.0.1", 0, token),
        ModelSettings("", Endpoint.parse(upstream_url), **settings),
        Config.model_validate(config or {}),
        Store(store, retention_seconds=3600),
        token,
    )
    with server.in_background(), contextlib.closing(Client(server.url)) as client:
        yield client


def clean_environment(home, **variables):
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", **variables}


@contextlib.contextmanager
def gateway_process(upstream_url, home, *flags, **variables):
    command = [BACKPORTER, "gateway", "--upstream", upstream_url, "--port", "0", *map(str, flags)]
    environment = clean_environment(home, **variables)
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            url = re.search(r"http://\S+/v1", line)
            assert url and "listening" in line, line
            with contextlib.closing(Client(url[0])) as client:
                client.process = process
                yield client
        finally:
            process.terminate()


def kinds(events):
    """The types of the events, without their prefix and without repeats in a row."""
    names = [(e["type"] if isinstance(e, dict) else e.type) for e in events]
    names = [name.removeprefix("response.") for name in names]
    return [name for before, name in zip([None, *names], names, strict=False) if name != before]


def offered(request):
    """The names of the tools in a request to the model server."""
    return [tool["function"]["name"] for tool in request.body.get("tools", [])]


def run_codex(home, *arguments, cwd, **variables):
    return subprocess.run(
        [BACKPORTER, "codex", *map(str, arguments)],
        cwd=cwd,
        env=clean_environment(home, **variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
